"""What a row of preference data compares and who won, and rows about the same replies as one conversation."""

import re
from dataclasses import dataclass
from typing import Any

from datasets.formats.files.csv_reader import column_key
from datasets.formats.model_columns import MODEL_NAME
from datasets.formats.preferences.candidates import best_of
from datasets.formats.preferences.rows import columns_of, is_texts, is_true, listed, may_be_reply
from datasets.formats.preferences.sides import (
    PREFERENCE,
    TIE,
    Side,
    Vote,
    add_answer,
    add_side,
    credit,
    heading_for,
    shared_meta,
    spoken,
)
from datasets.formats.preferences.texts import RowReader
from datasets.formats.records import BadRecord
from datasets.formats.structured import Object, as_key, rest

_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?")
_TIE = re.compile(r"(?:model)?(?:tied?|draw|both|neither|equal|same)(?:both)?(?:bad|good|inconsistent)?")
_UNREAD_VOTE = (
    "A vote names neither one of its row's replies nor a tie, so it is no label. "
    "It was kept in meta, here and wherever else that occurs."
)
_VOTE_TITLE = re.compile(r"(?i)prefer|winner|vote|verdict|^labels$")
_NO_REPLIES = (
    "No column was recognised as the record's replies. Title them chosen and rejected, or response_a and "
    "response_b, or put the word “model” after each model's name"
)


@dataclass
class PreferenceComparison:
    sides: list[Side]
    meta: Object
    id: Any
    vote: Vote | None
    notes: list[str]
    # Whether the file calls every side but the first rejected.
    rejects: bool = False


@dataclass
class _Entry:
    side: Side
    model: Any
    # What a vote may call it.
    names: tuple[str, ...] = ()


def read_row(row: Object, *, numbers_name_sides: bool = False) -> PreferenceComparison:
    reader = RowReader(row)
    id, rejects = reader.take("id"), reader.columns.has("chosen", "rejected")
    entries = _pair(reader) if rejects else _columns(reader) if reader.columns.sides else _listed(reader)
    if not (sides := [entry.side for entry in entries]):
        raise BadRecord("The record's replies are empty" if reader.columns.sides else _NO_REPLIES)
    credit(sides, [entry.model for entry in entries])
    vote = None if len(sides) < 2 else Vote(0) if rejects else _vote(reader, entries, numbers_name_sides)
    if vote:
        judge = reader.take("judge")
        vote.judge = " ".join(map(str, judge)) if isinstance(judge, list) else as_key(judge)
        titles = reader.columns.titles
        vote.is_model = "g1winner" in titles or reader.columns.named.get("judge", "") == titles.get(
            "judgemodel"
        )
        if isinstance(reader.get("reason"), str):
            vote.reason = reader.take("reason")
        numbers = [str(n) for n in range(1, 1 + sum(turn["role"] == "assistant" for turn in sides[0]))]
        if not rejects and (reply := as_key(reader.get("turn")) or "") in numbers:
            vote.reply = int(reply)
            reader.take("turn")
    if not rejects and any(len(name) > 1 for name in reader.columns.sides):
        reader.notes += [
            f"The column “{title}” was kept in meta. If it holds a model's replies, title it “NAME model”."
            for title, value in reader.unread().items()
            if may_be_reply(title, value)
            and title not in (*reader.columns.named.values(), *reader.columns.sides.values())
            and not any(name in title for name in reader.columns.sides)
        ]
    return PreferenceComparison(sides, reader.unread(), id, vote, reader.notes, rejects)


def _pair(reader: RowReader) -> list[_Entry]:
    entries = []
    for name in ("chosen", "rejected"):
        value, model = reader.take(name), reader.take_column(reader.columns.model_title(name))
        # One chosen reply may have several rejected ones.
        is_several = name == "rejected" and is_texts(value) and not is_texts(reader.get("prompt"))
        entries += [_Entry(reader.side(each, name), model) for each in (value if is_several else [value])]
    return entries


