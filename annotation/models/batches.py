import uuid

from django.core.validators import MaxLengthValidator
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from accounts.models import Annotator, Project, User
from accounts.secrets import new_secret
from annotation.models.schemes import SchemeVersion
from common.bounds import between
from datasets.models import Conversation, Dataset
from jobs.models import Job

# The kinds of job that a hidden batch waits for.
MAKE_BATCH, DELETE_BATCH = "make_batch", "delete_batch"


class BatchState(models.TextChoices):
    DRAFT = "draft", _("Draft")
    OPEN = "open", _("Open")
    PAUSED = "paused", _("Paused")
    CLOSED = "closed", _("Closed")


class BatchManager(models.Manager["Batch"]):
    def get_queryset(self) -> models.QuerySet["Batch"]:
        return super().get_queryset().filter(hidden_at=None)


class Batch(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="batches")
    dataset = models.ForeignKey(Dataset, models.RESTRICT, related_name="batches")
    scheme = models.ForeignKey(SchemeVersion, models.RESTRICT, related_name="batches")
    name = models.CharField(_("name"), max_length=200)
    state = models.CharField(max_length=20, choices=BatchState, default=BatchState.DRAFT)
    pause_reason = models.TextField(blank=True, help_text="Why Turnmark paused it, for as long as it is.")
    raters = models.PositiveSmallIntegerField(
        _("raters for each conversation"), default=3, validators=between(1, 100)
    )
    max_raters = models.PositiveSmallIntegerField(
        _("most raters where they disagree"), null=True, blank=True, validators=between(1, 100)
    )
    gold_rate = models.FloatField(_("share of items that are gold"), default=0, validators=between(0, 0.5))
    pause_rules = models.JSONField(default=dict, blank=True, help_text="Only the rules that are on.")
    cap = models.PositiveIntegerField(
        _("most conversations for one worker"), null=True, blank=True, validators=between(1, 1_000_000)
    )
    lease_minutes = models.PositiveIntegerField(
        _("minutes a conversation is held"), default=30, validators=between(1, 7 * 24 * 60)
    )
    options = models.JSONField(default=list, blank=True, help_text="The scheme's options that are on.")
    visible_meta = models.JSONField(default=list, blank=True, help_text="Metadata keys that workers see.")
    instructions = models.TextField(_("instructions"), blank=True, validators=[MaxLengthValidator(20_000)])
    content_warning = models.CharField(_("content warning"), max_length=300, blank=True)
    reveal = models.BooleanField(_("reveal turn by turn"), default=False)
    window = models.PositiveIntegerField(
        _("most turns in one item"), null=True, blank=True, validators=between(2, 10_000)
    )
    is_self_report = models.BooleanField(_("the workers had these chats themselves"), default=False)
    suggesting_run = models.ForeignKey(
        "annotation.ModelRun", models.SET_NULL, null=True, blank=True, related_name="+"
    )
    pilot_end = models.PositiveIntegerField(
        null=True, blank=True, help_text="In a pilot, items from this position on have no slots yet."
    )
    # The largest is the last whole number that a JavaScript client reads back unchanged.
    seed = models.BigIntegerField(default=0, validators=between(0, 2**53 - 1))
    selection = models.JSONField(default=dict, blank=True, help_text="How the conversations were chosen.")
    created_at = models.DateTimeField(auto_now_add=True)
    hidden_at = models.DateTimeField(null=True, editable=False, help_text="A job is making or removing it.")

    objects = BatchManager()
    all_objects = models.Manager["Batch"]()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("batches:detail", args=[self.pk])

    @property
    def handed_out(self) -> Q:
        """A filter on its items that leaves out those beyond a pilot."""
        return Q() if self.pilot_end is None else Q(position__lt=self.pilot_end)


class Item(models.Model):
    """A conversation, or a window of one, with its place in a batch."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="items", db_index=False)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="items")
    position = models.PositiveIntegerField()
    # A window's turns. `end` is exclusive, and null where the item runs to the conversation's end.
    start = models.PositiveIntegerField(db_default=0, default=0)
    end = models.PositiveIntegerField(null=True)
    # What a worker sees as the conversation's id: the real one may give away the condition.
    alias = models.UUIDField(default=uuid.uuid4)
    # The item then wants no ratings. It stays for the sake of the work that was done on it.
    is_erased = models.BooleanField(default=False, db_default=False)
    is_gold = models.BooleanField(default=False, db_default=False, help_text="It has no slots.")
    # The slots that it has beyond the batch's `raters`, because its raters disagreed.
    extra_raters = models.PositiveSmallIntegerField(default=0, db_default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["batch", "position"], name="one_item_a_position")]


class Standing(models.TextChoices):
    ACTIVE = "active", _("Active")
    PAUSED = "paused", _("Paused")
    EXCLUDED = "excluded", _("Excluded")


class Enrolment(models.Model):
    """An annotator's admission to a batch. Locking this row puts one worker's requests in single file."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="enrolments", db_index=False)
    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="enrolments")
    submitted = models.PositiveIntegerField(default=0)
    standing = models.CharField(max_length=20, choices=Standing, default=Standing.ACTIVE)
    standing_reason = models.CharField(max_length=300, blank=True)
    resumed_at = models.DateTimeField(null=True, help_text="Pause rules read only the work since then.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["batch", "annotator"], name="one_enrolment_each")]


def in_use() -> Q:
    """A filter on items: those whose conversation is neither erased nor left out."""
    return Q(is_erased=False) & ~Q(conversation__in=Conversation.objects.left_out().values("pk"))


class SlotQuerySet(models.QuerySet["Slot"]):
    def wanted(self) -> "SlotQuerySet":
        """Still to be filled. Those of a conversation that is left out wait for it to come back."""
        idle = Item.objects.filter(conversation__in=Conversation.objects.left_out().values("pk"))
        return self.filter(is_filled=False).exclude(item__in=idle.values("pk"))


class Slot(models.Model):
    """One wanted rating: free, held until `expires_at`, or filled."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="slots")
    item = models.ForeignKey(Item, models.CASCADE, related_name="slots", db_index=False)
    position = models.PositiveIntegerField(help_text="The item's, copied so that one index orders a claim.")
    holder = models.ForeignKey(Enrolment, models.RESTRICT, null=True, related_name="slots")
    expires_at = models.DateTimeField(null=True)
    is_filled = models.BooleanField(default=False)

    objects = SlotQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "holder"], name="one_slot_a_rater")]
        indexes = [
            models.Index(fields=["batch", "position"], condition=Q(is_filled=False), name="open_slots")
        ]


class JoinLink(models.Model):
    """Admits workers to a batch. Stored as it is, since the lead must be able to copy it again."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="join_links")
    secret = models.CharField(max_length=64, unique=True, default=new_secret)
    is_single_use = models.BooleanField(default=False)
    uses = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True)

    def get_absolute_url(self) -> str:
        return reverse("work:join", args=[self.secret])

    @property
    def admits(self) -> bool:
        return self.revoked_at is None and not (self.is_single_use and self.uses)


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
