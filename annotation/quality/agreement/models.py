from django.db import models

from annotation.batches.models import Batch
from jobs.models import Job


class AgreementFigures(models.Model):
    """A batch's figures as last computed: numbers, ids, pseudonyms and the scheme's own keys, and no text."""

    batch = models.OneToOneField(Batch, models.CASCADE, primary_key=True, related_name="+")
    stamp = models.CharField(max_length=100, blank=True, help_text="Of the counted annotations.")
    basis = models.CharField(max_length=200, blank=True, help_text="Of all else that moves the figures.")
    # JSON as text, which keeps its order. The overview reads only the first.
    headlines = models.TextField(default="{}")
    details = models.TextField(default="{}")
    computed_at = models.DateTimeField(null=True)
    seconds = models.FloatField(default=0, help_text="How long they took.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
