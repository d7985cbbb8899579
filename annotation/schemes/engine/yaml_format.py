"""A scheme as a YAML file, in and out. Every fault carries its line."""

import re
from dataclasses import replace
from typing import Any

import yaml

from annotation.schemes.engine.definition import Scheme
from annotation.schemes.engine.parser import ParsedScheme, read_scheme
from annotation.schemes.engine.rules import Fault
from annotation.schemes.engine.yaml_syntax import Document, Unreadable, decode, parse

MOST_FAULTS = 100


def read_yaml(file: bytes | str) -> ParsedScheme:
    try:
        document = parse(decode(file))
    except Unreadable as unreadable:
        return ParsedScheme({}, unreadable.faults)
    if document.value is None:
        message = "This is empty. A scheme needs a key, a title and questions."
        return ParsedScheme({}, [Fault((), message, 1, is_misshapen=True)])
    reading = read_scheme(document.value)
    # A line that the parser has faulted needs no second message.
    broken = {fault.line for fault in document.faults}
    faults = [fault for fault in _placed(reading.faults, document) if fault.line not in broken]
    faults = sorted(document.faults + faults, key=lambda fault: fault.line or 0)
    shown = faults[:MOST_FAULTS] + [fault for fault in faults[MOST_FAULTS:] if fault.is_misshapen][:1]
    return ParsedScheme(reading.data, shown, None if faults else reading.scheme)


def with_lines(faults: list[Fault], text: str) -> list[Fault]:
    """Finds in a scheme's YAML the faults that were found in its data."""
    try:
        return _placed(faults, parse(decode(text))) if faults else []
    except Unreadable:
        return faults


def _placed(faults: list[Fault], document: Document) -> list[Fault]:
    return [replace(fault, line=fault.line or document.line_of(fault.path)) for fault in faults]


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    # Outside double quotes, YAML would read the rarer line breaks back as plain ones.
    style = '"' if re.search("[\x85\u2028\u2029]", text) else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _list(dumper: _Dumper, items: list[Any]) -> yaml.Node:
    is_flat = not any(isinstance(item, dict) for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=is_flat)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(list, _list)


def write_yaml(scheme: Scheme | dict[str, Any]) -> str:
    """Also takes a `ParsedScheme`'s data, which need not be a valid scheme."""
    data = scheme.as_data() if isinstance(scheme, Scheme) else scheme
    return yaml.dump(_for_people(data), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**6)


def _for_people(part: dict[str, Any]) -> dict[str, Any]:
    """Puts the long lists last, and writes a scale's points as numbers."""
    data = {name: part[name] for name in sorted(part, key=lambda name: name in ("choices", "questions"))}
    if "points" in data:
        data["points"] = {int(point): words for point, words in data["points"].items()}
    if "questions" in data:
        data["questions"] = [_for_people(question) for question in data["questions"]]
    return data
