from datetime import timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Project, User


class JobState(models.TextChoices):
    QUEUED = "queued", _("Waiting")
    RUNNING = "running", _("Running")
    DONE = "done", _("Done")
    FAILED = "failed", _("Failed")
    CANCELLED = "cancelled", _("Cancelled")


UNFINISHED = (JobState.QUEUED, JobState.RUNNING)


class Job(models.Model):
    """The truth about a piece of background work. The broker only says that a row is worth a look."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="jobs")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    kind = models.CharField(max_length=40)
    params = models.JSONField(default=dict)
    concurrency_key = models.CharField(
        max_length=60, blank=True, db_column="lane", help_text="Jobs with one key run in turn, oldest first."
    )
    state = models.CharField(max_length=20, choices=JobState, default=JobState.QUEUED)
    progress = models.FloatField(default=0, help_text="From 0 to 1.")
    stage = models.CharField(max_length=200, blank=True)
    seconds_left = models.PositiveIntegerField(
        null=True, help_text="An estimate, for the jobs that give one."
    )
    result = models.JSONField(default=dict, help_text="Counts of what it did. Never any text.")
    error = models.TextField(blank=True)
    attempt = models.PositiveIntegerField(default=0)
    cancel_requested = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    heartbeat_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["concurrency_key"], condition=Q(state__in=UNFINISHED), name="unfinished_jobs"
            )
        ]

    @property
    def is_finished(self) -> bool:
        return self.state not in UNFINISHED

    @property
    def percent(self) -> int:
        return int(self.progress * 100)

    @property
    def is_news(self) -> bool:
        """Whether a page should still mention it. One that stopped short always deserves that."""
        is_recent = self.finished_at is None or timezone.now() - self.finished_at < timedelta(minutes=10)
        return self.state != JobState.DONE or (is_recent and bool(self.result))
