"""What review keeps. Rows that hold hidden text hang from the Original, so they go when it is purged."""

from django.conf import settings
from django.db import models

from datasets.models import Conversation, Dataset, Original


class CoveredMasks(models.Model):
    """Masks that a wider one has swallowed. They come back when it is undone."""

    original = models.OneToOneField(Original, models.CASCADE, primary_key=True, related_name="+")
    masks = models.JSONField(help_text='By "turn.version", the masks under each of its masks.')


class ReviewStep(models.Model):
    """A reviewer's last action, so that it can be taken back."""

    conversation = models.OneToOneField(
        Conversation, models.CASCADE, primary_key=True, related_name="review_step"
    )
    original = models.ForeignKey(Original, models.CASCADE, null=True, related_name="+")
    actor = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    version = models.CharField(max_length=64, help_text="Of the conversation as the action left it.")
    before = models.JSONField()


class BulkMask(models.Model):
    """Text that a job is masking or unmasking in a whole dataset. The job's own row holds ids only."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="+")
    text = models.TextField()
    token = models.CharField(max_length=40, blank=True, help_text="Empty to unmask.")
    swept_through = models.BigIntegerField(default=0, help_text="The pk of the last conversation done.")

    class Meta:
        db_table = "annotation_sweep"
