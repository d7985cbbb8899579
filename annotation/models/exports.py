from django.db import models
from django.utils.text import slugify

from accounts.models import Project
from annotation.models.batches import Batch
from annotation.models.export_files import cascade_with_files
from datasets.formats import WRITERS
from datasets.formats.writer import SPLITS
from datasets.models import Dataset
from jobs.models import Job, JobState


class Export(models.Model):
    """A file that a job wrote, of one batch or, with no batch, of a whole dataset."""

    project = models.ForeignKey(Project, cascade_with_files, related_name="exports")
    dataset = models.ForeignKey(Dataset, cascade_with_files, related_name="exports")
    batch = models.ForeignKey(Batch, cascade_with_files, null=True, related_name="exports")
    job = models.OneToOneField(Job, models.CASCADE, null=True, related_name="export")
    format = models.CharField(max_length=40)
    options = models.JSONField(default=dict)
    file = models.FileField(upload_to="exports/", blank=True)
    size = models.BigIntegerField(default=0)
    sha256 = models.CharField(max_length=64, blank=True)
    conversation_count = models.PositiveIntegerField(default=0)
    annotation_count = models.PositiveIntegerField(default=0)
    answer_count = models.PositiveBigIntegerField(default=0)
    resolution_count = models.PositiveBigIntegerField(default=0)
    split_counts = models.JSONField(default=dict, help_text="The conversations in each split, if it has any.")
    notes = models.JSONField(default=list, help_text="What its format had to change or leave out.")
    left_out_count = models.PositiveIntegerField(
        default=0, help_text="Conversations that were waiting for a privacy review."
    )
    held = models.JSONField(null=True, help_text="Runs of conversation ids. Null until the job begins.")
    withdrawn_at = models.DateTimeField(null=True, help_text="When it lost its file for privacy's sake.")
    withdrawn_reason = models.TextField(blank=True)
    successor = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.subject} ({self.format})"

    @property
    def subject(self) -> Batch | Dataset:
        return self.batch or self.dataset

    @property
    def labels(self) -> str:
        return str(self.options.get("labels") or WRITERS[self.format].labels[0])

    @property
    def format_title(self) -> str:
        return WRITERS[self.format].title

    @property
    def has_empty_split(self) -> bool:
        shares = zip(SPLITS, self.options.get("splits", ()), strict=False)
        return any(share and not self.split_counts.get(name) for name, share in shares)

    @property
    def state(self) -> str:
        if self.job:
            return self.job.state
        return JobState.DONE if self.sha256 else JobState.CANCELLED

    @property
    def error(self) -> str | None:
        return (self.job and self.job.error) or None

    @property
    def etag(self) -> str:
        return f'"{self.sha256}"'

    @property
    def file_name(self) -> str:
        """Safe in a shell and on any file system, where a name may have 255 bytes."""
        stem = slugify(self.subject.name, allow_unicode=True)[:50].strip("-_")
        return f"{stem}-export-{self.pk}.{WRITERS[self.format].extension}".lstrip("-")
