"""YAML text to dicts, lists and text, with each place's line. No scalar is given a type here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from annotation.schemes.engine.parser import Unquoted
from annotation.schemes.engine.rules import Fault, Path
from datasets.formats.files import source
from datasets.formats.files.encoding import Undecodable, without_marks

MOST_BYTES = 2 * 2**20
MOST_DEPTH = 20
MOST_VALUES = 150_000
MOST_SYNTAX_FAULTS = 10
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
UNPRINTABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
FIELD_LINE = re.compile(r"( *(?:- +)?[\w-]+: +)\S.*")
HARMLESS_TAGS = {None, "!", *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "bool", "seq", "map"))}
NAME_AND_VALUE = "Write this line as “name: value”, with an ordinary space after the colon."
TOO_DEEP = f"This is nested more than {MOST_DEPTH} levels deep."
QUOTE_IT = "YAML misreads the punctuation in this text. Put the whole text in quotes, or close what it opens."


class Unreadable(Exception):
    def __init__(self, *faults: Fault) -> None:
        self.faults = list(faults)


@dataclass
class Document:
    value: Any = None
    lines: dict[Path, int] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)

    def line_of(self, path: Path) -> int:
        """A field that is missing gets the line of the entry that should hold it."""
        known = (path[:length] for length in range(len(path), -1, -1) if path[:length] in self.lines)
        return self.lines.get(next(known, ()), 1)


def _fault(line: int, message: str) -> Fault:
    return Fault((), message, line, is_misshapen=True)


def decode(file: bytes | str) -> str:
    if len(file) > MOST_BYTES:
        raise Unreadable(_fault(1, f"A scheme file is at most {MOST_BYTES // 2**20} MB."))
    try:
        text = source.decode(file)[0] if isinstance(file, bytes) else without_marks(file)
    except Undecodable as error:
        raise Unreadable(_fault(error.line, error.cause)) from None
    *ended, last = text.split("\n")
    return "\n".join([*(line.rstrip("\r") for line in ended), last]).replace("\r", "\n").removesuffix("\x1a")


def parse(text: str) -> Document:
    lines = text.split("\n")
    unprintable = [
        _fault(number, f"Remove the invisible control character U+{ord(found[0]):04X}.")
        for number, line in enumerate(lines, 1)
        if (found := UNPRINTABLE.search(line))
    ]
    if unprintable:
        raise Unreadable(*unprintable[:MOST_SYNTAX_FAULTS])
    if odd := _indented_with(lines, "\xa0\u3000", "a no-break or wide space"):
        raise Unreadable(*odd)
    builder = _Builder(text)
    try:
        return builder.build()
    except yaml.MarkedYAMLError as error:
        fault = _explain(error, builder.last, lines)
    tabs = _indented_with(lines, "\t", "a tab")
    raise Unreadable(*(tabs if any(tab.line == fault.line for tab in tabs) else [fault]))


def _indented_with(lines: list[str], characters: str, name: str) -> list[Fault]:
    indent = re.compile(f" *[{characters}]")
    message = f"This line is indented with {name}. Use ordinary spaces."
    found = [_fault(number, message) for number, line in enumerate(lines, 1) if indent.match(line)]
    return found[:MOST_SYNTAX_FAULTS]


def _explain(error: yaml.MarkedYAMLError, last: Any, lines: list[str]) -> Fault:
    """The parser says where it gave up, which is often below the line to mend."""
    context, problem = error.context or "", error.problem or ""
    mark = error.problem_mark or error.context_mark
    at, column = (mark.line, mark.column) if mark else (0, 0)
    opened = error.context_mark.line if error.context_mark else at
    if opened < len(lines) and lines[opened].startswith("```"):
        return _fault(opened + 1, "Remove the lines of backticks around the YAML.")
    if "depth" in problem:
        return _fault(opened + 1, TOO_DEEP)
    if "simple key" in context:
        return _fault(opened + 1, NAME_AND_VALUE)
    if "escape" in problem or "hexdecimal" in problem:
        return _fault(
            at + 1, "Inside double quotes a backslash must be doubled. Single quotes need no such care."
        )
    if "flow" in context and "node" not in context:
        return _fault(opened + 1, "A bracket opened here is not closed, or a comma is missing inside it.")
    if "quoted scalar" in context:
        at, column = opened, len(lines[opened]) if opened < len(lines) else 0
    elif isinstance(last, yaml.ScalarEvent) and _start(last) < at == _end(last) and last.style in ("'", '"'):
        at, column = _start(last), len(lines[min(_start(last), len(lines) - 1)])
    at = min(at, len(lines) - 1)
    start = FIELD_LINE.fullmatch(lines[at])
    if start and column >= len(start[1]):
        return _fault(at + 1, QUOTE_IT)
    if "mapping values" in problem:
        above = next((number for number in range(at - 1, -1, -1) if lines[number].strip()), at)
        if ": " not in lines[above] + " " and not lines[above].lstrip().startswith("#"):
            return _fault(above + 1, NAME_AND_VALUE)
    if "block" in context or "not allowed" in problem or "document start" in problem:
        return _fault(at + 1, "This line does not line up with those around it. Check its indent and dashes.")
    return _fault(at + 1, f"This is not valid YAML: {problem}.")


def _start(event: Any) -> int:
    return event.start_mark.line


def _end(event: Any) -> int:
    return event.end_mark.line


class _Builder:
    """Works on the parser's events, so that the limits hold before anything large is built."""

    def __init__(self, text: str) -> None:
        self.events: Iterator[Any] = yaml.parse(text, Loader=LOADER)
        self.document = Document()
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.values = self.characters = 0
        self.last: Any = None

    def take(self) -> Any:
        self.last = next(self.events)
        return self.last

    def build(self) -> Document:
        while not isinstance(event := self.take(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent):
                if self.document.value is None:
                    self.document.lines[()] = _start(event) + 1
                    self.document.value = self.node(event, ())
                elif getattr(event, "value", None) != "":
                    raise Unreadable(
                        _fault(_start(event) + 1, "A file holds one scheme. A second starts here.")
                    )
        return self.document

    def count(self, line: int, values: int, characters: int) -> None:
        self.values += values
        self.characters += characters
        if self.values > MOST_VALUES or self.characters > MOST_BYTES:
            raise Unreadable(_fault(line, "With its aliases written out, this is too large for a scheme."))

    def node(self, event: Any, path: Path) -> Any:
        line = _start(event) + 1
        if len(path) > MOST_DEPTH:
            raise Unreadable(_fault(line, TOO_DEEP))
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                message = "A * starts an alias, but no finished &anchor has this name. Put text in quotes."
                raise Unreadable(_fault(line, message))
            value, values, characters = self.anchors[event.anchor]
            self.count(line, values, characters)
            return value
        if event.tag not in HARMLESS_TAGS:
            message = "A ! starts a YAML tag, which a scheme cannot use. Put text in quotes."
            self.document.faults.append(_fault(line, message))
        before = self.values, self.characters
        self.count(line, 1, len(getattr(event, "value", "")))
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else Unquoted(event.value) or None
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(inner := self.take(), yaml.SequenceEndEvent):
                self.document.lines[(*path, len(value))] = _start(inner) + 1
                value.append(self.node(inner, (*path, len(value))))
        else:
            value = self.mapping(path)
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - before[0], self.characters - before[1]
        return value

    def mapping(self, path: Path) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        lines = self.document.lines
        while not isinstance(event := self.take(), yaml.MappingEndEvent):
            line, name = _start(event) + 1, self.node(event, (*path, "?"))
            if not isinstance(name, str):
                raise Unreadable(_fault(line, "A field's name must be plain text. Put brackets in quotes."))
            place = (*path, str(name))
            if name in own:
                message = f"“{name[:60]}” is given twice here, first on line {lines[place]}."
                self.document.faults.append(_fault(line, message + " Remove one, or start a new entry."))
                self.node(self.take(), (*path, "?"))
                continue
            lines[place] = line
            value = self.node(self.take(), place)
            sources = value if isinstance(value, list) else [value]
            if name == "<<" and all(isinstance(each, dict) for each in sources):
                for each in sources:
                    merged = each | merged
            else:
                own[str(name)] = value
        return merged | own
