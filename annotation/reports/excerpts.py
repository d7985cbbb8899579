"""The text of one page of the turns behind a figure."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q
from django.utils.safestring import mark_safe
from django.utils.text import Truncator

from annotation.reports.document import Where
from datasets.models import Conversation, Turn
from datasets.rendering.chips import with_chips
from datasets.rendering.turns import role_name

EXCERPT_LENGTH = 700
CONTEXT_LENGTH = 200


def describe_turns(places: Sequence[tuple[int, int | None]], where: Where) -> list[dict[str, Any]]:
    """Each with the turn before it, and any other that the figure is about. In two queries."""
    offsets = {0, *(condition.offset for condition in where.conditions)}

    def indexes(turn: int | None) -> list[int]:
        return [0, 1] if turn is None else sorted({turn + offset for offset in {*offsets, min(offsets) - 1}})

    released = Conversation.objects.released().only("name").in_bulk({pk for pk, _turn in places})
    places = [(pk, turn) for pk, turn in places if pk in released]
    wanted = Q(pk__in=[])
    for pk, turn in places:
        wanted |= Q(conversation=pk, index__in=indexes(turn))
    rows = Turn.objects.filter(wanted).values_list("conversation", "index", "role", "text")
    turns = {(pk, index): (role, text) for pk, index, role, text in rows}
    return [
        {
            "conversation": released[pk],
            "number": None if turn is None else turn + 1,
            "excerpts": [
                _excerpt(*turns[pk, index], is_context=turn is not None and index - turn not in offsets)
                for index in indexes(turn)
                if (pk, index) in turns
            ],
        }
        for pk, turn in places
    ]


def _excerpt(role: str, text: str, *, is_context: bool) -> dict[str, Any]:
    short = Truncator(text).chars(CONTEXT_LENGTH if is_context else EXCERPT_LENGTH)
    return {"role": role_name(role), "html": mark_safe(with_chips(short)), "is_context": is_context}
