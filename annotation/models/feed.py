import secrets
from urllib.parse import urlsplit

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Project


class Feed(models.Model):
    """Locked by whoever numbers a project's changes, and by nobody who makes one."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    last_number = models.BigIntegerField(default=0)
    finished = models.JSONField(default=list, help_text="[batch, type] for each that was last seen done.")


class Change(models.Model):
    """Something that happened. It holds ids, never text, so no erasure needs to reach it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="changes", db_index=False)
    number = models.BigIntegerField(null=True, help_text="Its place in the feed, given after its commit.")
    type = models.CharField(max_length=60)
    ids = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_change_a_number")]


class Webhook(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="webhooks")
    url = models.CharField(max_length=2000)
    types = models.JSONField(default=list)
    is_active = models.BooleanField(default=True)
    sealed_secret = models.TextField()
    sealed_old_secret = models.TextField(blank=True)
    old_secret_until = models.DateTimeField(null=True)
    busy_until = models.DateTimeField(default=timezone.now, help_text="A sender's lease.")
    resting_until = models.DateTimeField(default=timezone.now, help_text="Set by a failure.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        """The host alone, since a path often holds a key."""
        return urlsplit(self.url).hostname or ""

    def get_absolute_url(self) -> str:
        return reverse("feeds:webhook", args=[self.pk])


class DeliveryState(models.TextChoices):
    PENDING = "pending", _("Waiting")
    DELIVERED = "delivered", _("Delivered")
    FAILED = "failed", _("Failed")


def new_message_id() -> str:
    return f"msg_{secrets.token_hex(12)}"


class Delivery(models.Model):
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    message_id = models.CharField(max_length=40, default=new_message_id)
    type = models.CharField(max_length=60)
    body = models.TextField(help_text="As sent and signed, the same at every attempt.")
    state = models.CharField(max_length=20, choices=DeliveryState, default=DeliveryState.PENDING)
    attempts = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True, default=timezone.now)
    attempted_at = models.DateTimeField(null=True)
    status = models.PositiveSmallIntegerField(null=True, help_text="Of the last reply.")
    error = models.CharField(max_length=500, blank=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        indexes = [
            models.Index(fields=["webhook", "due_at"], condition=Q(state="pending"), name="due_deliveries")
        ]
