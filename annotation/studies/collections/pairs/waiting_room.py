"""The waiting room."""

import hashlib
import random

from django.db import transaction
from django.db.models import Count, QuerySet

from annotation.models.batches import Standing
from annotation.models.pairs import PairSetup, Seat
from annotation.models.studies import Participation, Step
from annotation.studies.collections.pairs.personas import Persona
from annotation.studies.collections.pairs.seats import lock_room, present_in
from annotation.studies.flow import transitions


@transaction.atomic
def enter_room(participation: Participation) -> None:
    transitions.lock(participation)
    if participation.step == Step.WORK:
        Seat.objects.get_or_create(participation=participation, setup_id=participation.study_id)


def find_partner(participation: Participation, *, same_browser: QuerySet[Participation]) -> bool:
    """Pairs them with whoever came first. `same_browser` are the submissions that their browser can open."""
    waiting = present_in(participation.study_id).filter(
        pair=None,
        participation__step=Step.WORK,
        participation__left_out="",
        participation__enrolment__standing=Standing.ACTIVE,
    )
    others = waiting.exclude(participation__enrolment__annotator=participation.enrolment.annotator_id)
    others = others.exclude(participation__in=same_browser.values("pk")).order_by("pk")
    if not others.exists():
        return False
    with transaction.atomic():
        lock_room(participation.study_id)
        own, other = waiting.filter(participation=participation).first(), others.first()
        if own is None or other is None:
            return False
        setup = PairSetup.objects.get(pk=participation.study_id)
        pair = setup.pairs.create(
            least_turns=setup.least_turns, most_turns=setup.most_turns, max_length=setup.max_length
        )
        # The newcomer writes first, being the likelier to be looking at the page.
        seats = sorted([own, other], key=lambda seat: -seat.pk)
        for side, (seat, persona) in enumerate(zip(seats, _deal(setup), strict=True)):
            seat.pair, seat.side, seat.persona, seat.persona_key = pair, side, persona, _key(persona)
            seat.save(update_fields=["pair", "side", "persona", "persona_key"])
    return True


def _deal(setup: PairSetup) -> list[Persona]:
    """Two of the least used, at random."""
    uses = dict(setup.seats.values_list("persona_key").annotate(Count("pk")))
    pool = random.sample(setup.personas, len(setup.personas))
    return sorted(pool, key=lambda persona: uses.get(_key(persona), 0))[:2]


def _key(persona: Persona) -> str:
    return hashlib.sha256("\n".join(persona).encode()).hexdigest()[:16]
