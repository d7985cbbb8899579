from django.db import models

from annotation.batches.models import Batch
from jobs.models import Job


class StoredFigures(models.Model):
    """One kind of a batch's figures as last computed: numbers, ids and the scheme's words, no chat text."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=40)
    stamp = models.CharField(max_length=200, blank=True, help_text="Of what workers change.")
    basis = models.CharField(max_length=200, blank=True, help_text="Of what a lead changes and waits to see.")
    figures = models.TextField(default="null", help_text="JSON.")
    computed_at = models.DateTimeField(null=True)
    seconds = models.FloatField(default=0, help_text="How long they took.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["batch", "kind"], name="one_row_a_kind_of_figures")]
