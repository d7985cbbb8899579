from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext as _

from annotation.models.collections import Collection
from annotation.models.pairs import PairSetup, Seat
from annotation.models.studies import Participation
from annotation.studies.collections.pairs import departures
from annotation.studies.collections.pairs.personas import shipped_pool
from annotation.studies.collections.pairs.waiting_room import enter_room
from annotation.studies.flow.modes import Work


class PairedChat(Work):
    scheme = "persona"

    def start(self, participation: Participation) -> str | None:
        enter_room(participation)
        return reverse("pairs:room", args=[participation.pk])

    def is_busy(self) -> Q:
        return Q(pk__in=Seat.objects.filter(left_at=None).values("participation"))

    def seconds_spent(self, participation: Participation) -> float:
        return Seat.objects.filter(participation=participation).values_list("seconds", flat=True).first() or 0

    def free_holds(self, participation: Participation) -> None:
        departures.free_seat(participation)

    def take_out(self, participation: Participation) -> None:
        departures.drop_chat(participation)

    def cut_short(self, participation: Participation) -> None:
        departures.drop_chat(participation)
        if Seat.objects.filter(participation=participation).exists():
            departures.settle(participation)

    def set_up(self, collection: Collection) -> None:
        PairSetup.objects.create(collection=collection, personas=shipped_pool())

    def minutes(self, collection: Collection) -> float:
        setup = PairSetup.objects.get(pk=collection.pk)
        # Half the longest wait, a minute for a message and its answer, and a minute to rate.
        return setup.wait_minutes / 2 + (setup.least_turns + setup.most_turns) / 2 + 1

    def methods(self, collection: Collection) -> list[str]:
        setup = PairSetup.objects.get(pk=collection.pk)
        words = _(
            "Participants were paired as they arrived, and each was given a private persona from a pool of "
            "%(pool)d. They were asked to send %(least)d to %(most)d messages each, and to rate each other."
        )
        return [words % {"pool": len(setup.personas), "least": setup.least_turns, "most": setup.most_turns}]


PAIRED_CHAT = PairedChat()
