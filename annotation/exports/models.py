from django.db import models

from accounts.models import Project
from annotation.batches.models import Batch
from datasets.models import Dataset
from jobs.models import Job


class Export(models.Model):
    """A file that a job wrote, of one batch or, with no batch, of a whole dataset."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="exports")
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="exports")
    batch = models.ForeignKey(Batch, models.CASCADE, null=True, related_name="exports")
    job = models.OneToOneField(Job, models.CASCADE, null=True, related_name="export")
    format = models.CharField(max_length=40)
    options = models.JSONField(default=dict)
    file = models.FileField(upload_to="exports/", blank=True)
    size = models.BigIntegerField(default=0)
    sha256 = models.CharField(max_length=64, blank=True)
    conversation_count = models.PositiveIntegerField(default=0)
    annotation_count = models.PositiveIntegerField(default=0)
    answer_count = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
