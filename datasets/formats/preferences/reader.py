"""Preference data: replies to one prompt become a turn and its alternatives, and votes become labels."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from datasets.formats.column_names import NAME_MODELS
from datasets.formats.files.csv_reader import column_letter
from datasets.formats.files.source import Source
from datasets.formats.first_part import first_part
from datasets.formats.message_groups import gather
from datasets.formats.model_columns import MODEL_NAME, holds_replies, is_reply
from datasets.formats.preferences import own_export
from datasets.formats.preferences.candidates import from_history, from_utterances, history_title
from datasets.formats.preferences.comparisons import given_vote, joined, of_models, read_row, side_key
from datasets.formats.preferences.files import models_files, rows_of_all
from datasets.formats.preferences.rows import (
    columns_of,
    digest,
    first_rows,
    is_message,
    is_one_reply,
    is_texts,
    listed,
    prompt_key,
    rows,
)
from datasets.formats.records import Candidate, Doubt, Note
from datasets.formats.structured import Object, as_key, as_object, convert_each
from datasets.formats.tables.files import without_progress

# How far to look for a prompt's second model, as a file may give all of one model's replies first.
_LOOK_AHEAD = 20_000


def recognises(source: Source) -> bool:
    if source.options.get("columns"):
        return False
    found = first_rows(source)
    if any(map(_layout, found)):
        return True
    return any(map(is_one_reply, found)) and (bool(models_files(source)) or _prompts_repeat(source, found))


def read(source: Source) -> Iterator[Candidate | Note]:
    files = models_files(source) or [source]
    if files[0] is not source:
        yield Note(0, "kept", "The file's replies were joined, by their prompts, with the other models'.")
        return
    first = first_rows(source)
    yield from _other_models(first)
    convert = partial(_conversations, numbers_name_sides=_numbers_name_sides(first))
    keyed = convert_each(first_part(rows_of_all(files), source), _with_key)
    groups = gather(keyed, lambda data: (data["key"], None, data["key"]))
    # A group is known by its first line alone.
    placed = (replace(item, position=item.line) if isinstance(item, Candidate) else item for item in groups)
    position = 0
    for item in convert_each(placed, convert):
        position += isinstance(item, Candidate)
        yield replace(item, position=position) if isinstance(item, Candidate) else item


def _other_models(first: list[Object]) -> Iterator[Doubt]:
    """Beside columns with well-known models' names, asks about those that may have less known ones."""
    if not first or _layout(first[0]) != "sides":
        return
    columns = columns_of(first[0])
    if all(len(name) == 1 for name in columns.sides):
        return
    for number, title in enumerate(first[0]):
        is_used = title in columns.named.values() or any(name in title for name in columns.sides)
        if not is_used and holds_replies(title, [row.get(title) for row in first]):
            message = (
                f"Another model's replies may be in column {column_letter(number)}, which is kept only"
                f" as metadata. {NAME_MODELS}"
            )
            yield Doubt(1, "kept", message, stops=True)


def _layout(row: Object) -> str | None:
    """None for a row that is no comparison by itself."""
    columns = columns_of(row)
    if own_export.is_exported(row):
        return "export"
    if columns.has("chosen", "rejected"):
        chosen = columns.get(row, "chosen")
        is_sharegpt = isinstance(row.get("conversations"), list) and (
            isinstance(chosen, str) or "from" in as_object(chosen)
        )
        is_flag = columns.has("reply") and str(chosen).lower() in ("yes", "no")
        return "pair" if is_reply(chosen) and not is_sharegpt and not is_flag else None
    if _has_sides(row):
        return "sides"
    if history_title(row) or {"conversationhistory", "openingprompt"} <= columns.titles.keys():
        return "history"
    if columns.has("prompt", "list") and not is_texts(listed(columns.get(row, "prompt"))):
        items = listed(columns.get(row, "list"))
        if len(items) > 1 and all(isinstance(i, str) or columns_of(as_object(i)).has("reply") for i in items):
            return "list"
    if columns.has("prompt", "reply", "flag", "session", "turn"):
        return "utterance"
    # TRL's prompt and completion as messages, with or without KTO's label.
    if columns.named.get("prompt") == "prompt" and not any(map(columns.has, ("session", "turn"))):
        prompt, reply = listed(row["prompt"]), columns.get(row, "reply")
        is_said = isinstance(reply, str) or (listed(reply) and all(map(is_message, listed(reply))))
        if prompt and all(map(is_message, prompt)) and is_said:
            return "completion"
    return None


def _has_sides(row: Object) -> bool:
    columns = columns_of(row)
    names = [name for name, title in columns.sides.items() if is_reply(row[title])]
    known = [name for name in names if len(name) == 1 or MODEL_NAME.search(name)]
    # Under titles such as base_model, only several words pass for a reply.
    own = [name for name in names if name not in known and " " in str(row[columns.sides[name]])]
    is_plain = isinstance(prompt := columns.get(row, "prompt"), str) and not listed(prompt)
    return (len(known) > 1 or (is_plain and len(known + own) > 1)) and (
        columns.has("prompt") or "conversation" in "".join(columns.sides.values()).lower()
    )


def _prompts_repeat(source: Source, first: list[Object]) -> bool:
    """Whether most rows have a prompt that another model answered too. In a log, only a few do."""
    if not any(columns_of(row).has("model") for row in first):
        return False
    models: dict[str, list[str | None]] = defaultdict(list)
    with without_progress(source):
        for item in islice(rows(source), _LOOK_AHEAD):
            if isinstance(item, Candidate) and is_one_reply(row := as_object(item.data)):
                models[prompt_key(row)].append(as_key(columns_of(row).get(row, "model")))
    compared = sum(len(names) for names in models.values() if len(set(names)) > 1)
    return compared * 2 > sum(map(len, models.values()))


def _numbers_name_sides(first: list[Object]) -> bool:
    """Not where a 0 stands beside response_1 and response_2: then 1 may mean either."""
    votes = ((given_vote(row)[0], columns_of(row).sides) for row in first)
    return all(vote in sides for vote, sides in votes if vote.lstrip("-").isdecimal())


def _with_key(row: Object) -> Iterator[Object]:
    """Rows with one key are one conversation. A bad row fails here, where it takes no other along."""
    match layout := _layout(row):
        case "export":
            list(own_export.conversations([row]))
            key = digest([layout, row["conversation_id"]])
        case "utterance":
            key = digest([layout, as_key(columns_of(row).get(row, "session"))])
        case "history":
            key = digest(row)
        case _:
            sides = read_row(row).sides
            key = digest(sorted(map(side_key, sides))) if len(sides) > 1 else prompt_key(row)
    yield {"key": key, "row": row}


def _conversations(group: Object, *, numbers_name_sides: bool) -> Iterator[Object | str]:
    found = [message["row"] for message in group["messages"]]
    match _layout(found[0]):
        case "export":
            yield from own_export.conversations(found)
        case "history":
            yield from map(from_history, found)
        case "utterance":
            yield from_utterances(found)
        case _:
            said = [read_row(row, numbers_name_sides=numbers_name_sides) for row in found]
            yield from (note for row in said for note in row.notes)
            yield joined([of_models(said)] if len(said[0].sides) == 1 else said)
