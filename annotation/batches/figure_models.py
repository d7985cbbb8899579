from django.db import models

from accounts.models import Project, User
from annotation.batches.models import Batch
from jobs.models import Job


class CachedStatistics(models.Model):
    """What `freshness.py` needs to know of a stored result."""

    fingerprint = models.CharField(max_length=200, blank=True, help_text="Of all that it was made from.")
    basis = models.CharField(max_length=200, blank=True, help_text="Of what a lead changes and waits to see.")
    computed_at = models.DateTimeField(null=True, help_text="When its rows were read.")
    seconds = models.FloatField(default=0, help_text="How long it took.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        abstract = True


class StoredFigures(CachedStatistics):
    """One kind of a batch's figures as last computed: numbers, ids and the scheme's words, no chat text."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=40)
    figures = models.TextField(default="null", help_text="JSON.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["batch", "kind"], name="one_row_a_kind_of_figures")]


class AwaitedDownload(models.Model):
    """A request that had to wait for a job. It goes once its repeat is answered."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    address = models.CharField(max_length=64, help_text="A digest.")
    asked_at = models.DateTimeField()
    basis = models.CharField(max_length=100, help_text="Of what makes a repeat a new request.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "address"], name="one_wait_a_download")]
