"""Donation, as a study's work step."""

from datetime import timedelta

from django.db.models import CharField, Q
from django.db.models.functions import Cast
from django.urls import reverse
from django.utils import timezone

from annotation.collect.donation.models import ChatState, DonatedChat, DonationSettings, DonorProfile
from annotation.collect.models import Collection
from annotation.crowd.journey.ways import Work
from annotation.crowd.models import Participation
from annotation.erasure.remnants import clear_remnants_on_commit

ABANDONED_AFTER = timedelta(days=7)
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
        _forget(Q(participation=participation))
        # A digest would let a guess at the hidden words be checked.
        participation.donated_chats.update(digest=Cast("id", CharField()))

    def take_out(self, participation: Participation) -> None:
        self.free_holds(participation)
        participation.donated_chats.all().delete()

    def set_up(self, collection: Collection) -> None:
        DonationSettings.objects.create(collection=collection)

    def minutes(self, collection: Collection) -> float:
        settings = DonationSettings.objects.get(collection=collection)
        return QUESTIONNAIRE_MINUTES + CHAT_MINUTES * (settings.least + settings.most) / 2


def _forget(whose: Q) -> None:
    if DonatedChat.objects.filter(whose).exclude(state=ChatState.GIVEN).delete()[0]:
        clear_remnants_on_commit()
    DonorProfile.objects.filter(whose).exclude(_BLANK).update(draft=[], answers=None)


def forget_abandoned_donations() -> None:
    _forget(Q(participation__last_seen_at__lt=timezone.now() - ABANDONED_AFTER))


WORK = Donation()
