from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from annotation.answers.models import Annotation
from annotation.batches.figure_models import CachedStatistics
from annotation.batches.models import Batch, Item
from annotation.workbench.models import Assignment
from datasets.models import Conversation


class DisputeQueue(CachedStatistics):
    """Locking this row puts a batch's refreshes and decisions in single file."""

    batch = models.OneToOneField(Batch, models.CASCADE, primary_key=True, related_name="+")
    # The rest is for a large batch, whose ratings a job compares.
    counts = models.JSONField(null=True, help_text="Its disputes, by question and then by state.")
    unread = models.PositiveIntegerField(default=0, db_default=0, help_text="Items that the job has left.")


class ComparedItem(models.Model):
    """The ratings that an item had when its disputes were last worked out."""

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="+")
    fingerprint = models.CharField(max_length=100)


class DisputeState(models.TextChoices):
    OPEN = "open", _("Open")
    WAITING = "waiting", _("Waiting for an earlier question")
    SETTLED = "settled", _("Settled")
    # It has a decision, but the question that it depends on has since gone another way.
    MOOT = "moot", _("No longer asked")


class Dispute(models.Model):
    """One question on one turn that needs a reviewer. It holds no text."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="disputes", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="disputes")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="disputes")
    turn = models.PositiveIntegerField(null=True)
    question = models.CharField(max_length=200)
    state = models.CharField(max_length=20, choices=DisputeState)
    disagreement = models.FloatField(help_text="The mean distance between two raters, from 0 to 1.")
    basis = models.CharField(max_length=32, help_text="A digest of the ratings.")
    holder = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    expires_at = models.DateTimeField(null=True)
    skipped_by = models.ManyToManyField(User, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["item", "turn", "question"], name="one_dispute_a_turn"),
            models.UniqueConstraint(
                fields=["item", "question"], condition=Q(turn=None), name="one_dispute_a_conversation"
            ),
        ]
        indexes = [models.Index(fields=["batch", "state", "-disagreement", "id"], name="dispute_order")]

    def get_absolute_url(self) -> str:
        return reverse("adjudication:case", args=[self.batch_id], query={"dispute": self.pk})

    def is_held_against(self, reviewer: User) -> bool:
        is_held = self.expires_at is not None and self.expires_at > timezone.now()
        return is_held and self.holder_id not in (None, reviewer.pk)


class Written(models.Model):
    """Something that a reviewer wrote. records.py says why the words are kept in an Annotation."""

    record = models.OneToOneField(Annotation, models.CASCADE, related_name="+")
    reviewer = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    awaits_masking = models.BooleanField(default=False, db_index=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True


class DecisionMethod(models.TextChoices):
    ADJUDICATED = "adjudicated"
    AMBIGUOUS = "ambiguous"


class Decision(Written):
    """A change of mind is a new row, and the old one stays."""

    dispute = models.ForeignKey(Dispute, models.CASCADE, related_name="decisions")
    method = models.CharField(max_length=20, choices=DecisionMethod)
    basis = models.CharField(max_length=32, help_text="The dispute's, when this was decided.")
    request_digest = models.CharField(max_length=32, help_text="To tell a repeat from a change.")
    is_current = models.BooleanField(default=True)
    words_from = models.ForeignKey(
        Annotation, models.SET_NULL, null=True, related_name="+", help_text="Whose free text it copies."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["dispute"], condition=Q(is_current=True), name="one_decision")
        ]


class ReturnedWork(Written):
    """A request that a worker look again. Their submission stands meanwhile."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="returns")
    turn = models.PositiveIntegerField(null=True)
    question = models.CharField(max_length=200)
    closed_at = models.DateTimeField(null=True)
