"""Turnmark's own export of preference pairs, put together again as conversations with their labels."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from datasets.formats.preferences.sides import (
    PREFERENCE,
    Side,
    add_answer,
    add_side,
    credit,
    shared_length,
    spoken,
)
from datasets.formats.preferences.texts import RowReader
from datasets.formats.structured import Object, as_key, rest

_MARKS = {"conversation_id", "turn", "prompt", "chosen", "rejected", "source", "annotator", "question"}
_KEYS = {*_MARKS, "reason", "scheme", "chosen_model", "rejected_model", "chosen_number", "rejected_number"}


class _Reply(NamedTuple):
    side: Side
    # 0 for the turn's own text. None in the exports of 0.1.0.
    number: int | None

    def key(self) -> Any:
        return tuple(spoken(self.side)), self.side[-1]["meta"].get("model"), self.number


class _Pair(NamedTuple):
    row: Object
    chosen: _Reply
    rejected: _Reply


def is_exported(row: Object) -> bool:
    return row.keys() >= _MARKS


def conversations(rows: list[Object]) -> Iterator[Object]:
    """Of rows with one id, which files that were imported apart may have given to several conversations."""
    pairs = list(map(_pair, rows))
    while pairs:
        replies = [reply for pair in pairs for reply in pair[1:]]
        shown = min(replies, key=lambda reply: (-len(reply.side), reply.number or 0)).side
        fits = [_fits(pair, shown) for pair in pairs]
        yield _conversation([pair for pair, fit in zip(pairs, fits, strict=True) if fit], shown)
        pairs = [pair for pair, fit in zip(pairs, fits, strict=True) if not fit]


def _pair(row: Object) -> _Pair:
    names = ("chosen", "rejected")
    sides = [RowReader({"prompt": row["prompt"]}).side(row[name], name) for name in names]
    credit(sides, [row.get(f"{name}_model") for name in names])
    numbers = [as_key(row.get(f"{name}_number")) or "" for name in names]
    return _Pair(
        row, *(_Reply(s, int(n) if n.isdecimal() else None) for s, n in zip(sides, numbers, strict=True))
    )


def _fits(pair: _Pair, shown: Side) -> bool:
    if any(reply.side is shown for reply in pair[1:]):
        return True
    one, other = pair.chosen.side, pair.rejected.side
    return shared_length(one, shown) >= min(shared_length(one, other), len(one) - 1) and all(
        shared_length(reply.side, shown) == len(reply.side) for reply in pair[1:] if reply.number == 0
    )


def _conversation(pairs: list[_Pair], shown: Side) -> Object:
    turns = [{**turn, "meta": dict(turn["meta"]), "alternatives": []} for turn in shown]
    replies = {reply.key(): reply for pair in pairs for reply in pair[1:]}
    places: dict[Any, tuple[int, int]] = {}
    added: list[tuple[_Reply, dict[int, int]]] = []
    for key, reply in sorted(replies.items(), key=lambda item: (-len(item[1].side), item[1].number or 0)):
        last, size = len(reply.side) - 1, len(reply.side)
        if shared_length(reply.side, turns) == size and (not reply.number or size == len(turns)):
            turns[last]["meta"] |= reply.side[last]["meta"]
            places[key] = (last, 0)
            continue
        # A side that was judged at each of its turns is there already.
        longer = (
            n for r, n in added if len(r.side) > size == shared_length(r.side, reply.side) and last in n
        )
        numbers = next(longer, None)
        if numbers is None:
            numbers = add_side(turns, reply.side, str(len(added) + 1), may_be_shorter=True)
            added.append((reply, numbers))
        at = last if last in numbers else max(numbers)
        places[key] = (at, numbers[at])
    record: Object = {"id": pairs[0].row["conversation_id"], "meta": {}, "turns": turns, "annotations": []}
    seen = set()
    for row, chosen, rejected in pairs:
        record["meta"] |= rest(row, _KEYS)
        lost = places[rejected.key()]
        turn, value = places[chosen.key()] if places[chosen.key()][1] else (lost[0], 0)
        scheme, question = row.get("scheme") or PREFERENCE, row["question"]
        if not question and lost[1]:
            turns[lost[0]]["alternatives"][lost[1] - 1]["meta"]["rejected"] = True
            continue
        # One choice among three replies is two pairs.
        if (verdict := repr((scheme, question, row["source"], row["annotator"], turn, value))) in seen:
            continue
        seen.add(verdict)
        question, reason = question or PREFERENCE, str(row.get("reason") or "")
        if row["source"] == "resolved":
            answers = [(question, value), *([(f"{question}_reason", reason)] if reason else [])]
            record.setdefault("resolutions", []).extend(
                {"scheme": scheme, "turn": turn, "question": key, "value": given} for key, given in answers
            )
        else:
            heading = {"scheme": scheme, "annotator": row["annotator"], "source": row["source"] or "imported"}
            add_answer(record["annotations"], heading, turn, value, question, reason)
    return record
