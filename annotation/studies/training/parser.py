"""A training file, read against a scheme. Faults carry their line. See docs/reference/studies.md."""

import hashlib
import json
import re
from typing import Any

from django.utils.translation import gettext as _

from annotation.schemes.engine import Question, Scheme
from annotation.schemes.engine.answers import questions_at
from annotation.schemes.engine.rules import Path
from annotation.schemes.engine.values import FITTERS, Place, Unfit
from annotation.schemes.engine.yaml_syntax import Document, Unreadable, decode, parse
from annotation.studies.training.exercises import Exercise, Known, TrainingSet, lineage
from datasets.formats.records import ROLES, TurnRecord
from datasets.formats.storable_text import storable

STEPS = ("practice", "qualification")
MOST_EXERCISES = 50
DEFAULT_OVERLAP = 0.5
Faults = list[tuple[int, str]]


def read_training(file: bytes | str, scheme: Scheme) -> tuple[TrainingSet, Faults]:
    """The set holds whatever fits, so that a changed scheme keeps what it can."""
    try:
        document = parse(decode(file))
        broken = document.faults
    except Unreadable as unreadable:
        document, broken = Document(), unreadable.faults
    if broken:
        return TrainingSet(), [(f.line or 1, f.message.replace("scheme", "training set")) for f in broken]
    reader = _Reader(scheme, document)
    return reader.whole(), sorted(reader.faults)


