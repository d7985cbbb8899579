from typing import Any

from django.core.validators import MaxLengthValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.text import slugify
from django.utils.translation import gettext_lazy as _

from accounts.models import Project, UnsentMail, User
from accounts.secrets import new_secret
from annotation.models.batches import Batch
from annotation.models.export_files import cascade_with_files
from common.refusal import Refusal
from datasets.models import Dataset
from jobs.models import Job, JobState


class ReleaseState(models.TextChoices):
    BUILDING = "building", _("Building")
    FAILED = "failed", _("Not built")
    HELD = "held", _("Held by the scan")
    PUBLISHED = "published", _("Published")
    WITHDRAWN = "withdrawn", _("Withdrawn")


class Release(models.Model):
    """A frozen version of one batch or, with no batch, of a whole dataset.

    A withdrawn one outlives its data, and then has neither: see `deletion.py`.
    """

    project = models.ForeignKey(Project, cascade_with_files, related_name="releases")
    dataset = models.ForeignKey(Dataset, cascade_with_files, null=True, related_name="releases")
    batch = models.ForeignKey(Batch, cascade_with_files, null=True, related_name="releases")
    deleted_source = models.JSONField(null=True, help_text="What `source` was, once the data is deleted.")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="release")
    name = models.CharField(max_length=200)
    version = models.CharField(max_length=40)
    details = models.JSONField(help_text="What the lead wrote and chose: see `Details`.")
    file = models.FileField(upload_to="releases/", blank=True, help_text="A zip that is not compressed.")
    size = models.BigIntegerField(default=0)
    sha256 = models.CharField(max_length=64, blank=True)
    manifest = models.JSONField(null=True)
    members = models.JSONField(default=dict, help_text="For each path in the zip: offset, size and sha256.")
    held = models.JSONField(null=True, help_text="Runs of conversation ids. Null until the job begins.")
    findings = models.JSONField(default=list, help_text="The first places that the scan found. No text.")
    finding_count = models.PositiveIntegerField(default=0)
    overridden_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    override_reason = models.TextField(blank=True, validators=[MaxLengthValidator(2000)])
    published_at = models.DateTimeField(null=True)
    withdrawn_at = models.DateTimeField(null=True)
    withdrawn_reason = models.TextField(blank=True)
    successor = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    is_public = models.BooleanField(default=False)
    public_key = models.CharField(max_length=40, unique=True, default=new_secret)
    terms = models.TextField(blank=True, validators=[MaxLengthValidator(50_000)])
    sample = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    def get_absolute_url(self) -> str:
        return reverse("releases:detail", args=[self.pk])

    @property
    def public_path(self) -> str:
        return reverse("releases:public", args=[self.public_key])

    @property
    def subject(self) -> Batch | Dataset:
        return self.batch or self.source_dataset

    @property
    def source_dataset(self) -> Dataset:
        if self.dataset is None:
            raise Refusal(_("The data that this release was made from has been deleted."))
        return self.dataset

    @property
    def source(self) -> dict[str, Any]:
        """What it was made from, whether or not that still exists."""
        return self.deleted_source or {
            "dataset": self.dataset_id,
            "batch": self.batch_id,
            "name": self.subject.name,
        }

    @property
    def source_name(self) -> str:
        return self.source["name"]

    @property
    def state(self) -> ReleaseState:
        if self.withdrawn_at:
            return ReleaseState.WITHDRAWN
        if self.sha256:
            return ReleaseState.PUBLISHED if self.published_at else ReleaseState.HELD
        is_building = self.job and self.job.state not in (JobState.FAILED, JobState.CANCELLED)
        return ReleaseState.BUILDING if is_building else ReleaseState.FAILED

    @property
    def error(self) -> str | None:
        return (self.job and self.job.error) or None

    @property
    def stem(self) -> str:
        return slugify(self.name)[:50].strip("-_") or "release"

    @property
    def file_name(self) -> str:
        return f"{self.stem}-{self.version}.zip"

    @property
    def files(self) -> list[dict[str, Any]]:
        """All that the zip holds, which is the manifest's list and the manifest itself."""
        return [
            {"path": path, "size": member["size"], "sha256": member["sha256"]}
            for path, member in sorted(self.members.items())
        ]


class AccessState(models.TextChoices):
    WAITING = "waiting", _("Waiting")
    APPROVED = "approved", _("Approved")
    REFUSED = "refused", _("Refused")
    REVOKED = "revoked", _("Revoked")


class AccessRequest(models.Model):
    """An outsider's request for a release, and the access that came of it."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="requests")
    name = models.CharField(_("Your name"), max_length=200)
    email = models.EmailField(_("Email address"))
    affiliation = models.CharField(_("Affiliation"), max_length=200, blank=True)
    purpose = models.TextField(_("What you will use the data for"), max_length=4000)
    terms = models.TextField(help_text="As they stood when they were accepted.")
    origin = models.CharField(max_length=64, help_text="A keyed hash of the address, for the throttle.")
    state = models.CharField(max_length=20, choices=AccessState, default=AccessState.WAITING)
    secret_hash = models.CharField(max_length=64, blank=True, db_index=True)
    expires_at = models.DateTimeField(null=True)
    decided_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    decided_at = models.DateTimeField(null=True)
    is_mailed = models.BooleanField(default=False, help_text="Whether the leads were told by mail.")
    mail_tried_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def mail_topic(self) -> str:
        return f"answer/{self.pk}"

    @property
    def mail_report(self) -> str:
        return UnsentMail.report_on(self.mail_topic)


class Download(models.Model):
    release = models.ForeignKey(Release, models.CASCADE, related_name="downloads")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    access = models.ForeignKey(AccessRequest, models.SET_NULL, null=True, related_name="downloads")
    path = models.CharField(max_length=255)
    byte_range = models.CharField(max_length=50, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
