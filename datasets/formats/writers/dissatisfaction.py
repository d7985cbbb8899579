"""Kim et al.'s nested JSON: people with their questionnaires, and under each their chats."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from tempfile import TemporaryFile
from typing import IO, Any, BinaryIO

import orjson

from datasets.formats.corpora.dissatisfaction import CHAT, PERSON
from datasets.formats.records import ConversationRecord
from datasets.formats.writer import DEFAULTS, WriteOptions, Writer
from datasets.formats.writers.chat_labels import (
    Object,
    Omissions,
    Values,
    json_line,
    resolutions_by_batch,
    values_of,
)
from datasets.formats.writers.dissatisfaction_chats import ON_REPLIES, chat_of, in_order_given, questionnaire

_SECTIONS = {
    ("user_info", "LLM_knowledge"): ("knowledge_level", "knowledge_level_reason"),
    ("chatgpt_general_experiences", "chatgpt_usage_language"): (
        "usage_language",
        "writing_level",
        "reading_level",
    ),
    ("chatgpt_general_experiences",): (
        "chatgpt_usage_purpose",
        "chatgpt_usage_period",
        "chatgpt_usage_frequency",
    ),
    ("chatgpt_general_experiences", "chatgpt_overall_satisfaction"): (
        "satisfaction_level",
        "satisfaction_level_reason",
    ),
}
_SECTION_OF = {question: path for path, questions in _SECTIONS.items() for question in questions}
_HELD = {*ON_REPLIES, *(key + ending for key in (*PERSON, *CHAT) for ending in ("", "_text"))}
# Other schemes ask for a `reason` or an `overall` too.
_TELLING = _HELD - {"reason", "overall"}
_OWN_NUMBER = re.compile(r"-chat_data_([1-9][0-9]{0,8})$")


@dataclass
class _Report:
    """What one person said about one conversation."""

    source: str
    values: Values = field(default_factory=dict)
    left_over: Object = field(default_factory=dict)


def write(
    records: Iterable[ConversationRecord], file: BinaryIO, options: WriteOptions = DEFAULTS
) -> list[str]:
    """A person's chats can lie anywhere among the records, so they wait on disk until all are known."""
    omitted = Omissions()
    # Each chat's place in the spool, and the number that it was imported under.
    people: dict[str, list[tuple[int, int | None]]] = {}
    with TemporaryFile(dir=options.scratch) as spool:
        for record in records:
            reports = _reports(record, omitted) if options.raw else _resolved(record, omitted)
            omitted["Conversations left out, as they have no dissatisfaction labels"] += not reports
            number = _OWN_NUMBER.search(record["id"])
            for person, report in reports:
                chat = chat_of(record, report.values, report.left_over)
                if report.source != "self_report":
                    chat["label_source"] = report.source
                if options.splits:
                    chat["split"] = record["split"]
                people.setdefault(person, []).append((spool.tell(), int(number[1]) if number else None))
                about = [_about(record, person, report), record["meta"].get("created_at")]
                spool.write(json_line(about) + b"\n" + json_line(chat) + b"\n")
        file.write(b"{")
        for index, (person, chats) in enumerate(people.items()):
            file.write((b",\n" if index else b"\n") + json_line(person) + b":")
            file.writelines(_person(spool, chats))
        file.write(b"\n}\n")
    return omitted.notes()


def _held(answers: Iterable[Any], omitted: Omissions) -> Values:
    given = values_of(answers)
    is_ours = any(question in _TELLING for _turn, question in given)
    held = {place: value for place, value in given.items() if is_ours and place[1] in _HELD}
    omitted["Labels left out, as the format has no such question"] += len(given) - len(held)
    return held


def _reports(record: ConversationRecord, omitted: Omissions) -> list[tuple[str, _Report]]:
    reports: list[tuple[str, _Report]] = []
    for item in record["annotations"]:
        values = _held(item["answers"], omitted)
        if not values and item["scheme"] != "self-report":
            continue
        # The windows of a long chat join up. The same turns rated again, in another batch, do not.
        on_turns = {place for place in values if place[0] is not None}
        earlier = (r for who, r in reports if who == item["annotator"] and on_turns.isdisjoint(r.values))
        if (report := next(earlier, None)) is None:
            report = _Report("self_report" if item["scheme"] == "self-report" else item["source"])
            reports.append((item["annotator"], report))
        report.values |= values
        report.left_over |= item.get("meta", {})
    return reports


def _resolved(record: ConversationRecord, omitted: Omissions) -> list[tuple[str, _Report]]:
    person = str(record.get("contributor", {}).get("id") or record["id"])
    groups = (_held(group, omitted) for group in resolutions_by_batch(record))
    return [(person, _Report("resolved", values)) for values in groups if values]


def _about(record: ConversationRecord, person: str, report: _Report) -> Object:
    """Somebody who rated another person's chat does not get that person's questionnaire."""
    contributor = record.get("contributor", {})
    own = [item["annotator"] for item in record["annotations"] if item["source"] == "self_report"]
    if contributor.get("id") != person and own != [person] and report.source != "resolved":
        return questionnaire(report.values, PERSON)
    as_given = {answer["question"]: answer.get("value") for answer in contributor.get("answers") or ()}
    return questionnaire(report.values, PERSON) | in_order_given(as_given)


def _person(spool: IO[bytes], chats: list[tuple[int, int | None]]) -> Iterator[bytes]:
    answers: Object = {}
    created = None
    for offset, _number in chats:
        spool.seek(offset)
        about, when = orjson.loads(spool.readline())
        answers, created = answers | about, created or when
    head: Object = {"user_info": {}, "chatgpt_general_experiences": {}}
    for question in [*(key for key in PERSON if key in answers), *sorted(answers.keys() - PERSON.keys())]:
        section = head
        for name in _SECTION_OF.get(question.removesuffix("_text"), ("user_info",)):
            section = section.setdefault(name, {})
        section[question] = answers[question]
    if created:
        with suppress(TypeError, ValueError):
            if (moment := datetime.fromisoformat(created)).tzinfo is None:
                created = moment.strftime("%m/%d/%Y, %H:%M:%S")
        head["created_at"] = created
    yield json_line(head)[:-1]
    keeps_numbers = len({number for _offset, number in chats} - {None}) == len(chats)
    for position, (offset, number) in enumerate(chats, 1):
        spool.seek(offset)
        spool.readline()
        yield b',\n "chat_data_%d":%s' % ((keeps_numbers and number) or position, spool.readline().rstrip())
    yield b"}"


WRITER = Writer(
    "Kim et al.'s dissatisfaction JSON",
    "json",
    "application/json",
    write,
    cannot_hold="Any question outside the dissatisfaction and self-report schemes, conversations with no "
    "such labels, personas and alternatives. A reply that was fine looks the same as one that nobody rated.",
    labels=("raw", "resolved"),
)