class _Reader:
    def __init__(self, scheme: Scheme, document: Document) -> None:
        self.scheme, self.document = scheme, document
        self.faults: Faults = []
        self.seen: set[str] = set()

    def blame(self, path: Path, message: str) -> None:
        self.faults.append((self.document.line_of(path), message))

    def fields(self, value: Any, path: Path, *names: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            self.blame(path, _("Give “name: value” lines here, out of: %s.") % ", ".join(names))
            return {}
        for name in value.keys() - names:
            words = _("“%(name)s” is not a field here. Use: %(names)s.")
            self.blame((*path, name), words % {"name": name[:60], "names": ", ".join(names)})
        return value

    def entries(self, value: Any, path: Path) -> list[tuple[Any, Path]]:
        if value is not None and not isinstance(value, list):
            self.blame(path, _("Give a list here, each entry starting with a dash."))
            return []
        return [(entry, (*path, number)) for number, entry in enumerate(value or [])]

    def text(self, value: Any, path: Path) -> str:
        if not isinstance(value, str) or not value.strip():
            self.blame(path, _("“%s” needs some text.") % next(p for p in path[::-1] if isinstance(p, str)))
            return ""
        return storable(value.strip())

    def texts(self, value: Any, path: Path) -> list[str]:
        return [self.text(*entry) for entry in self.entries(value, path)]

    def whole(self) -> TrainingSet:
        data = self.fields(self.document.value, (), "labelled_by", "instructions", *STEPS)
        if data.get("labelled_by") not in (None, "model", "people"):
            self.blame(("labelled_by",), _("Write “model” or “people” here."))
        sets = []
        for step in STEPS:
            entries = self.entries(data.get(step), (step,))
            if len(entries) > MOST_EXERCISES:
                self.blame((step,), _("A step has at most %d conversations.") % MOST_EXERCISES)
            sets.append([self.exercise(*entry) for entry in entries[:MOST_EXERCISES]])
        words = self.text(data["instructions"], ("instructions",)) if "instructions" in data else ""
        if not (words or any(sets) or self.faults):
            self.blame((), _("The file has no instructions, practice or qualification."))
        return TrainingSet(words, sets[0], sets[1], is_model_labelled=data.get("labelled_by") == "model")

    def exercise(self, value: Any, path: Path) -> Exercise:
        before = len(self.faults)
        data = self.fields(value, path, "persona", "character", "turns", "answers")
        personas = [
            {"kind": kind, "speaker": "assistant", "lines": self.texts(data[kind], (*path, kind))}
            for kind in ("persona", "character")
            if kind in data
        ]
        entries = self.entries(data.get("turns"), (*path, "turns"))
        turns = [self.turn(*entry) for entry in entries]
        key = hashlib.sha256(json.dumps([turns, personas]).encode()).hexdigest()[:12]
        if len(self.faults) > before:
            return Exercise(key, turns, [], personas)
        known = []
        for index, (holder, where) in [*enumerate(entries), (None, (data, path))]:
            known += self.answers(holder.get("answers"), (*where, "answers"), Place(turns, index, personas))
        if not turns or not (known or len(self.faults) > before):
            self.blame(path, _("A conversation needs “turns”, and at least one answer."))
        elif key in self.seen:
            self.blame(path, _("This conversation is in the file twice. Practice would give it away."))
        self.seen.add(key)
        return Exercise(key, turns, known, personas)

    def turn(self, value: Any, path: Path) -> TurnRecord:
        data = self.fields(value, path, *ROLES, "alternatives", "answers")
        roles = [role for role in ROLES if role in data]
        if len(roles) != 1 and isinstance(value, dict):
            self.blame(path, _("A turn needs exactly one of: %s.") % ", ".join(ROLES))
        others = self.texts(data.get("alternatives"), (*path, "alternatives"))
        return {
            "role": roles[0] if roles else "user",
            "text": self.text(data[roles[0]], (*path, roles[0])) if roles else "",
            "speaker": None,
            "alternatives": [{"text": text, "meta": {}} for text in others],
            "meta": {},
        }

    def answers(self, value: Any, path: Path, place: Place) -> list[Known]:
        if not isinstance(value, dict | None):
            self.blame(path, _("Give each question's key here, with its “accept” and “why”."))
            return []
        asked = {
            leaf.key: leaf
            for question in questions_at(self.scheme, place)
            for leaf in (question.questions if question.type == "scores" else [question])
            if not leaf.is_free_text and question.about != "person"
        }
        known: dict[str, Known] = {}
        for key, entry in (value or {}).items():
            if key not in asked:
                words = _("“%(key)s” cannot be marked here. These can: %(keys)s.")
                self.blame((*path, key), words % {"key": key[:60], "keys": ", ".join(asked) or _("none")})
            elif found := self.known(asked[key], entry, (*path, key), place):
                known[key] = found
        for key in list(known):
            when = lineage(self.scheme, key)[0].when
            earlier = known.get(when.question) if when else None
            if when and earlier and not any(when.holds({when.question: v}) for v in earlier.accepted):
                words = _("“%(key)s” is not asked after that answer to “%(earlier)s”.")
                self.blame((*path, key), words % {"key": key, "earlier": when.question})
                del known[key]
        return [known[key] for key in asked if key in known]

    def known(self, question: Question, value: Any, path: Path, place: Place) -> Known | None:
        before = len(self.faults)
        data = self.fields(value, path, "accept", "overlap", "why")
        if len(self.faults) > before:
            return None
        why, given = self.text(data.get("why"), (*path, "why")), data.get("accept")
        try:
            values = [_value(question, each, place) for each in _listed(question, given)]
            overlap = _overlap(question, data.get("overlap"))
        except Unfit as unfit:
            words = _("An accepted answer to “%(question)s” %(fault)s.")
            self.blame((*path, "accept"), words % {"question": question.key, "fault": unfit})
            return None
        return Known(place.index, question.key, values, why, overlap)


def _listed(question: Question, given: Any) -> list[Any]:
    if given is None or given == []:
        raise Unfit(_("must be given after “accept”"))
    if question.type == "scale" and (ends := re.fullmatch(r"(-?\d{1,3}) to (-?\d{1,3})", str(given))):
        return [str(point) for point in range(int(ends[1]), int(ends[2]) + 1)] or [given]
    is_one_multi = question.type == "multi" and not any(isinstance(each, list) for each in given)
    return given if isinstance(given, list) and not is_one_multi else [given]


def _overlap(question: Question, given: Any) -> float:
    if given is None:
        return DEFAULT_OVERLAP if question.type == "spans" else 0
    if question.type != "spans" or not re.fullmatch(r"0?\.0*[1-9][0-9]*|1(\.0)?", str(given)):
        raise Unfit(_("can have an “overlap” only if it is a passage, above 0 and at most 1"))
    return float(given)


def _value(question: Question, given: Any, place: Place) -> Any:
    """YAML's text, as the stored form of an answer."""
    if question.type == "group":
        parts = {part.key: part for part in question.questions if not part.is_free_text}
        if not isinstance(given, dict) or not given or given.keys() - parts.keys():
            raise Unfit(_("must give some of %s") % ", ".join(parts))
        return {key: _value(parts[key], value, place) for key, value in given.items()}
    if question.type == "spans":
        start = place.turn["text"].find(given) if isinstance(given, str) and given else -1
        if start < 0:
            raise Unfit(_("must quote words of the turn exactly"))
        return [{"start": start, "end": start + len(given)}]
    kind = "choice" if question.type == "derived" else question.type
    if isinstance(given, str):
        given = str(given)
        if kind == "boolean":
            given = {"yes": True, "true": True, "no": False, "false": False}.get(given.lower())
        elif kind == "multi":
            given = [given]
        elif kind != "choice" and re.fullmatch(r"-?[0-9]{1,10}", given):
            given = int(given)
    return FITTERS[kind](question, given, place)
