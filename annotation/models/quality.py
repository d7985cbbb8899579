from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from annotation.models.answers import Annotation
from annotation.models.assignments import Assignment
from annotation.models.batches import Batch, CachedStatistics, Item
from datasets.models import WITHHELD, Conversation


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


class AgreementFigures(CachedStatistics):
    """A batch's figures as last computed: numbers, ids, pseudonyms and the scheme's own keys, and no text."""

    batch = models.OneToOneField(Batch, models.CASCADE, primary_key=True, related_name="+")
    # JSON as text, which keeps its order. The overview reads only the first.
    headlines = models.TextField(default="{}")
    details = models.TextField(default="{}")


# The methods of the resolutions that a person made. An ambiguous one has the value null.
BY_HAND = ("adjudicated", "ambiguous")
LOW_CONFIDENCE = 0.8
# No vote can merge these, so they go to a reviewer even where the raters agree. Every other type is voted on.
ALWAYS_REVIEWED = ("spans", "text", "group")


class Method(models.TextChoices):
    DAWID_SKENE = "dawid-skene", _("Dawid-Skene")
    MAJORITY = "majority", _("Majority")


class Consensus(CachedStatistics):
    """A batch's method, and what its resolutions were last made from. Writers of those lock this row."""

    batch = models.OneToOneField(Batch, models.CASCADE, related_name="consensus")
    method = models.CharField(max_length=20, choices=Method, default=Method.DAWID_SKENE)
    # JSON as text, since Postgres would reorder the questions.
    summary = models.TextField(default="{}")


class Reason(models.TextChoices):
    TIE = "tie", _("Tie")
    MISFIT = "misfit", _("Does not fit the scheme")
    MANUAL = "manual", _("Needs a person")
    UNANSWERED = "unanswered", _("No rater was asked")
    PARENT = "parent", _("Waits for an earlier question")
    MOOT = "moot", _("Adjudicated, but no longer asked")


class Unresolved(models.Model):
    """A question on a turn that the votes did not settle. It holds no free text."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="unresolved")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="unresolved")
    turn = models.PositiveIntegerField(null=True)
    question = models.CharField(max_length=200)
    reason = models.CharField(max_length=20, choices=Reason)
    extra = models.TextField(default="{}", help_text="JSON: the votes, as in a resolution.")

    class Meta:
        indexes = [
            models.Index(fields=["batch", "question", "conversation"], name="unresolved_in_order"),
            models.Index(fields=["conversation"], condition=models.Q(reason="moot"), name="moot"),
        ]


class GoldQuerySet(models.QuerySet["Gold"]):
    def in_use(self) -> "GoldQuerySet":
        return self.filter(retired_at=None)


class Gold(models.Model):
    """The known answer to one question on one turn. `turn` is null for the whole conversation."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="golds")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="golds")
    item = models.ForeignKey(Item, models.CASCADE, related_name="golds", help_text="The gold item.")
    twin = models.ForeignKey(
        Item, models.SET_NULL, null=True, related_name="+", help_text="The ordinary item of the same turns."
    )
    turn = models.PositiveIntegerField(null=True)
    question = models.CharField(max_length=200)
    accepted = models.JSONField(help_text="Each of these answers is right.")
    tolerance = models.FloatField(default=0, help_text="A distance for numbers, a least overlap for spans.")
    explanation = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    retired_at = models.DateTimeField(null=True)

    objects = GoldQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["item", "turn", "question"], name="one_gold_a_turn"),
            models.UniqueConstraint(
                fields=["item", "question"], condition=Q(turn=None), name="one_gold_a_conversation"
            ),
        ]

    def get_absolute_url(self) -> str:
        return reverse("gold:edit", args=[self.pk])

    @property
    def is_withheld(self) -> bool:
        return self.conversation.review in WITHHELD or self.conversation.is_left_out

    @property
    def shown_explanation(self) -> str:
        """It may quote a conversation that waits for a privacy review."""
        return "" if self.is_withheld else self.explanation
