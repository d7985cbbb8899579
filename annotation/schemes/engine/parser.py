"""Reads a scheme from data that a person wrote, and finds every fault in it rather than the first."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from annotation.schemes.engine.definition import Scheme
from annotation.schemes.engine.questions import (
    Choice,
    Condition,
    Key,
    Name,
    Option,
    Part,
    Question,
    QuestionType,
)
from annotation.schemes.engine.rules import Fault, Path, scheme_faults

MOST_CHARACTERS = 500_000
# Reading stops here.
MOST_FAULTS_READ = 2000
CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")
TRUTHS = dict.fromkeys(("true", "yes", "on", "y"), True) | dict.fromkeys(("false", "no", "off", "n"), False)
LISTS: dict[str, type[Part]] = {"questions": Question, "choices": Choice}
NOUNS = {Scheme: "A scheme", Question: "A question", Choice: "A choice", Condition: "A condition"}
MISSING = {"question": "Choose the question that this depends on.", "type": "Choose a type."}
KEY, NAME = TypeAdapter(Key), TypeAdapter(Name)
KEY_RULE = "A key has only letters from a to z, digits, _ and -, and starts with a letter or a digit."


class Unquoted(str):
    """Text that YAML might have taken for something else. The field that it is in decides."""


@dataclass(frozen=True)
class ParsedScheme:
    """`data` is what could be read, in the shape of a scheme. `scheme` is there if nothing is at fault."""

    data: dict[str, Any]
    faults: list[Fault]
    scheme: Scheme | None = None

    @property
    def is_misshapen(self) -> bool:
        return any(fault.is_misshapen for fault in self.faults)


def read_scheme(raw: Any) -> ParsedScheme:
    reader = _Reader()
    try:
        data = reader.part(Scheme, raw, ())
    except _TooManyFaults:
        message = f"Reading stopped after {MOST_FAULTS_READ:,} faults."
        return ParsedScheme({}, [*reader.faults, Fault((), message, is_misshapen=True)])
    faults = reader.faults
    if len(json.dumps(data, ensure_ascii=False)) > MOST_CHARACTERS:
        faults.append(Fault((), f"A scheme holds at most {MOST_CHARACTERS:,} characters."))
    # A rule's complaint about a field that could not be read would only repeat the first.
    unread = {fault.path for fault in faults}
    unchecked = _unchecked(Scheme, data)
    for fault in scheme_faults(unchecked.questions, unchecked.options):
        if not any(fault.path[:length] in unread for length in range(len(fault.path) + 1)):
            faults.append(fault)
    return ParsedScheme(data, faults, None if faults else Scheme.model_validate(data))


@cache
def _fields(model: type[Part]) -> dict[str, Any]:
    return {field.alias or name: field for name, field in model.model_fields.items()}


@cache
def _adapter(model: type[Part], name: str) -> TypeAdapter[Any]:
    return TypeAdapter(_fields(model)[name].rebuild_annotation())


def _whole(value: Any) -> Any:
    is_whole = isinstance(value, str) and re.fullmatch(r"\s*[-+]?[0-9]{1,18}(\.0*)?\s*", value)
    return int(value.partition(".")[0]) if is_whole else value


def _truth(value: Any) -> Any:
    return TRUTHS.get(value.strip().lower(), value) if isinstance(value, str) else value


class _TooManyFaults(Exception):
    pass


class _Reader:
    def __init__(self) -> None:
        self.faults: list[Fault] = []

    def blame(self, path: Path, message: str, *, is_misshapen: bool = False) -> None:
        self.faults.append(Fault(path, message, is_misshapen=is_misshapen))
        if len(self.faults) == MOST_FAULTS_READ:
            raise _TooManyFaults

    def is_a(self, kind: type, value: Any, path: Path, message: str) -> bool:
        if not isinstance(value, kind):
            self.blame(path, message, is_misshapen=True)
        return isinstance(value, kind)

    def part(self, model: type[Part], raw: Any, path: Path) -> dict[str, Any]:
        fields, noun = _fields(model), NOUNS.get(model, "An option")
        needed = [name for name, field in fields.items() if field.is_required()]
        if not self.is_a(dict, raw, path, f"{noun} is a set of fields, such as “{needed[0]}: …”."):
            return {}
        data, misspelt = {}, set()
        for name, value in raw.items():
            if name not in fields:
                near = get_close_matches(name[:60].lower(), fields, 1, 0.7)
                misspelt.update(near)
                advice = f"Did you mean “{near[0]}”?" if near else f"Its fields are: {', '.join(fields)}."
                shown = _shown(name)
                self.blame((*path, shown), f"{noun} has no field “{shown}”. {advice}", is_misshapen=True)
            elif not _is_absent(value, is_nullable=fields[name].default is None):
                before = len(self.faults)
                if (read := self.field(model, name, value, (*path, name))) is not None:
                    data[name] = read
                elif len(self.faults) > before:
                    misspelt.add(name)
        for name in needed:
            if name not in data and name not in misspelt and name != "questions":
                self.blame((*path, name), MISSING.get(name, f"{noun} needs a {name}."))
        return data

    def field(self, model: type[Part], name: str, value: Any, path: Path) -> Any:
        if name in LISTS:
            return self.parts(model, name, value, path)
        if name == "when":
            return self.part(Condition, value, path)
        if name in ("is", "is_not"):
            answers = enumerate(value if isinstance(value, list) else [value])
            read = [each if isinstance(each, int) else self.text(each, (*path, at)) for at, each in answers]
            return [each for each in read if each is not None]
        if name in ("options", "points", "mapping"):
            return self.table(name, value, path)
        kind = _fields(model)[name].annotation
        if kind is bool:
            return _truth(value) if self.is_a(bool, _truth(value), path, "Write true or false.") else None
        text = self.text(value, path)
        if text is not None and kind is int:
            if not isinstance(number := _whole(text), int):
                self.blame(path, "Give a whole number.")
                return text
            return self.checked(_adapter(model, name), number, path)
        return None if text is None else self.checked(_adapter(model, name), text, path)

    def parts(self, model: type[Part], name: str, value: Any, path: Path) -> list[dict[str, Any]] | None:
        if not self.is_a(list, value, path, f"“{name}” is a list. Start each entry with a dash and a space."):
            return None
        if path.count("questions") > 2:
            self.blame(path, "A part of a question cannot have parts of its own.", is_misshapen=True)
            return None
        most = next(rule.max_length for rule in _fields(model)[name].metadata if hasattr(rule, "max_length"))
        if len(value) > most:
            self.blame(path, f"There are {len(value):,} {name} here, and at most {most} are allowed.")
        parts = [self.part(LISTS[name], each, (*path, index)) for index, each in enumerate(value)]
        _type_conditions(parts)
        return parts

    def table(self, name: str, value: Any, path: Path) -> dict[str, Any] | None:
        if not self.is_a(dict, value, path, f"“{name}” is a set of “key: value” pairs, with no dashes."):
            return None
        table: dict[str, Any] = {}
        for key, inner in value.items():
            key, place = str(key), (*path, _shown(key))
            if name == "points":
                if not self.is_a(int, _whole(key), place, "A point is a whole number."):
                    continue
                key = str(_whole(key))
                if key in table:
                    self.blame(place, f"The point {key} is described twice.", is_misshapen=True)
            else:
                self.checked(KEY, key, place)
            if name == "options":
                table[key] = self.part(Option, inner, place)
            elif (text := self.text("" if inner is None else inner, place)) is not None:
                table[key] = self.checked(NAME if name == "points" else KEY, text, place)
        return dict(sorted(table.items(), key=lambda pair: int(pair[0]))) if name == "points" else table

    def text(self, value: Any, path: Path) -> str | None:
        if type(value) not in (str, Unquoted, int, float):
            message = "Give one piece of text here. Put it in quotes if it has brackets or a colon."
            self.blame(path, message, is_misshapen=True)
            return None
        if found := CONTROL.search(text := str(value)):
            self.blame(path, f"Remove the invisible control character U+{ord(found[0]):04X}.")
        return text

    def checked(self, adapter: TypeAdapter[Any], value: Any, path: Path) -> Any:
        """Gives the value back even if it is at fault, so that a form can show it."""
        try:
            adapter.validate_python(CONTROL.sub("x", value) if isinstance(value, str) else value)
        except ValidationError as error:
            first = error.errors()[0]
            self.blame(path, _in_words(first["type"], first.get("ctx", {}), value))
        return value


def _is_absent(value: Any, *, is_nullable: bool) -> bool:
    is_null = is_nullable and isinstance(value, Unquoted) and value in ("null", "~")
    return value is None or value == "" or is_null


def _shown(text: Any) -> str:
    return CONTROL.sub("\ufffd", str(text)[:60])


def _in_words(kind: str, limits: dict[str, Any], value: Any) -> str:
    match kind:
        case "string_pattern_mismatch":
            return KEY_RULE
        case "string_too_short":
            return "This cannot be blank."
        case "string_too_long":
            return f"This has {len(value):,} characters, and at most {limits['max_length']:,} are allowed."
        case "literal_error":
            expected = limits["expected"].replace("'", "")
            return f"“{_shown(value)}” is not known here. Use {expected}."
        case "greater_than_equal":
            return f"Give a number of {limits['ge']:,} or more."
        case "less_than_equal":
            return f"Give a number of {limits['le']:,} or less."
    return "This value cannot be used here."


def _type_conditions(questions: list[dict[str, Any]]) -> None:
    """`yes` is true for a yes/no question and a key for a choice, so only the target can tell."""
    types = {question.get("key"): question.get("type") for question in reversed(questions)}
    for when in (question["when"] for question in questions if "when" in question):
        kind = types.get(when.get("question"))
        for name in when.keys() & {"is", "is_not"}:
            convert = _truth if kind == "boolean" else _whole if kind == "scale" else _as_key
            when[name] = [convert(answer) for answer in when[name]]


def _as_key(answer: Any) -> Any:
    return str(answer) if type(answer) is int else answer


def _unchecked(model: Any, data: dict[str, Any]) -> Any:
    """A stand-in that the rules can look at, however incomplete the data is."""
    values: dict[str, Any] = {}
    for name, field in _fields(model).items():
        if name not in data:
            if field.is_required():
                values[name] = [] if name in LISTS else ""
        elif name in LISTS:
            values[name] = [_unchecked(LISTS[name], each) for each in data[name]]
        elif name == "when":
            values[name] = _unchecked(Condition, data[name])
        elif name == "points":
            values[name] = {int(point): words for point, words in data[name].items()}
        elif name == "type":
            values[name] = data[name] if data[name] in get_args(QuestionType) else ""
        elif field.annotation is int:
            with suppress(ValueError):
                values[name] = int(data[name])
        else:
            values[name] = _shown(data[name]) if name == "title" else data[name]
    return model.model_construct(**values)
