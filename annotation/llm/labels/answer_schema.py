"""A scheme's questions as a JSON schema, and a reply in that shape as answers."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from annotation.schemes.engine import Problem, Question
from annotation.schemes.engine.answers import MAX_GROUP_ENTRIES, can_be_asked
from annotation.schemes.engine.questions import TIE
from annotation.schemes.engine.values import MAX_SPANS, Place, Unfit

Schema = dict[str, Any]
Asked = Mapping[int | None, Sequence[Question]]
# Beyond this many, the turns to point at are given as a range.
MOST_LISTED_TURNS = 30


def place_key(index: int | None) -> str:
    return "conversation" if index is None else f"turn_{index}"


def fields_of(questions: Sequence[Question], place: Place) -> Iterator[tuple[Question, bool]]:
    """What the model fills in, each with whether it may be null. Derived values are worked out here."""
    for question in questions:
        may_be_null = bool(question.when) or not question.required
        if question.type == "scores":
            yield from ((part, may_be_null) for part in question.questions)
        elif question.type != "derived" and can_be_asked(question, place):
            yield question, may_be_null


def schema_for(asked: Asked, whole: Place) -> Schema:
    """Every key is required, as strict servers demand, so an answer that may be left out may be null."""
    return _object(
        {
            place_key(index): _fields(questions, Place(whole.turns, index, whole.personas))
            for index, questions in asked.items()
        }
    )


def without_enums(schema: Schema) -> Schema:
    """For questions with more choices than a strict schema holds. The reply is still checked against them."""
    looser = {key: value for key, value in schema.items() if key != "enum"}
    if "properties" in schema:
        looser["properties"] = {key: without_enums(inner) for key, inner in schema["properties"].items()}
    if "items" in schema:
        looser["items"] = without_enums(schema["items"])
    if "anyOf" in schema:
        looser["anyOf"] = [without_enums(inner) for inner in schema["anyOf"]]
    return looser


def _object(properties: dict[str, Schema]) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _fields(questions: Sequence[Question], place: Place) -> Schema:
    properties = {}
    for question, may_be_null in fields_of(questions, place):
        value = _value(question, place)
        if value.get("enum") == []:
            value = {"type": "null"}
        elif may_be_null:
            value = {"anyOf": [value, {"type": "null"}]}
        properties[question.key] = value
    return _object(properties)


def _value(question: Question, place: Place) -> Schema:
    least = int(question.required)
    match question.type:
        case "choice":
            return {"type": "string", "enum": list(question.values)}
        case "multi":
            return _list({"type": "string", "enum": list(question.values)}, least, len(question.values))
        case "boolean":
            return {"type": "boolean"}
        case "scale" | "number":
            # Not listed: a strict schema may hold only 1,000 enum values in all.
            return {"type": "integer", "minimum": question.min, "maximum": question.max}
        case "date":
            return {"type": "string", "format": "date"}
        case "spans":
            return _list({"type": "string"}, least, MAX_SPANS)
        case "turn":
            first = place.index + 1 if question.later_only and place.index is not None else 0
            turns = list(enumerate(place.turns))[first:]
            fitting = [index for index, turn in turns if question.points_to in ("turn", turn["role"])]
            if len(fitting) > MOST_LISTED_TURNS:
                return {"type": "integer", "minimum": fitting[0], "maximum": fitting[-1]}
            return {"type": "integer", "enum": fitting}
        case "persona_line":
            return {"type": "integer", "minimum": 0, "maximum": len(place.persona_lines) - 1}
        case "alternative":
            replies = {"type": "integer", "enum": list(range(len(place.turn["alternatives"]) + 1))}
            return {"anyOf": [replies, {"type": "string", "enum": [TIE]}]}
        case "group":
            return _list(_fields(question.questions, place), least, MAX_GROUP_ENTRIES)
    return {"type": "string"}


def _list(items: Schema, least: int, most: int) -> Schema:
    return {"type": "array", "items": items, "minItems": least, "maxItems": most}


def answers_in(reply: dict[str, Any], asked: Asked, whole: Place) -> tuple[list[Any], list[Problem]]:
    """Unchecked answers to what was asked, and a problem for each quote that is not in its turn."""
    answers, problems = [], []
    for index, questions in asked.items():
        place, given = Place(whole.turns, index, whole.personas), reply.get(place_key(index))
        for question, _may_be_null in fields_of(questions, place):
            value = given.get(question.key) if isinstance(given, dict) else None
            try:
                value = _located(question, value, place)
            except Unfit as unfit:
                problems.append(Problem(index, question.key, str(unfit)))
            if value is not None:
                answers.append({"turn": index, "question": question.key, "value": value})
    return answers, problems


def _located(question: Question, value: Any, place: Place) -> Any:
    if not isinstance(value, list):
        return value
    if question.type == "spans":
        return [locate(quote, place.turn["text"]) for quote in value]
    if question.type == "group" and all(isinstance(entry, dict) for entry in value):
        parts = [part for part, _may_be_null in fields_of(question.questions, place)]
        return [{part.key: _located(part, entry.get(part.key), place) for part in parts} for entry in value]
    return value


def locate(quote: Any, text: str) -> dict[str, int]:
    """Its first place in the text. Models miscount characters, and are loose with case and spaces."""
    if isinstance(quote, str) and quote.strip():
        exact, loose = re.escape(quote.strip()), r"\s+".join(map(re.escape, quote.split()))
        if found := re.search(exact, text) or re.search(loose, text, re.IGNORECASE):
            return {"start": found.start(), "end": found.end()}
    raise Unfit("must quote that turn's text word for word")
