from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from annotation.models.collections import Collection
from annotation.models.studies import Participation
from common.bounds import between


class PairSetup(models.Model):
    """Its row is the lock for every change to its seats and pairs. A worker's lock is taken before it."""

    collection = models.OneToOneField(Collection, models.CASCADE, primary_key=True, related_name="pair_setup")
    least_turns = models.PositiveSmallIntegerField(
        _("least turns each"), default=6, validators=between(1, 100)
    )
    most_turns = models.PositiveSmallIntegerField(_("most turns each"), default=8, validators=between(1, 100))
    max_length = models.PositiveSmallIntegerField(
        _("characters in a message"), default=300, validators=between(20, 4000)
    )
    wait_minutes = models.PositiveSmallIntegerField(
        _("minutes to wait for a partner"), default=5, validators=between(1, 60)
    )
    turn_minutes = models.PositiveSmallIntegerField(
        _("minutes for a turn"), default=3, validators=between(1, 30)
    )
    silence_seconds = models.PositiveSmallIntegerField(
        _("seconds to wait for a lost connection"), default=90, validators=between(30, 600)
    )
    personas = models.JSONField(default=list, help_text="Each is a list of lines.")


class PairEnding(models.TextChoices):
    FINISHED = "finished", _("Finished")
    LEFT = "left", _("One of them left")
    SILENT = "silent", _("A page went silent")
    SLOW = "slow", _("A turn ran out of time")
    REPORTED = "reported", _("Reported")
    WITHDRAWN = "withdrawn", _("One of them withdrew")


class Abuse(models.TextChoices):
    INSULTS = "insults", _("Insults, hate or threats")
    SEXUAL = "sexual", _("Sexual messages")
    PERSONAL = "personal", _("Asking for personal details")
    SPAM = "spam", _("Spam or nonsense")
    OTHER = "other", _("Something else")


class Pair(models.Model):
    setup = models.ForeignKey(PairSetup, models.CASCADE, related_name="pairs")
    # As they were when the two met.
    least_turns = models.PositiveSmallIntegerField()
    most_turns = models.PositiveSmallIntegerField()
    max_length = models.PositiveSmallIntegerField()

    turn_count = models.PositiveSmallIntegerField(default=0, help_text="Of both together.")
    ending = models.CharField(max_length=20, choices=PairEnding, blank=True)
    started_at = models.DateTimeField(default=timezone.now)
    moved_at = models.DateTimeField(default=timezone.now, help_text="Its last message, or its ending.")
    is_closed = models.BooleanField(default=False, help_text="Its text was handed over or deleted.")

    @property
    def is_long_enough(self) -> bool:
        return self.turn_count >= 2 * self.least_turns

    def turns_by(self, side: int) -> int:
        return (self.turn_count + 1 - side) // 2


class Seat(models.Model):
    """One worker's stay, from the waiting room to their rating."""

    participation = models.OneToOneField(Participation, models.CASCADE, related_name="seat")
    setup = models.ForeignKey(PairSetup, models.CASCADE, related_name="seats")
    pair = models.ForeignKey(Pair, models.CASCADE, null=True, related_name="seats")
    side = models.PositiveSmallIntegerField(default=0, help_text="0 writes first.")
    persona = models.JSONField(default=list)
    persona_key = models.CharField(max_length=16, blank=True)

    seen_at = models.DateTimeField(default=timezone.now)
    is_away = models.BooleanField(default=True, help_text="Their page has closed, or has yet to call.")
    seconds = models.FloatField(default=0, help_text="With their page open, the wait included.")
    waited_seconds = models.FloatField(default=0)

    broke_off = models.BooleanField(default=False)
    owes_rating = models.BooleanField(default=False)
    rating = models.JSONField(null=True, help_text="Of their partner, until the chat is handed over.")
    report = models.CharField(max_length=20, choices=Abuse, blank=True)
    left_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pair", "side"], name="one_seat_a_side")]
        indexes = [models.Index(fields=["setup"], condition=Q(left_at=None), name="seats_taken")]


class PairLine(models.Model):
    """A message of a chat under way. Contact details were masked before it was stored."""

    pair = models.ForeignKey(Pair, models.CASCADE, related_name="lines", db_index=False)
    number = models.PositiveSmallIntegerField()
    key = models.CharField(max_length=64, help_text="Made by the page, and the same in a repeat.")
    text = models.TextField()
    masks = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pair", "number"], name="one_line_a_number")]
