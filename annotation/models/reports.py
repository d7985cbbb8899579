from django.db import models

from annotation.models.batches import Batch, CachedStatistics
from datasets.models import Dataset


class StoredReport(CachedStatistics):
    """A report as last computed: figures, labels and the names of its groups, but no chat text."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="+", db_index=False)
    batch = models.ForeignKey(Batch, models.CASCADE, null=True, related_name="+")
    key = models.CharField(max_length=64, help_text="A digest of the batch and the options.")
    options = models.JSONField(default=dict)
    report = models.TextField(blank=True, help_text="JSON.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "key"], name="one_row_a_report")]
