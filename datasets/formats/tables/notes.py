"""What the report says about how a table's columns were read."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from datasets.formats.column_names import NAME_MODELS, NAMES, title_key
from datasets.formats.files.csv_reader import column_letter
from datasets.formats.model_columns import MODEL_NAME, holds_replies, is_reply, may_name_model
from datasets.formats.records import Doubt, Note
from datasets.formats.result_checks import SENTENCE
from datasets.formats.system_replies import SYSTEM_REPLIES
from datasets.formats.tables.files import Table
from datasets.formats.tables.guesses import most
from datasets.formats.tables.plan import TablePlan, reply_is_left
from datasets.formats.tables.survey import Survey


def column_notes(table: Table, plan: TablePlan, survey: Survey, options: Mapping[str, Any]) -> Iterator[Note]:
    if survey.divider is not None and "conversation" not in (options.get("columns") or ()):
        message = (
            f"The same conversation id comes under several values of {_name(table, survey.divider)}, so"
            " different chats may have been joined. If that column says whose chat it is, choose it as the"
            " person column. Otherwise choose the conversation's column, or both as parts of its id."
        )
        yield Doubt(1, "kept", message, stops=True)
    if survey.system_replies:
        yield Note(1, "kept", SYSTEM_REPLIES)
    if survey.has_constant_speaker:
        message = "One speaker is in every chat while the others change, and was taken as the assistant."
        yield Doubt(1, "kept", f"{message} If that is wrong, choose the speakers' roles.")
    if reply_is_left(table, plan.places):
        user, assistant = (_name(table, plan.places[part]) for part in ("prompt", "reply"))
        if plan.reply_first:
            message = f"In each row, the assistant ({assistant}) was taken to speak before the user ({user})."
            yield Note(1, "kept", f"{message} If that is wrong, put the user's column first.")
        else:
            message = f"In each row, the user ({user}) was taken to speak before the assistant ({assistant})."
            yield Note(1, "kept", f"{message} If that is wrong, give each turn a row of its own.")
    if plan.id_places:
        columns = " + ".join(map(column_letter, plan.id_places))
        yield Note(1, "kept", f"A conversation's id is made of columns {columns}.")
    if survey.raters:
        column = column_letter(survey.raters.at)
        message = f"Rows that repeat a chat for each rater in column {column} were joined, with their labels."
        yield Note(1, "kept", message)
    elif survey.interleaved:
        yield Note(1, "kept", "Some rows with the same conversation id are apart. They were joined.")
    if survey.people_divide and plan.person_at is not None:
        column = column_letter(plan.person_at)
        yield Note(1, "kept", f"Rows of different people, by column {column}, are different conversations.")
    if plan.later:
        names = ", ".join(_name(table, place) for pair in plan.later for place in pair)
        yield Note(1, "kept", f"Further prompts and replies were read as turns: {names}.")


def other_models(
    table: Table, plan: TablePlan, unused: list[int], options: Mapping[str, Any]
) -> Iterator[Note]:
    """Where one column has a model's name, those beside it may have the names of less known ones."""
    reply_at = plan.places.get("reply")
    if reply_at is None or "reply" in (options.get("columns") or ()):
        return
    reply = table.columns[reply_at]
    is_model = MODEL_NAME.search(reply)
    if not is_model and title_key(reply) in NAMES["reply"]:
        return
    for place in unused:
        title = table.columns[place]
        values = [cells[place] for cells in table.sample if place < len(cells) and cells[place]]
        if place == plan.person_at or not (is_model or MODEL_NAME.search(title)):
            continue
        message = f"Another model's replies may be in {_name(table, place)}, which is kept only as metadata."
        if holds_replies(title, values):
            yield Doubt(1, "kept", f"{message} {NAME_MODELS} Otherwise choose the reply column.", stops=True)
        elif may_name_model(title) and most(values, is_reply) and len(set(values)) * 2 > len(values):
            yield Note(1, "kept", f"{message} {NAME_MODELS}")


def unused_text(table: Table, unused: list[int]) -> Iterator[Note]:
    names = []
    for place in unused:
        values = [cells[place] for cells in table.sample if place < len(cells) and cells[place]]
        if sum(bool(SENTENCE.search(value[:300])) for value in values) > 0.3 * len(values):
            names.append(_name(table, place))
    if names:
        yield Doubt(1, "kept", f"Sentences kept only as metadata, and not as turns: {', '.join(names)}.")


def _name(table: Table, place: int) -> str:
    """A spreadsheet's header may be a row of chat, which the report must not quote."""
    name = table.columns[place]
    is_key = table.kind in ("json", "parquet") and re.fullmatch(r"[A-Za-z_]{1,40}\d?", name)
    return f"“{name}”" if is_key else f"column {column_letter(place)}"