def _columns(reader: RowReader) -> list[_Entry]:
    entries = []
    for name, title in reader.columns.sides.items():
        if len(name) > 1 and not MODEL_NAME.search(name) and _is_setting(reader.row[title]):
            continue
        value = reader.take_column(title)
        # Of many models, not each was asked everything.
        if value in (None, "") and len(reader.columns.sides) > 2:
            continue
        model = reader.take_column(reader.columns.model_title(name)) or (name if len(name) > 1 else None)
        names = (name, title, f"model{name}", f"response{name}")
        entries.append(_Entry(reader.side(value, "Each side"), model, names))
    return entries


def _is_setting(value: Any) -> bool:
    """A title such as base_model may head a model's name, and is_finetuned a flag."""
    text = str(value).strip()
    return text.lower() in ("true", "false") or bool(
        re.fullmatch(r"[!-~]+", text) and MODEL_NAME.search(text)
    )


def _listed(reader: RowReader) -> list[_Entry]:
    """A list of replies, or the one reply of a row for each model."""
    if not (items := listed(reader.get("list"))):
        if not reader.columns.has("reply"):
            return []
        return [_Entry(reader.side(reader.take("reply"), "The reply"), reader.take("model"))]
    reader.take("list")
    entries = []
    for item in items:
        inner = RowReader(
            item if isinstance(item, dict) and columns_of(item).has("reply") else {"reply": item}
        )
        entries.append(_Entry(reader.side(inner.take("reply"), "A reply"), inner.take("model")))
        entries[-1].side[-1]["meta"] |= inner.unread()
    return entries


def _vote(reader: RowReader, entries: list[_Entry], numbers_name_sides: bool) -> Vote | None:
    if (lead := _lead_of_second(reader)) is not None:
        return Vote(int(lead > 0) if lead else TIE)
    given, titles = given_vote(reader.row)
    if not given:
        best = best_of([entry.side[-1] for entry in entries])
        filled = (title for title, value in reader.unread().items() if value not in (None, ""))
        if best is None and (title := next(filter(_VOTE_TITLE.search, filled), None)):
            reader.notes.append(f"The column “{title}” was not read as a vote. It was kept in meta.")
        return None if best is None else Vote(best)
    key, vote = column_key(given), None
    if _NUMBER.fullmatch(given):
        key = given if numbers_name_sides else ""
    by_name = [at for at, entry in enumerate(entries) if key and key in map(column_key, entry.names)]
    by_model = [
        at for at, entry in enumerate(entries) if key and key == column_key(as_key(entry.model) or "")
    ]
    by_text = [at for at, entry in enumerate(entries) if key and given == entry.side[-1]["text"].strip()]
    if len(named := by_name or by_model or by_text) == 1:
        vote = Vote(named[0])
    elif _TIE.fullmatch(key):
        vote = Vote(TIE, meta={} if key == TIE else {"tie": given})
    else:
        reader.notes.append(_UNREAD_VOTE)
    for title in titles if vote else ():
        reader.take_column(title)
    return vote


def _lead_of_second(reader: RowReader) -> float | None:
    """Votes whose numbers mean something only in a known dataset, which its other columns give away."""
    titles, sides = reader.columns.titles, list(reader.columns.sides)

    def number(key: str) -> float | None:
        given = (as_key(reader.row[titles[key]]) or "").strip() if key in titles else ""
        return float(given.replace(",", ".")) if _NUMBER.fullmatch(given) else None

    # SHP: 1 is for A, and 0 for B.
    if sides == ["a", "b"] and "humanrefa" in titles and number("labels") in (0, 1):
        return -1 if number("labels") else 1
    # WebGPT: the two scores add up to 0.
    if sides == ["0", "1"] and "questiondataset" in titles:
        first, second = number("score0"), number("score1")
        return second if first is not None and second == -first else None
    # HelpSteer 3 and 2: from -3 for the first reply to 3 for the second.
    if sides == ["1", "2"]:
        if "individualpreference" in titles or {"domain", "context"} <= titles.keys():
            return number("overallpreference")
        if "preferencestatement" in titles:
            return number("preferencestrength")
    return None


