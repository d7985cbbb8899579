"""Which fields leave in a release. This is the one place that decides.

A released record is built up from the parts named here, never copied and trimmed, so a key that a record
gains later stays behind. Every other value has a field name, and leaves only if a lead chose that name.
"""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cache, cached_property
from typing import Any

from django.utils.translation import gettext_lazy as _

from annotation.models.answers import AnnotationSource
from annotation.releases.ids import FreshIds
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question
from annotation.schemes.engine.builtin import builtin_schemes
from datasets.formats.account_exports.base import FORMATS, is_memory_tool, was_account_export
from datasets.formats.alternatives import probe_of
from datasets.formats.records import PERSONA_KEYS, ROLES
from datasets.models import Dataset

Json = dict[str, Any]
LEFT_OUT: Any = object()
# Takes a field's name, its value and the fresh id of whom it tells about. Gives what leaves, or LEFT_OUT.
Choose = Callable[[str, Any, str], Any]

IDS = {
    "id": _("Conversations' source ids, in place of fresh ones"),
    "contributor.id": _("Contributors' source ids, in place of fresh ones"),
    "annotations.annotator": _("Imported annotators' names, in place of fresh ids"),
    "turns.speaker": _("Speakers' names, in place of numbers"),
}
TEXTS = {
    "turns.edits": _("Prompts that were edited away, and other alternatives that are not replies"),
    "turns.memory": _("What the AI wrote to its memory about the person"),
    "turns.tools": _("Tool calls and results in account exports, which may quote uploaded files and mail"),
}
# By the start of their fields' names, which end in a key of the data.
GROUPS = {
    "person.": _("Answers about the person"),
    "contributor.": _("Other details of contributors"),
    "answers.": _("Dates, and what people wrote about their own chat"),
    "meta.": _("Metadata of conversations"),
    "turns.meta.": _("Metadata of turns"),
    "alternatives.meta.": _("Metadata of alternatives"),
    "annotations.meta.": _("Metadata of annotations"),
    "resolutions.": _("Other details of resolved labels"),
    "personas.": _("Other details of personas"),
    "masks.": _("How masks were made"),
}
_DETAILS_OF_PEOPLE = ("person.", "contributor.", "answers.", "meta.", "turns.meta.", "alternatives.meta.")

# What a worker is shown of a mask.
_MASK_KEYS = ("start", "end", "token", "kind", "entity")
_ANSWER_KEYS = ("turn", "question", "value")
_RESOLUTION_KEYS = (*_ANSWER_KEYS, "scheme", "method", "confidence")
_SELF_REPORT = "self-report"


def is_field(name: str) -> bool:
    return name in IDS or name in TEXTS or name.startswith(tuple(GROUPS))


def is_detail_of_people(name: str) -> bool:
    """Whether it can be coarsened."""
    return name not in IDS and name.startswith(_DETAILS_OF_PEOPLE)


def tells_people_apart(name: str) -> bool:
    return is_detail_of_people(name) or name in ("id", "contributor.id", "turns.speaker")


class AllowList:
    """For the records of one dataset."""

    def __init__(self, dataset: Dataset) -> None:
        self.ids = FreshIds(dataset)
        self.batch_names = list(dataset.batches.values_list("name", flat=True))
        self._dataset, self._project = dataset, dataset.project
        self.questions = cache(self._questions)
        self.field_of = cache(self._field_of)

    def apply(self, pk: int, record: Any, choose: Choose) -> Any:
        """What leaves of the record. `choose` is asked about each value that is opt-in."""
        return _Record(self, pk, record, choose).released()

    def is_from_an_account(self, pk: int, record: Json) -> bool:
        return was_account_export(record) or pk in self._from_accounts

    @cached_property
    def _from_accounts(self) -> set[int]:
        return set(
            self._dataset.conversations.filter(upload__format__in=FORMATS).values_list("pk", flat=True)
        )

    def _questions(self, scheme: str, key: str) -> list[Question]:
        """As each version of the scheme has it, since a resolved label names none."""
        rows = self._project.schemes.filter(key=scheme) if re.fullmatch(r"[\w-]+", scheme, re.ASCII) else ()
        versions = [*map(scheme_of, rows), builtin_schemes().get(scheme)]
        return [version.leaves[key] for version in versions if version and key in version.leaves]

    def _field_of(self, scheme: str, key: str, is_own_chat: bool, is_on_a_turn: bool) -> str | None:
        """The field that an answer belongs to, or None for a label, which always leaves."""
        questions = self.questions(scheme, key)
        if not questions and not is_on_a_turn:
            # Nothing says what an imported question is about, so the usual ones are known by name.
            questions = self.questions(_SELF_REPORT, key.lower())
            if is_own_chat and not questions:
                return f"person.{key}"
        if any(question.about == "person" for question in questions):
            return f"person.{key}"
        types = {part.type for question in questions for part in (question, *question.questions)}
        if "date" in types or (is_own_chat and not is_on_a_turn and "text" in types):
            return f"answers.{key}"
        return None


