"""The rows of preference data, from JSON, Parquet, CSV or a workbook, and the part that each column plays."""

import ast
import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from datasets.formats.column_names import NAMES
from datasets.formats.files.csv_reader import column_key
from datasets.formats.files.source import Source
from datasets.formats.files.workbooks import is_workbook
from datasets.formats.model_columns import (
    _ABOUT_A_MODEL,
    _ABOUT_A_PROMPT,
    _ABOUT_A_REPLY,
    MODEL_NAME,
    is_reply,
)
from datasets.formats.records import BadRecord, Candidate, Note, UnreadableFile
from datasets.formats.structured import Object, records, sample
from datasets.formats.tables.files import Table, open_table
from datasets.formats.tables.sheets import only_sheet, unread_sheet

_REPLY = "response|reply|answer|completion|output|generation|candidate|conversation"
_NAMES = {
    "prompt": "prompt userprompt question instruction query input usermessage userinput prompttext messages"
    " context conversation conversations history",
    "history": "history context conversationhistory chathistory",
    "input": "input",
    "system": "system systemprompt systemmessage",
    "chosen": "chosen chosenresponse responsechosen chosenanswer chosentext textchosen chosenmessages"
    " accepted preferred preferredresponse responsej",
    "rejected": "rejected rejectedresponse responserejected rejectedanswer rejectedtext textrejected"
    " rejectedmessages reject dispreferred responsek",
    "list": "responses completions candidates answers generations outputs replies",
    "reply": "response modelresponse reply answer completion output modeloutput generation text content",
    "model": "model modelname modelid generator llm",
    "flag": "ifchosen ischosen chosen selected isbest preferred",
    "winner": "winner preference preferred vote choice chosen betterresponseid better best verdict label"
    " overallpreference bestmodel preferredmodel winningmodel",
    "judge": "judge judgeid judgehash annotator annotatorid rater raterid worker workerid labeler voter"
    " evaluator judgemodel",
    "reason": "reason rationale justification explanation",
    "id": "id pairid conversationid",
    "session": "conversationid sessionid chatid threadid dialogueid participant participantid userid",
    "turn": "turn",
}
_SIDE = re.compile(rf"(?:model)?(?:{_REPLY}|humanref)([a-h]|\d)|(?:model)?([a-h]|\d)(?:{_REPLY})")
_NUMBERED_PROMPT = re.compile(r"(?:prompt|question|instruction|query|input|user|usermessage)(?:[a-h]|\d)")
_REPLY_WORD = re.compile(rf"(?i)^(?:{_REPLY})[\W_]+|[\W_]+(?:{_REPLY})$")
_OWN_MODEL = re.compile(
    r"(?i)(?<![a-z])(?:model|fine.?tun[a-z]+|tuned|baseline|ours|sft|dpo|rlhf|lora|checkpoint|\d+b)(?![a-z])"
)


@dataclass(frozen=True)
class Columns:
    # A title, by the part that it plays.
    named: dict[str, str]
    # The titles of replies that stand side by side, each under its letter, its number or its model's name.
    sides: dict[str, str]
    titles: dict[str, str]

    def get(self, row: Object, part: str) -> Any:
        return row.get(self.named[part]) if part in self.named else None

    def has(self, *parts: str) -> bool:
        return all(part in self.named for part in parts)

    def model_title(self, side: str) -> str | None:
        keys = (f"model{side}", f"{side}model", f"model{side}name", f"modelname{side}", f"generator{side}")
        return next((self.titles[key] for key in keys if key in self.titles), None)


def columns_of(row: Object) -> Columns:
    return _columns(tuple(row))


@lru_cache(maxsize=64)
def _columns(given: tuple[str, ...]) -> Columns:
    titles = {column_key(title): title for title in given}
    named = {}
    for part, names in _NAMES.items():
        if title := next((titles[name] for name in names.split() if name in titles), None):
            named[part] = title
    for part in ("history", "input"):
        if named.get(part) == named.get("prompt"):
            named.pop(part, None)
    return Columns(named, _sides(titles, named), titles)


def _model_columns(titles: dict[str, str], named: dict[str, str]) -> dict[str, str]:
    """By name: well-known models, and titles such as our_finetune."""
    names = {_REPLY_WORD.sub("", title.strip()): title for title in titles.values() if len(title) < 60}
    names = {name: title for name, title in names.items() if not _ABOUT_A_REPLY.search(name)}
    known = {name: title for name, title in names.items() if MODEL_NAME.search(name)}
    if "list" in named or ("reply" in named and not known):
        return known
    return {
        name: title
        for name, title in names.items()
        if name in known
        or (_OWN_MODEL.search(name) and not _ABOUT_A_MODEL.search(name) and title not in named.values())
    }


def may_be_reply(title: str, value: Any) -> bool:
    """Under a title that names no model. Short notes on a reply, and a prompt's category, are none."""
    if not is_reply(value) or not isinstance(value, str):
        return False
    is_about = _ABOUT_A_REPLY.search(title) or _ABOUT_A_PROMPT.search(title)
    return not is_about or len(value.split()) > 3


def _sides(titles: dict[str, str], named: dict[str, str]) -> dict[str, str]:
    found = [(match, title) for key, title in titles.items() if (match := _SIDE.fullmatch(key))]
    # Whole conversations say more than last replies, where a file has both.
    found.sort(key=lambda item: (item[0][1] or item[0][2], "conversation" in item[0][0]))
    sides = {match[1] or match[2]: title for match, title in found}
    if len(sides) < 2:
        sides = _model_columns(titles, named)
    others = {key for key, title in titles.items() if title not in sides.values()}
    # Beside a log's one reply, answer_1 and answer_2 are a survey's. `answer` may be a benchmark's right one.
    has_own_reply = others.intersection(NAMES["reply"]) - {"answer", "chosen", "a"}
    # With prompt_2 beside it, response_2 is the next turn.
    is_wide = any(map(_NUMBERED_PROMPT.fullmatch, titles))
    return {} if len(sides) < 2 or has_own_reply or is_wide else sides