def given_vote(row: Object) -> tuple[str, list[str]]:
    """The vote, and the columns that hold it. Arena's CSV has one of ones and zeros for each outcome."""
    columns = columns_of(row)
    if {"g1winner", "g2winner"} <= columns.titles.keys():
        # MT-Bench's judge sees the replies in both orders, and FastChat counts a change of mind as a tie.
        games = {as_key(row[columns.titles[key]]) or "error" for key in ("g1winner", "g2winner")}
        return "?" if "error" in games else games.pop() if len(games) == 1 else "tie (inconsistent)", []
    flags = {key[6:]: title for key, title in columns.titles.items() if key.startswith("winner")}
    if len(flags) > 1 and "" not in flags:
        ticked = [name for name, title in flags.items() if is_true(row[title])]
        is_blank = all(row[title] in (None, "") for title in flags.values())
        return ticked[0] if len(ticked) == 1 else "" if is_blank else "?", list(flags.values())
    given = (as_key(columns.get(row, "winner")) or "").strip()
    return given.removesuffix(".0") if _NUMBER.fullmatch(given) else given, [columns.named.get("winner", "")]


def side_key(side: Side) -> str:
    return repr((spoken(side), side[-1]["meta"].get("model")))


def of_models(rows: list[PreferenceComparison]) -> PreferenceComparison:
    """Rows that each hold one model's reply. What differs between them is about that reply."""
    shared = shared_meta([row.meta for row in rows])
    has_one_id = all(row.id == rows[0].id for row in rows)
    for row in rows:
        row.sides[0][-1]["meta"] |= rest(row.meta if has_one_id else {**row.meta, "id": row.id}, shared)
    sides = [row.sides[0] for row in rows]
    best = best_of([side[-1] for side in sides])
    vote = None if best is None else Vote(best, as_key(columns_of(shared).get(shared, "judge")))
    return PreferenceComparison(sides, shared, rows[0].id, vote, [])


def joined(rows: list[PreferenceComparison]) -> Object:
    """Rows that compare the same sides, in any order. The first row's first side is the turns."""
    first = rows[0]
    keys = list(map(side_key, first.sides))
    turns = [{**turn, "alternatives": []} for turn in first.sides[0]]
    numbers = [add_side(turns, side, str(at)) for at, side in enumerate(first.sides[1:], 1)]
    shared = shared_meta([row.meta for row in rows])
    meta, winners = dict(shared), set()
    annotations: list[Object] = []
    for row in rows:
        own = rest(row.meta if row.id == first.id else {**row.meta, "id": row.id}, shared)
        order = list(map(side_key, row.sides))
        if own and order != keys:
            own["sides_swapped"] = True
        if (vote := row.vote) is None:
            if own:
                meta["other_rows"] = [*listed(meta.get("other_rows")), own]
            continue
        winner = vote.winner
        if isinstance(winner, int) and order != keys:
            winner = keys.index(order[winner])
        winners.add(winner)
        other = winner if isinstance(winner, int) and winner else 1
        turn = _judged_turn(turns, first.sides[other], numbers[other - 1], vote.reply)
        value = numbers[other - 1][turn] if winner == other else winner
        add_answer(
            annotations,
            heading_for(vote.judge, vote.meta | own, is_model=vote.is_model),
            turn,
            value,
            PREFERENCE,
            vote.reason,
        )
    if first.rejects and winners == {0}:
        for places in numbers:
            turns[max(places)]["alternatives"][places[max(places)] - 1]["meta"]["rejected"] = True
    return {"id": first.id, "meta": meta, "turns": turns, "annotations": annotations}


def _judged_turn(turns: Side, side: Side, places: dict[int, int], reply: int | None) -> int:
    """A vote on whole conversations is one label, at the last turn where they stand side by side."""
    replies = [at for at, turn in enumerate(turns) if turn["role"] == "assistant"]
    turn = min([max(places), *(replies[reply - 1 : reply] if reply else ())])
    if turn not in places:
        # Both sides gave the same reply there, and it was judged all the same.
        places |= add_side(turns[: turn + 1], side[: turn + 1], "")
    return turn
