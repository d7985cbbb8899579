from datetime import timedelta
from decimal import Decimal

from django.core.validators import MaxValueValidator as AtMost
from django.core.validators import MinValueValidator as AtLeast
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from annotation.models.collections import Collection
from annotation.models.llm import Endpoint
from annotation.models.studies import Participation
from common.bounds import between

MAX_PROMPT = 50_000
# After this many failures of one reply, the participant may leave.
TRIES = 3
# A worker touches its reply every few seconds, so this much silence means that it died or never came.
SILENCE_LIMIT = timedelta(seconds=30)


class ChatSetup(models.Model):
    """A live role-play's limits. Its row is the lock for assigning conditions and for spending."""

    collection = models.OneToOneField(Collection, models.CASCADE, primary_key=True, related_name="chat_setup")
    least_turns = models.PositiveSmallIntegerField(
        _("fewest messages"),
        default=5,
        validators=between(1, 200),
        help_text=_("A participant can finish once this many of their messages have a reply."),
    )
    most_turns = models.PositiveSmallIntegerField(_("most messages"), default=20, validators=between(1, 200))
    token_limit = models.PositiveIntegerField(
        _("tokens for one chat"),
        default=100_000,
        validators=between(100, 100_000_000),
        help_text=_("Sent and received. Each reply sends the whole chat again."),
    )
    spending_limit = models.DecimalField(
        _("spending for the whole study"),
        max_digits=12,
        decimal_places=4,
        default=Decimal(20),
        validators=[AtLeast(Decimal(0))],
        help_text=_("In the currency of your models' prices."),
    )
    rating_question = models.CharField(
        _("rating at the end"),
        max_length=200,
        blank=True,
        help_text=_("Answered from 1 (not at all) to 7 (very). Leave it empty to ask nothing."),
    )
    is_used_up = models.BooleanField(default=False, help_text="A call did not fit under the spending limit.")


class ChatScenario(models.Model):
    setup = models.ForeignKey(ChatSetup, models.CASCADE, related_name="scenarios")
    name = models.CharField(_("name"), max_length=100, help_text=_("For your reports."))
    text = models.TextField(
        _("situation"), max_length=5000, help_text=_("The participant reads this, and so does the model.")
    )

    def __str__(self) -> str:
        return self.name


class ChatPersona(models.Model):
    setup = models.ForeignKey(ChatSetup, models.CASCADE, related_name="personas")
    name = models.CharField(_("name"), max_length=100)
    text = models.TextField(
        _("description"), max_length=MAX_PROMPT, help_text=_("Who the model plays. Only the model reads it.")
    )
    greeting = models.TextField(
        _("greeting"), max_length=10_000, blank=True, help_text=_("Opens the chat, word for word.")
    )

    def __str__(self) -> str:
        return self.name


class ChatCondition(models.Model):
    setup = models.ForeignKey(ChatSetup, models.CASCADE, related_name="conditions")
    name = models.CharField(_("name"), max_length=100, help_text=_("Participants never see it."))
    endpoint = models.ForeignKey(
        Endpoint, models.SET_NULL, null=True, blank=True, related_name="+", verbose_name=_("model")
    )
    prompt = models.TextField(
        _("prompt"),
        max_length=MAX_PROMPT,
        blank=True,
        help_text=_("The system prompt. The persona and the scenario follow it."),
    )
    persona = models.ForeignKey(
        ChatPersona, models.RESTRICT, null=True, blank=True, related_name="+", verbose_name=_("persona")
    )
    temperature = models.FloatField(_("temperature"), default=0.8, validators=between(0, 2))
    max_tokens = models.PositiveIntegerField(
        _("tokens in a reply"), default=300, validators=between(1, 32_000)
    )
    seed = models.PositiveIntegerField(_("seed"), null=True, blank=True, validators=[AtMost(2**31 - 1)])
    is_active = models.BooleanField(_("assign new participants to it"), default=True)
    # Calls under way count at the most that they can cost, until they end.
    spent = models.DecimalField(max_digits=20, decimal_places=10, default=Decimal(0))
    tokens = models.PositiveBigIntegerField(default=0)
    last_failure = models.TextField(blank=True, help_text="Why its latest call failed, if it did.")

    def __str__(self) -> str:
        return self.name


class Reservation(models.Model):
    """The part of a condition's `spent` that stands for a call under way, and may yet come back."""

    condition = models.ForeignKey(ChatCondition, models.CASCADE, related_name="+")
    amount = models.DecimalField(max_digits=20, decimal_places=10)
    made_at = models.DateTimeField(default=timezone.now)


class ChatState(models.TextChoices):
    OPEN = "open"
    STORED = "stored"
    DROPPED = "dropped"


class Ending(models.TextChoices):
    """Why a chat took no more messages."""

    PARTICIPANT = "participant"
    TURNS = "turns"
    TOKENS = "tokens"
    SPENDING = "spending"
    FAULTS = "faults"
    LEFT = "left"


class LiveChat(models.Model):
    """One participant's chat, or a lead's trial. It outlives its text, to keep the conditions in balance."""

    condition = models.ForeignKey(ChatCondition, models.CASCADE, related_name="chats")
    scenario = models.ForeignKey(ChatScenario, models.SET_NULL, null=True, related_name="+")
    participation = models.OneToOneField(Participation, models.CASCADE, null=True, related_name="live_chat")
    tried_by = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    script = models.JSONField(help_text="The prompt, persona, scenario and sampling as it began.")
    least_turns = models.PositiveSmallIntegerField()
    most_turns = models.PositiveSmallIntegerField()
    state = models.CharField(max_length=10, choices=ChatState, default=ChatState.OPEN)
    ending = models.CharField(max_length=20, choices=Ending, blank=True)
    tokens = models.PositiveBigIntegerField(default=0)
    rating = models.PositiveSmallIntegerField(null=True)
    seconds = models.FloatField(default=0)
    active_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["active_at"], condition=Q(state="open"), name="open_live_chats")]


class ReplyState(models.TextChoices):
    WAITING = "waiting"
    STREAMING = "streaming"
    DONE = "done"
    FAILED = "failed"
    # The model cannot be used until the lead acts.
    BLOCKED = "blocked"
    # The provider will not answer this message, so the next one takes its place.
    FILTERED = "filtered"


class Exchange(models.Model):
    """A message and its reply so far, unmasked. Deleted when the chat is stored or dropped."""

    chat = models.ForeignKey(LiveChat, models.CASCADE, related_name="exchanges")
    number = models.PositiveSmallIntegerField(help_text="From 0.")
    message = models.TextField()
    reply = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=ReplyState, default=ReplyState.WAITING)
    attempt = models.PositiveIntegerField(default=1, help_text="A worker writes only under its own.")
    touched_at = models.DateTimeField(default=timezone.now)
    retry_at = models.DateTimeField(null=True)
    failure = models.TextField(blank=True, help_text="For the lead: it may name the model.")
    meta = models.JSONField(default=dict, help_text="The model and settings that gave the reply.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["chat", "number"], name="one_exchange_a_number")]

    @property
    def is_done(self) -> bool:
        return self.state == ReplyState.DONE

    @property
    def is_under_way(self) -> bool:
        is_due = self.state in (ReplyState.WAITING, ReplyState.STREAMING)
        return is_due and self.touched_at >= timezone.now() - SILENCE_LIMIT

    @property
    def has_failed(self) -> bool:
        return not (self.is_done or self.is_under_way)