def first_rows(source: Source) -> list[Object]:
    if table := _table(source):
        return [_cells(table, cells) for cells in table.sample[:50]]
    return sample(source)


def rows(source: Source) -> Iterator[Candidate | Note]:
    if not (table := _table(source)):
        yield from records(source)
        return
    if table.kind == "csv":
        yield from source.encoding_notes()
    if len(table.sheets) < 2:
        yield from _table_rows(table)
    elif source.options.get("sheet"):
        yield only_sheet(table)
        yield from _table_rows(table)
    else:
        yield from _sheets_rows(table)


def _sheets_rows(first: Table) -> Iterator[Candidate | Note]:
    assert first.open_sheet
    for name in first.sheets:
        table = first if name == first.sheet else _headed(first.open_sheet(name))
        is_hidden = table is not first and name in first.hidden_sheets
        if is_hidden or {*map(column_key, table.columns)} != {*map(column_key, first.columns)}:
            cause = "it is hidden" if is_hidden else "its columns differ from those of the chats"
            yield unread_sheet(table, cause)
            continue
        for item in _table_rows(table):
            if isinstance(item, Note):
                yield replace(item, message=f"Sheet {table.sheet_number}: {item.message}")
            else:
                yield replace(item, data={"sheet": name} | item.data)


def _table_rows(table: Table) -> Iterator[Candidate | Note]:
    titles = [title.strip() for title in table.titles or ()]
    for row in table.rows():
        if isinstance(row, Note):
            yield row
        elif row.above_header or not "".join(row.cells).strip() or [*map(str.strip, row.cells)] == titles:
            continue
        elif "".join(row.cells[len(table.columns) :]).strip():
            yield Note(row.number, "skipped", "The row has more cells than the header.")
        else:
            yield Candidate(row.number, row.number, _cells(table, row.cells))


def _table(source: Source) -> Table | None:
    if is_workbook(source):
        # The table reader explains a damaged file.
        with suppress(UnreadableFile):
            if sheet := open_table(source, source.options.get("sheet")):
                return _headed(sheet)
        return None
    if source.binary_kind or source.head.lstrip().startswith(("{", "[")):
        return None
    table = open_table(source)
    if not table or table.kind != "csv" or not table.sample:
        return None
    return _headed(table)


def _headed(table: Table) -> Table:
    if table.titles is None and table.sample:
        # A header passes for data where its words recur below, as model_a does in the votes.
        table.titles = table.columns = table.sample.pop(0)
    return table


def _cells(table: Table, cells: list[str]) -> Object:
    return dict(zip(table.columns, [*map(str.strip, cells), *[""] * len(table.columns)], strict=False))


def unpacked(value: Any, *, of_texts: bool = False) -> Any:
    """The messages that a cell holds as JSON or Python. A reply may itself be JSON, and then stays text."""
    if not isinstance(value, str) or not value.startswith(("[", "{")):
        return value
    parsed = _parsed(value)
    items = parsed if isinstance(parsed, list) else [parsed]
    if items and all(map(is_message, items)):
        return parsed
    if of_texts and isinstance(parsed, list):
        return parsed
    if parsed is None and re.match(r"""\[\s*\{\s*["'](role|content|from)["']""", value):
        raise BadRecord("A cell's list of messages is not valid JSON, or is cut short")
    return value


def _parsed(cell: str) -> Any:
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        try:
            return json.loads(cell, strict=False)
        except ValueError:
            # pandas writes an array with line breaks in place of commas.
            return ast.literal_eval(re.sub(r"}\n\s*{", "}, {", cell))
    return None


def with_plain_prompt(row: Object) -> Object:
    """WebGPT's question is an object. Its other fields become columns, such as question_id."""
    title = columns_of(row).named.get("prompt", "")
    prompt = row.get(title)
    if title == "question" and isinstance(prompt, str) and prompt.startswith("{") and "full_text" in prompt:
        prompt = _parsed(prompt)
    if not isinstance(prompt, dict) or is_message(prompt):
        return row
    if not (key := next((key for key in ("full_text", "text") if key in prompt), None)):
        return row
    others = {f"{title}_{name}": value for name, value in prompt.items() if name != key}
    return {**others, **row, title: prompt[key]}


def is_message(item: Any) -> bool:
    return isinstance(item, dict) and ("role" in item or {"from", "value"} <= item.keys())


def is_texts(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, str | None) for item in value)


def is_true(value: Any) -> bool:
    return str(value).lower() in ("1", "1.0", "true", "yes")


def listed(value: Any) -> list[Any]:
    with suppress(BadRecord):
        if isinstance(items := unpacked(value, of_texts=True), list):
            return items
    return []


def is_one_reply(row: Object) -> bool:
    """Rows of a session are one chat's exchanges, whichever models answered."""
    columns = columns_of(row)
    return (
        columns.has("prompt", "reply")
        and all(isinstance(columns.get(row, part), str | None) for part in ("prompt", "reply"))
        and not any(map(columns.has, ("session", "turn", "rejected")))
        and "role" not in columns.titles
    )


def prompt_key(row: Object) -> str:
    parts = (columns_of(row).get(row, part) for part in ("system", "history", "prompt", "input"))
    return digest([part.strip() if isinstance(part, str) else part or "" for part in parts])


def digest(value: Any) -> str:
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=12).hexdigest()
