"""The ChatGPT Role-play Dataset's CSV: a turn a row, with room for one label."""

from collections.abc import Iterable
from typing import Any, BinaryIO

from datasets.formats.files.csv_writer import Rows, csv_lines
from datasets.formats.records import ConversationRecord
from datasets.formats.writer import DEFAULTS, WriteOptions, Writer
from datasets.formats.writers.chat_labels import Omissions, Values, values_of

# The published files have these trailing spaces, and so scripts written for them do too.
_HEADER = ("User ID", "Conversation", "User Motive ", "Bot Naturalness ")
_PREFIX = {"user": "H: ", "assistant": "Bot: "}
_QUESTION = {"user": "motive", "assistant": "naturalness"}


def write(
    records: Iterable[ConversationRecord], file: BinaryIO, options: WriteOptions = DEFAULTS
) -> list[str]:
    omitted = Omissions()
    file.writelines(csv_lines(_rows(records, options, omitted)))
    return omitted.notes()


def _rows(records: Iterable[ConversationRecord], options: WriteOptions, omitted: Omissions) -> Rows:
    yield [*_HEADER, "Split"] if options.splits else _HEADER
    last_id = None
    for record in records:
        turns = [(index, turn) for index, turn in enumerate(record["turns"]) if turn["role"] in _PREFIX]
        omitted["System and tool turns left out"] += len(record["turns"]) - len(turns)
        places = {(index, _QUESTION[turn["role"]]) for index, turn in turns}
        split = [record["split"]] if options.splits else []
        for id, labels in _copies(record, places, options, omitted):
            # A conversation runs until a different id.
            last_id = id = f"{id} (2)" if id == last_id else id
            for index, turn in turns:
                cells = [labels.get((index, question)) for question in _QUESTION.values()]
                yield [id, _PREFIX[turn["role"]] + turn["text"], *cells, *split]
                id = ""


def _copies(
    record: ConversationRecord, places: set[tuple[int, str]], options: WriteOptions, omitted: Omissions
) -> list[tuple[str, Values]]:
    """The id and the labels of each copy of the conversation that is to be written."""

    def held(answers: Iterable[Any]) -> Values:
        given = values_of(answers)
        kept: Values = {place: value for place, value in given.items() if place in places}
        omitted["Labels left out, as they are neither a motive nor a naturalness"] += len(given) - len(kept)
        return kept

    raw: dict[str, Values] = {}
    for annotation in record["annotations"]:
        if annotation["source"] == "model" and "run" in annotation.get("meta", {}):
            omitted["Annotations by a model left out, as the format cannot mark them"] += 1
        elif values := held(annotation["answers"]):
            name = annotation["annotator"]
            # The windows of a long chat join up. The same turns rated again, in another batch, do not.
            while raw.get(name, {}).keys() & values.keys():
                name += "+"
            raw.setdefault(name, {}).update(values)
    if options.labels == "raw" and len(raw) > 1:
        omitted["Conversations written once for each annotator"] += 1
        return [(f"{record['id']} ({name})", values) for name, values in raw.items()]
    resolved = [held([resolution]) for resolution in record.get("resolutions", ())]
    labels: Values = {}
    for place, values_given in (_by_place(raw.values()) | _by_place(resolved)).items():
        if all(value == values_given[0] for value in values_given):
            labels[place] = values_given[0]
        else:
            omitted["Cells left empty, as their labels disagree"] += 1
    return [(record["id"], labels)]


def _by_place(sets: Iterable[Values]) -> dict[tuple[int | None, str], list[Any]]:
    found: dict[tuple[int | None, str], list[Any]] = {}
    for values in sets:
        for place, value in values.items():
            found.setdefault(place, []).append(value)
    return found


WRITER = Writer(
    "ChatGPT Role-play Dataset CSV",
    "csv",
    "text/csv; charset=utf-8",
    write,
    cannot_hold="Any question but motive and naturalness, system and tool turns, metadata, personas and "
    "alternatives. A cell has room for one label: the resolved one, or else the one that all gave. "
    "Raw answers alone repeat a conversation for each annotator.",
)
