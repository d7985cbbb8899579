"""Who gets which condition: one of the least filled, drawn at random. So drop-outs are made up for."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any, TypeVar

from django.db import models, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.models import User
from annotation.models.chats import ChatCondition, ChatScenario, ChatSetup, ChatState, Ending, LiveChat
from annotation.models.studies import Participation, Step
from annotation.studies.collections.chat import budget
from annotation.studies.collections.chat.prompts import script_for
from annotation.studies.flow import transitions

PATIENCE = timedelta(minutes=30)
_dice = random.SystemRandom()
Row = TypeVar("Row", bound=models.Model)


def under_way(chats: QuerySet[LiveChat]) -> QuerySet[LiveChat]:
    return chats.filter(state=ChatState.OPEN, active_at__gt=timezone.now() - PATIENCE)


def _filling(setup: ChatSetup) -> QuerySet[LiveChat]:
    chats = LiveChat.objects.filter(condition__setup=setup, tried_by=None)
    return under_way(chats) | chats.filter(Q(state=ChatState.STORED) & ~Q(ending=Ending.FAULTS))


def _least_filled(rows: Sequence[Row], taken: Iterable[int | None]) -> Row:
    counts = Counter(taken)
    least = min(counts[row.pk] for row in rows)
    return _dice.choice([row for row in rows if counts[row.pk] == least])


@transaction.atomic
def start_chat(participation: Participation) -> LiveChat | None:
    """Starts or resumes. None if no condition can be had. Someone who comes back keeps their condition."""
    transitions.lock(participation)
    if participation.step != Step.WORK:
        return None
    if chat := LiveChat.objects.filter(participation=participation).first():
        if chat.state == ChatState.DROPPED:
            chat.state, chat.ending, chat.tokens, chat.active_at = ChatState.OPEN, "", 0, timezone.now()
            chat.save()
        return chat
    setup = budget.lock(participation.study_id)
    conditions = list(setup.conditions.filter(is_active=True).exclude(endpoint=None))
    if not conditions or budget.is_used_up(setup):
        return None
    filled = list(_filling(setup).values_list("condition", "scenario"))
    condition = _least_filled(conditions, (taken for taken, _scenario in filled))
    scenarios = list(setup.scenarios.all())
    beside = (scenario for taken, scenario in filled if taken == condition.pk)
    scenario = _least_filled(scenarios, beside) if scenarios else None
    return _new_chat(condition, scenario, participation=participation)


@transaction.atomic
def start_trial(condition: ChatCondition, *, actor: User) -> LiveChat:
    """A chat that is never stored and fills no place. Its calls cost money, so they count as spending."""
    end_trial(condition.setup, actor=actor)
    return _new_chat(condition, condition.setup.scenarios.order_by("?").first(), tried_by=actor)


def end_trial(setup: ChatSetup, *, actor: User) -> None:
    LiveChat.objects.filter(condition__setup=setup, tried_by=actor).delete()


def _new_chat(condition: ChatCondition, scenario: ChatScenario | None, **whose: Any) -> LiveChat:
    setup, script = condition.setup, script_for(condition, scenario)
    limits = {"least_turns": setup.least_turns, "most_turns": setup.most_turns}
    return LiveChat.objects.create(condition=condition, scenario=scenario, script=script, **limits, **whose)
