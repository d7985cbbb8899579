from django.db import models

from annotation.batches.models import Batch
from datasets.models import Dataset
from jobs.models import Job


class StoredReport(models.Model):
    """A report as last computed: figures, labels and the names of its groups, but no chat text."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="+", db_index=False)
    batch = models.ForeignKey(Batch, models.CASCADE, null=True, related_name="+")
    key = models.CharField(max_length=64, help_text="A digest of the batch and the options.")
    options = models.JSONField(default=dict)
    stamp = models.CharField(max_length=64, blank=True, help_text="Of the labels.")
    basis = models.CharField(max_length=64, blank=True, help_text="Of the conversations.")
    report = models.TextField(blank=True, help_text="JSON.")
    computed_at = models.DateTimeField(null=True)
    seconds = models.FloatField(default=0, help_text="How long it took.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "key"], name="one_row_a_report")]
