"""Preference pairs: a prompt, a chosen reply and a rejected one a line, each as a list of messages."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

from datasets.formats.alternatives import count_unprobed, reply_numbers
from datasets.formats.records import ConversationRecord, TurnRecord
from datasets.formats.writer import DEFAULTS, WriteOptions, Writer
from datasets.formats.writers.chat_labels import (
    Object,
    Omissions,
    Values,
    json_line,
    question_types,
    resolutions_by_batch,
    values_of,
)
from datasets.formats.writers.openai_messages import as_messages

_FROM_FILES = ("imported", "model")


class _Verdict(NamedTuple):
    turn: int
    # 0 is the turn's own text, and 1 its first alternative.
    best: Any
    source: str
    annotator: str = ""
    scheme: str = ""
    question: str = ""
    reason: str = ""
    # The replies that lost, where it is not all the others.
    beaten: list[int] | None = None


def write(
    records: Iterable[ConversationRecord], file: BinaryIO, options: WriteOptions = DEFAULTS
) -> list[str]:
    types, omitted, is_empty = question_types(options), Omissions(), True
    for record in records:
        for verdict in _verdicts(record, types, options):
            for pair in _pairs(record, verdict, omitted):
                file.write(json_line(pair | ({"split": record["split"]} if options.splits else {})) + b"\n")
                is_empty = False
    nothing = ["The file is empty: none of the chosen labels prefers one reply to another."]
    return omitted.notes() + (nothing if is_empty else [])


def _verdicts(
    record: ConversationRecord, types: dict[tuple[str, str], str], options: WriteOptions
) -> Iterator[_Verdict]:
    def among(values: Values, scheme: str, source: str, annotator: str) -> Iterator[_Verdict]:
        for (turn, question), value in values.items():
            usual = "alternative" if question == "preference" else None
            if turn is not None and types.get((scheme, question), usual) == "alternative":
                reason = str(values.get((turn, f"{question}_reason"), ""))
                yield _Verdict(turn, value, source, annotator, scheme, question, reason)

    votes = [
        verdict
        for item in record["annotations"]
        for verdict in among(values_of(item["answers"]), item["scheme"], item["source"], item["annotator"])
    ]
    from_file = {vote.turn for vote in votes if vote.source in _FROM_FILES and vote.best == 0}
    for index, turn in enumerate(record["turns"] if options.raw else ()):
        # A preference file marks its losers itself, and may have given the same choice as a label.
        beaten = [n for n, other in enumerate(turn["alternatives"], 1) if other["meta"].get("rejected")]
        if beaten and index not in from_file:
            yield _Verdict(index, 0, "imported", beaten=beaten)
    yield from votes
    for group in resolutions_by_batch(record):
        yield from among(values_of(group), str(group[0].get("scheme")), "resolved", "")


def _pairs(record: ConversationRecord, verdict: _Verdict, omitted: Omissions) -> Iterator[Object]:
    turn = record["turns"][verdict.turn]
    replies: list[Any] = [turn, *turn["alternatives"]]
    if verdict.best == "tie":
        omitted["Ties, which give no pair"] += 1
        return
    if type(verdict.best) is not int or not 0 <= verdict.best < len(replies):
        omitted["Preferences left out, as they name no reply of their turn"] += 1
        return
    chosen = replies[verdict.best]
    metas = [other["meta"] for other in turn["alternatives"]]
    # A probe's replies were not among those that the rater chose from.
    metas = metas[: count_unprobed(metas)]
    candidates = {0, *reply_numbers(turn["role"], metas)}
    for number in verdict.beaten or [n for n in range(len(metas) + 1) if n != verdict.best]:
        rejected = replies[number]
        if not {number, verdict.best} <= candidates:
            omitted["Pairs left out, as one side is an edited prompt or otherwise no reply"] += 1
            continue
        sides = [_own_turns(record["turns"], verdict, each) for each in (verdict.best, number)]
        start = verdict.turn + 1 - max(map(len, sides))
        prompt = as_messages(record["turns"][:start])[0]
        won, lost = (
            [
                {"role": each["role"], "content": each["text"]}
                for each in [*record["turns"][start : verdict.turn + 1 - len(side)], *side]
            ]
            for side in sides
        )
        if not prompt:
            omitted["Pairs left out, as nothing comes before the replies"] += 1
            continue
        if won == lost:
            omitted["Pairs left out, as both replies are the same"] += 1
            continue
        # Every column is always there and of one type, as loaders of tables want.
        yield {
            "prompt": prompt,
            "chosen": won,
            "rejected": lost,
            "conversation_id": record["id"],
            "turn": verdict.turn,
            "chosen_model": str(chosen["meta"].get("model") or ""),
            "rejected_model": str(rejected["meta"].get("model") or ""),
            "source": verdict.source,
            "annotator": verdict.annotator,
            "question": verdict.question,
            "reason": verdict.reason,
            "scheme": verdict.scheme,
            "chosen_number": verdict.best,
            "rejected_number": number,
        }


def _own_turns(turns: list[TurnRecord], verdict: _Verdict, number: int) -> list[Any]:
    """The reply. A file's judge saw whole conversations, so there it starts where its side first differs."""
    turn = turns[verdict.turn]
    reply: Any = turn["alternatives"][number - 1] if number else turn
    side = reply["meta"].get("side") if number and verdict.source in _FROM_FILES else None
    own: list[Any] = []
    for earlier in turns[: verdict.turn] if side else ():
        text = next((a["text"] for a in earlier["alternatives"] if a["meta"].get("side") == side), None)
        if own or text is not None:
            own.append({**earlier, "text": earlier["text"] if text is None else text})
    return [*own, {**turn, "text": reply["text"]}]


WRITER = Writer(
    "Preference pairs",
    "jsonl",
    "application/x-ndjson",
    write,
    cannot_hold="Ties, any label that is not a choice between replies, the turns after that choice, "
    "metadata and personas.",
    labels=("raw", "resolved", "both"),
)
