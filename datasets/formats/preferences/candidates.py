"""Conversations in which the person chose among several replies at each turn, as in PRISM."""

from itertools import groupby, pairwise
from typing import Any

from datasets.formats.preferences.rows import columns_of, is_true, listed
from datasets.formats.preferences.sides import PREFERENCE, TIE, heading_for, shared_meta
from datasets.formats.structured import (
    Object,
    as_key,
    as_object,
    known_role,
    make_turn,
    rest,
    role_of,
    text_of,
)


def history_title(row: Object) -> str | None:
    """The column of messages in which replies follow one another, each marked as chosen or not."""
    for title in filter(None, map(columns_of(row).named.get, ("history", "prompt"))):
        are_candidates = (
            known_role(item.get("role")) == "assistant" and "content" in item and columns_of(item).has("flag")
            for item in map(as_object, listed(row[title]))
        )
        if any(map(all, pairwise(are_candidates))):
            return title
    return None


def from_history(row: Object) -> Object:
    title, columns = history_title(row) or columns_of(row).named["history"], columns_of(row)
    messages = []
    for number, item in enumerate(map(as_object, listed(row.get(title))), 1):
        role = role_of(item.get("role"), f"The role of message {number}")
        text = text_of(item.get("content"), f"The content of message {number}")
        messages.append(_message(role, text, item, {"role", "content"}))
    return _conversation(messages, columns.get(row, "id"), rest(row, {title, columns.named.get("id", "")}))


def from_utterances(rows: list[Object]) -> Object:
    """A row for each candidate, with its conversation and its turn."""
    columns = columns_of(rows[0])

    def place(row: Object) -> tuple[int, str]:
        number = as_key(columns.get(row, "turn")) or ""
        return len(number), number

    used = {columns.named[part] for part in ("prompt", "reply", "turn")}
    meta = shared_meta(
        [rest(row, {*used, columns.named["flag"], columns.named.get("model", "")}) for row in rows]
    )
    messages = []
    exchanges = groupby(sorted(rows, key=place), lambda row: (place(row), columns.get(row, "prompt")))
    for (_, prompt), candidates in exchanges:
        messages.append(make_turn("user", text_of(prompt, "The prompt")))
        for row in candidates:
            text = text_of(columns.get(row, "reply"), "A reply")
            messages.append(_message("assistant", text, row, {*used, *meta}))
    return _conversation(messages, meta.pop(columns.named["session"], None), meta)


def best_of(replies: list[Object]) -> int | str | None:
    """By a flag such as if_chosen, or else by rank."""
    best = [at for at, reply in enumerate(replies) if _is_chosen(reply)]
    ranks = [as_key(reply["meta"].get("rank")) or "" for reply in replies]
    if not best and all(rank.isdecimal() and len(rank) < 9 for rank in ranks):
        best = [at for at, rank in enumerate(ranks) if int(rank) == min(map(int, ranks))]
    if len(replies) < 2 or not best:
        return None
    return best[0] if len(best) == 1 else TIE


def _is_chosen(reply: Object) -> bool:
    return is_true(columns_of(reply["meta"]).get(reply["meta"], "flag"))


def _message(role: str, text: str, item: Object, used: set[str]) -> Object:
    columns = columns_of(item)
    meta = rest(item, {*used, columns.named.get("model", "")})
    return make_turn(role, text, {**meta, "model": columns.get(item, "model")})


def _conversation(messages: list[Object], id: Any, meta: Object) -> Object:
    """Replies that follow one another are candidates for one turn."""
    turns: list[Object] = []
    answers = []
    for role, group in groupby(messages, lambda message: message["role"]):
        replies = list(group)
        if role != "assistant":
            turns += replies
            continue
        best = best_of(replies)
        shown = replies[best] if isinstance(best, int) else next(filter(_is_chosen, replies), replies[0])
        shown["alternatives"] = [{"text": r["text"], "meta": r["meta"]} for r in replies if r is not shown]
        if best is not None:
            answers.append({"turn": len(turns), "question": PREFERENCE, "value": TIE if best == TIE else 0})
        turns.append(shown)
    judge = as_key(columns_of(meta).get(meta, "judge") or meta.get("user_id"))
    annotations = [{**heading_for(judge), "answers": answers}] if answers else []
    return {"id": id, "meta": meta, "turns": turns, "annotations": annotations}
