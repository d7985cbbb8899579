import uuid

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from annotation.models.batches import Enrolment, Item
from datasets.models import WITHHELD

MAX_REASON = 1000


class AssignmentState(models.TextChoices):
    ACTIVE = "active"
    # The lease ran out before any answer, and someone else took the slot. Or it was set aside for review.
    LAPSED = "lapsed"
    SKIPPED = "skipped"
    SUBMITTED = "submitted"


class Assignment(models.Model):
    """One worker's work on one item."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    enrolment = models.ForeignKey(Enrolment, models.CASCADE, related_name="assignments", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="assignments")
    participation = models.ForeignKey(
        "annotation.Participation", models.SET_NULL, null=True, related_name="assignments"
    )
    state = models.CharField(max_length=20, choices=AssignmentState, default=AssignmentState.ACTIVE)
    draft = models.JSONField(default=list, help_text="The answers as last saved or submitted.")
    revision = models.PositiveIntegerField(default=0)
    writer = models.CharField(max_length=40, blank=True, help_text="The browser tab that saved last.")
    asks_person = models.BooleanField(default=True, help_text="Questions about the worker come with it.")
    locked_turns = models.PositiveIntegerField(default=0, help_text="With reveal: turns that are settled.")
    locked_answers = models.JSONField(default=list)
    text_moves = models.JSONField(default=list, help_text="Masks changed since the claim.")
    text_version = models.PositiveIntegerField(default=0, db_default=0, help_text="How many moves there are.")
    sent_version = models.PositiveIntegerField(default=0, db_default=0, help_text="The last sent by REST.")
    is_surplus = models.BooleanField(default=False, help_text="Submitted when no slot was left.")
    active_seconds = models.FloatField(default=0)
    turn_seconds = models.JSONField(default=dict, help_text="Active time by turn index.")
    asides = models.JSONField(default=list, help_text="Beside the draft: paste marks and checks' answers.")
    suggested_by = models.PositiveBigIntegerField(null=True, help_text="The model run that it showed.")
    skip_reason = models.TextField(blank=True)
    declined_warning = models.BooleanField(default=False, help_text="A skip that must cost nothing.")
    claimed_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["enrolment", "item"], name="one_assignment_each"),
            models.UniqueConstraint(
                fields=["enrolment"], condition=Q(state="active"), name="one_item_at_a_time"
            ),
        ]
        # The batch page counts these at every poll.
        indexes = [
            models.Index(fields=["enrolment"], condition=Q(state="skipped"), name="skips"),
            models.Index(fields=["enrolment"], condition=Q(is_surplus=True), name="surplus"),
            # A study's pace and rate are read from its latest submissions.
            models.Index(fields=["finished_at"], condition=Q(state="submitted"), name="latest_submissions"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("work:assignment", args=[self.pk])

    @property
    def turn_count(self) -> int:
        """Of its item, without the context."""
        return (self.item.end or self.item.conversation.turn_count) - self.item.start

    @property
    def is_withheld(self) -> bool:
        """Its conversation waits for a privacy review or no longer counts, and no worker may see it."""
        return self.item.conversation.review in WITHHELD or self.item.conversation.is_left_out


class FlagKind(models.TextChoices):
    PERSONAL_DATA = "personal_data", _("It shows personal data")
    HARMFUL = "harmful", _("It is harmful or upsetting")
    BROKEN = "broken", _("It is broken or cut off")
    OTHER = "other", _("Something else")


class Flag(models.Model):
    """A worker's word to the lead about a conversation."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="flags", db_index=False)
    kind = models.CharField(max_length=20, choices=FlagKind)
    reason = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["assignment", "kind"], name="one_flag_a_kind")]
