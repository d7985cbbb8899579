"""Donation, as a study's work step."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import CharField, F, Q
from django.db.models.functions import Cast
from django.urls import reverse
from django.utils import timezone

from annotation.labelling.answers.free_text import texts_in, without_texts
from annotation.models.collections import (
    ChatState,
    Collection,
    DonatedChat,
    DonationSettings,
    DonorProfile,
    is_left_after_close,
)
from annotation.models.studies import Participation
from annotation.privacy.erasure.vacuum import vacuum_on_commit
from annotation.schemes.catalogue import scheme_of
from annotation.studies.collections.donation.redaction import Repeats
from annotation.studies.flow import transitions
from annotation.studies.flow.modes import Work

ABANDONED_AFTER = timedelta(days=7)
SENDING_LASTS = timedelta(minutes=15)
# Guesses, for the estimate.
QUESTIONNAIRE_MINUTES = 5
CHAT_MINUTES = 8
_BLANK = Q(draft=[], answers__isnull=True)


class Donation(Work):
    scheme = "self-report"

    def start(self, participation: Participation) -> str:
        return reverse("donation:home", args=[participation.pk])

    def has_begun(self) -> Q:
        return Q(pk__in=DonorProfile.objects.exclude(_BLANK).values("participation"))

    def seconds_spent(self, participation: Participation) -> float:
        profile = DonorProfile.objects.filter(participation=participation)
        rows = [
            *profile.values_list("active_seconds", "dropped_seconds"),
            *participation.donated_chats.values_list("active_seconds"),
        ]
        return sum(map(sum, rows))

    def free_holds(self, participation: Participation) -> None:
        # What is deleted was still work.
        participation.work_seconds = max(participation.work_seconds, self.seconds_spent(participation))
        participation.save(update_fields=["work_seconds"])
        _forget(participation)
        # A digest would let a guess at the hidden words be checked.
        participation.donated_chats.update(digest=Cast("id", CharField()))

    def take_out(self, participation: Participation) -> None:
        self.free_holds(participation)
        participation.donated_chats.all().delete()

    def without_hidden(self, participation: Participation, texts: dict[str, str]) -> dict[str, str]:
        if (profile := DonorProfile.objects.filter(participation=participation).first()) is None:
            return texts
        without = Repeats(profile)
        return {key: without(text) for key, text in texts.items()}

    def forget_hidden(self, participation: Participation) -> None:
        if DonorProfile.objects.filter(participation=participation).update(hidden_hashes=[]):
            vacuum_on_commit()

    def set_up(self, collection: Collection) -> None:
        DonationSettings.objects.create(collection=collection)

    def minutes(self, collection: Collection) -> float:
        settings = DonationSettings.objects.get(collection=collection)
        return QUESTIONNAIRE_MINUTES + CHAT_MINUTES * (settings.least + settings.most) / 2


def _forget(participation: Participation, *, keep_choices: bool = False) -> None:
    """Deletes all their unmasked text. Call with the worker locked."""
    waiting = participation.donated_chats.exclude(state=ChatState.GIVEN)
    profile = DonorProfile.objects.filter(participation=participation)
    choices = []
    if keep_choices and (row := profile.first()):
        choices = without_texts(scheme_of(participation.study.batch.scheme), row.draft or row.answers or [])
    seconds = F("dropped_seconds") + sum(waiting.values_list("active_seconds", flat=True))
    blank: dict[str, Any] = {
        "answers": None,
        "hidden_words": [],
        "hidden_hashes": [],
        "preview": None,
        "preview_digest": "",
        "preview_job": None,
    }
    if profile.update(**blank, draft=choices, dropped_seconds=seconds) + waiting.delete()[0]:
        vacuum_on_commit()


def forget_abandoned_donations() -> None:
    """A periodic task."""
    now = timezone.now()
    if DonatedChat.objects.filter(state=ChatState.SENDING, created_at__lt=now - SENDING_LASTS).delete()[0]:
        vacuum_on_commit()
    is_abandoned = Q(participation__last_seen_at__lt=now - ABANDONED_AFTER)
    is_over = is_abandoned | Q(participation__ended_at__isnull=False)
    # Of those at work, `_forget` deletes the hashes together with the answers that they mask.
    hashed = DonorProfile.objects.filter(_BLANK).exclude(hidden_hashes=[])
    if hashed.filter(is_over).update(hidden_hashes=[]):
        vacuum_on_commit()
    is_left = is_left_after_close("participation__last_seen_at")
    has_chats = Q(
        participation__in=DonatedChat.objects.exclude(state=ChatState.GIVEN).values("participation")
    )
    profiles = DonorProfile.objects.filter(~_BLANK | has_chats).select_related(
        "participation__study__batch__scheme"
    )
    for due, keep_choices in ((is_abandoned, False), (is_left, True)):
        for profile in profiles.filter(due).defer("preview"):
            participation = profile.participation
            if keep_choices and not _holds_text(profile):
                continue
            with transaction.atomic():
                transitions.lock(participation)
                # They may have come back since.
                if profiles.filter(due, pk=profile.pk).exists():
                    _forget(participation, keep_choices=keep_choices)


def _holds_text(profile: DonorProfile) -> bool:
    participation = profile.participation
    return (
        profile.answers is not None
        or bool(texts_in(scheme_of(participation.study.batch.scheme), profile.draft))
        or participation.donated_chats.exclude(state=ChatState.GIVEN).exists()
    )


DONATION = Donation()