class _Record:
    def __init__(self, allowed: AllowList, pk: int, record: Json, choose: Choose) -> None:
        self._allowed, self._ids, self._record, self._choose = allowed, allowed.ids, record, choose
        self._pk, self._id = pk, self._ids.conversation(pk)
        self._contributor = record.get("contributor") or {}
        self._is_named = self._contributor.get("id") not in (None, "")
        self._person = self._ids.contributor(self._contributor["id"]) if self._is_named else self._id
        self._own_questions = {answer["question"] for answer in self._contributor.get("answers", ())}
        characters = (each.get("speaker") for each in record["personas"] if each.get("kind") == "character")
        self._plain_speakers = {None, "", *ROLES, *characters}
        self._speakers: dict[str, str] = {}
        self._emptied: set[int] = set()

    def released(self) -> Json:
        record = self._record
        # The turns come first: they number the speakers, and show whose labels have no text left.
        turns = [self._turn(index, turn) for index, turn in enumerate(record["turns"])]
        released = {
            "id": self._either("id", record["id"], self._id),
            "meta": self._chosen("meta.", record["meta"]),
            "personas": [self._persona(persona) for persona in record["personas"]],
            "turns": turns,
            "annotations": list(filter(None, map(self._annotation, record["annotations"]))),
        }
        optional = {
            "split": record.get("split"),
            "contributor": self._released_contributor(),
            "resolutions": list(filter(None, map(self._resolution, record.get("resolutions", ())))),
        }
        return released | {key: value for key, value in optional.items() if value}

    def _either(self, name: str, value: Any, otherwise: Any, person: str = "") -> Any:
        chosen = self._choose(name, value, person or self._person)
        return otherwise if chosen is LEFT_OUT else chosen

    def _chosen(self, prefix: str, values: Json, but: Collection[str] = ()) -> Json:
        pairs = (
            (key, self._choose(prefix + key, value, self._person))
            for key, value in values.items()
            if key not in but
        )
        return {key: value for key, value in pairs if value is not LEFT_OUT}

    def _with(self, keys: Collection[str], prefix: str, values: Json) -> Json:
        return {key: values[key] for key in keys if key in values} | self._chosen(prefix, values, but=keys)

    def _released_contributor(self) -> Json:
        given = self._contributor
        released = self._chosen("contributor.", given, but=("id", "answers"))
        if self._is_named:
            released["id"] = self._either("contributor.id", given["id"], self._person)
        if "answers" in given:
            released["answers"] = []
        for answer in given.get("answers", ()):
            value = self._choose(f"person.{answer['question']}", answer.get("value"), self._person)
            if value is not LEFT_OUT:
                released["answers"].append({"question": answer["question"], "value": value})
        return released

    def _speaker(self, name: str | None) -> str | None:
        """A character's name is part of the chat. Anyone else's is often an account's."""
        if name is None or name in self._plain_speakers:
            return name
        number = self._speakers.setdefault(name, f"speaker-{len(self._speakers) + 1}")
        return str(self._either("turns.speaker", name, number))

    def _persona(self, persona: Json) -> Json:
        released = self._with(PERSONA_KEYS, "personas.", persona)
        return released | {"speaker": self._speaker(persona["speaker"])} if "speaker" in persona else released

    def _text(self, version: Json) -> Json:
        released = {"text": version["text"]}
        if "masks" in version:
            released["masks"] = [self._with(_MASK_KEYS, "masks.", mask) for mask in version["masks"]]
        return released

    def _leaves(self, name: str, version: Json) -> bool:
        return self._choose(name, version["text"], self._person) is not LEFT_OUT

    def _tool_stays_behind(self, version: Json) -> bool:
        # An import leaves these out, but that of 0.1.0 did not.
        if is_memory_tool(version["meta"].get("tool")):
            return not self._leaves("turns.memory", version)
        # Whatever its name: any tool in a person's account may have read their files, and a call names them.
        is_theirs = self._allowed.is_from_an_account(self._pk, self._record)
        return is_theirs and not self._leaves("turns.tools", version)

    def _turn(self, index: int, turn: Json) -> Json:
        if turn["role"] == "tool" and self._tool_stays_behind(turn):
            # It keeps its place, since labels point at turns by number.
            self._emptied.add(index)
        return ({"text": ""} if index in self._emptied else self._text(turn)) | {
            "role": turn["role"],
            "speaker": self._speaker(turn["speaker"]),
            "alternatives": self._alternatives(index, turn) if turn["alternatives"] else [],
            "meta": self._chosen("turns.meta.", turn["meta"]),
        }

    def _alternatives(self, index: int, turn: Json) -> list[Json]:
        """Labels point at these by number too, so one that stays behind may leave an empty place."""
        kept = [self._alternative(turn["role"], other) for other in turn["alternatives"]]
        if not kept[-1] and not self._may_pick_an_alternative(index):
            while kept and not kept[-1]:
                kept.pop()
        return [other or {"text": "", "meta": {"left_out": True}} for other in kept]

    def _alternative(self, role: str, other: Json) -> Json | None:
        meta = other["meta"]
        if meta.get("role") in ROLES:
            role = meta["role"]
        if role != "assistant" and not self._leaves("turns.edits", other):
            return None
        if role == "tool" and self._tool_stays_behind(other):
            return None
        # These tell a reply from a prompt, and from a probe's reply, which was no candidate.
        shown: Json = {"role": role} if meta.get("role") == role else {}
        if probe := probe_of(meta):
            shown["probe"] = probe
        chosen = self._chosen("alternatives.meta.", meta, but=shown.keys() - {"probe"})
        return self._text(other) | {"meta": shown | chosen}

    def _may_pick_an_alternative(self, index: int) -> bool:
        labels = [(item["scheme"], each) for item in self._record["annotations"] for each in item["answers"]]
        labels += [(item.get("scheme", ""), item) for item in self._record.get("resolutions", ())]
        for scheme, answer in labels:
            if answer["turn"] == index:
                questions = self._allowed.questions(str(scheme), answer["question"])
                types = {part.type for question in questions for part in (question, *question.questions)}
                if "alternative" in types or (not questions and type(answer["value"]) is int):
                    return True
        return False

    def _answer(self, scheme: str, answer: Json, *, is_own_chat: bool, person: str = "") -> Json | None:
        turn, question, value = (answer[key] for key in _ANSWER_KEYS)
        if turn in self._emptied:
            return None
        name = self._allowed.field_of(
            scheme, question, is_own_chat or scheme == _SELF_REPORT, turn is not None
        )
        if turn is None and question in self._own_questions:
            name = f"person.{question}"
        if name:
            value = self._either(name, value, LEFT_OUT, person)
        return None if value is LEFT_OUT else {"turn": turn, "question": question, "value": value}

    def _annotation(self, item: Json) -> Json | None:
        name, source, meta = item["annotator"], item["source"], item.get("meta", {})
        is_own_chat = source == AnnotationSource.SELF_REPORT
        annotator = self._ids.annotator(name, source)
        # A file may call every self-reporter "self", while each of a pair has a pseudonym.
        person = self._person if is_own_chat and name not in self._ids.pseudonyms else annotator
        if annotator != name:
            field = "contributor.id" if is_own_chat else "annotations.annotator"
            annotator = self._either(field, name, annotator, person)
        answers = (
            self._answer(item["scheme"], answer, is_own_chat=is_own_chat, person=person)
            for answer in item["answers"]
        )
        released: Json = {key: item[key] for key in ("scheme", "scheme_version", "source") if key in item}
        released |= {"annotator": annotator, "answers": list(filter(None, answers))}
        # A file's own `script` could be anything.
        marks = (*self._batch_key(meta), *(["script"] if meta.get("script") is True else []))
        if kept := self._with(marks, "annotations.meta.", meta):
            released["meta"] = kept
        return (
            released
            if released["answers"] or kept.keys() - {"batch", *marks} or not item["answers"]
            else None
        )

    def _resolution(self, item: Json) -> Json | None:
        answer = self._answer(str(item.get("scheme", "")), item, is_own_chat=False)
        if answer is None:
            return None
        scheme, is_on_a_turn = str(item.get("scheme", "")), item["turn"] is not None
        if self._allowed.field_of(scheme, item["question"], scheme == _SELF_REPORT, is_on_a_turn):
            # The votes would give back a value that was coarsened.
            item = {key: value for key, value in item.items() if key != "votes"}
        keys = (*_RESOLUTION_KEYS, *self._batch_key(item), *_tally_keys(item))
        return self._with(keys, "resolutions.", item) | answer

    def _batch_key(self, values: Json) -> tuple[str, ...]:
        """A file's own `batch` could be anything."""
        return ("batch",) if values.get("batch") in self._allowed.batch_names else ()


def _tally_keys(resolution: Json) -> Iterable[str]:
    """Only in Turnmark's shape: a file's own votes may name the voters."""
    if type(resolution.get("raters")) is int:
        yield "raters"
    votes = resolution.get("votes")
    if isinstance(votes, list) and all(isinstance(v, dict) and v.keys() == {"value", "count"} for v in votes):
        yield "votes"
