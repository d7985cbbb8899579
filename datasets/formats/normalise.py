"""Checks a conversation's structure and fills in what was left out. Schemes are checked elsewhere."""

import re
from collections.abc import Iterator
from typing import Any

from datasets.formats.records import (
    MAX_NAME_LENGTH,
    ROLES,
    SOURCES,
    AlternativeRecord,
    AnnotationRecord,
    AnswerRecord,
    BadRecord,
    Candidate,
    ConversationRecord,
    Found,
    MaskRecord,
    Note,
    TurnRecord,
)

# A split belongs to one export, so a file's own is kept as metadata.
_CONVERSATION_KEYS = frozenset(ConversationRecord.__annotations__) - {"split"}
_TURN_KEYS = frozenset(TurnRecord.__annotations__)
_ALTERNATIVE_KEYS = frozenset(AlternativeRecord.__annotations__)
_MASK_KEYS = frozenset(MaskRecord.__annotations__)
_ANNOTATION_KEYS = frozenset(AnnotationRecord.__annotations__)
_ANSWER_KEYS = frozenset(AnswerRecord.__annotations__)
_KINDS = {str: "text", list: "a list", dict: "an object", bool: "true or false"}
# Any other key could be somebody's name or address, and the report is not masked.
_PLAIN_KEY = re.compile(r"[a-z][a-z_]{0,39}")

Object = dict[str, Any]


class Normaliser:
    """One for each file, since it reports an unknown key once and not on every line.

    `at` is always the path to the object in hand, such as "turns[3]." or "".
    """

    def __init__(self) -> None:
        self._reported: set[str] = set()
        self._moved: list[str] = []

    def normalise(self, candidate: Candidate) -> list[Found | Note]:
        data = candidate.data
        if not isinstance(data, dict):
            raise BadRecord("The record must be an object with “turns”")
        self._moved = []
        own_id = _name(data, "id", "")
        record = self._conversation(data, own_id or f"conversation-{candidate.position}")
        messages = [message for message in dict.fromkeys(self._moved) if message not in self._reported]
        self._reported.update(messages)
        notes = [Note(candidate.line, "kept", message) for message in messages]
        return [*notes, Found(candidate.line, record, has_own_id=own_id is not None)]

    def _conversation(self, data: Object, id: str) -> ConversationRecord:
        turns = _plain_turns(data) or [self._turn(turn, at) for turn, at in _objects(data, "turns", "")]
        if not turns:
            raise BadRecord("turns is empty" if data.get("turns") == [] else "turns is missing")
        record: ConversationRecord = {
            "id": id,
            "meta": self._meta(data, _CONVERSATION_KEYS, ""),
            "personas": [_persona(persona, at) for persona, at in _objects(data, "personas", "")],
            "turns": turns,
            "annotations": [
                self._annotation(annotation, at, number, len(turns))
                for number, (annotation, at) in enumerate(_objects(data, "annotations", ""), 1)
            ],
        }
        if (contributor := _optional(data, "contributor", dict, "")) is not None:
            record["contributor"] = _contributor(contributor)
        if data.get("resolutions") is not None:
            resolutions = _objects(data, "resolutions", "")
            record["resolutions"] = [_resolution(item, at, len(turns)) for item, at in resolutions]
        return record

    def _turn(self, data: Object, at: str) -> TurnRecord:
        turn: TurnRecord = {
            "role": _choice(data, "role", ROLES, at),
            "text": _required(data, "text", str, at),
            "speaker": _name(data, "speaker", at),
            "alternatives": [],
            "meta": self._meta(data, _TURN_KEYS, at),
        }
        if data.get("alternatives") != []:
            turn["alternatives"] = [self._alternative(*item) for item in _objects(data, "alternatives", at)]
        if data.get("masks") is not None:
            turn["masks"] = self._masks(data, turn["meta"], at)
        return turn

    def _alternative(self, data: Object, at: str) -> AlternativeRecord:
        alternative: AlternativeRecord = {
            "text": _required(data, "text", str, at),
            "meta": self._meta(data, _ALTERNATIVE_KEYS, at),
        }
        if data.get("masks") is not None:
            alternative["masks"] = self._masks(data, alternative["meta"], at)
        return alternative

    def _masks(self, owner: Object, meta: Object, owner_at: str) -> list[MaskRecord]:
        masks = []
        for data, at in _objects(owner, "masks", owner_at):
            start, end = _whole_number(data, "start", at), _whole_number(data, "end", at)
            if start is None or end is None or not start <= end <= len(owner["text"]):
                raise BadRecord(f"{at}start and end must mark a stretch of the text")
            mask: MaskRecord = {"start": start, "end": end, "token": _required(data, "token", str, at)}
            if (entity := _whole_number(data, "entity", at)) is not None:
                mask["entity"] = entity
            if (kind := _name(data, "kind", at)) is not None:
                mask["kind"] = kind
            if (origin := _name(data, "origin", at)) is not None:
                mask["origin"] = origin
            if isinstance(confidence := data.get("confidence"), int | float):
                mask["confidence"] = min(1.0, max(0.0, confidence))
            self._keep_unknown(data, _MASK_KEYS, at, meta, owner_at)
            masks.append(mask)
        return masks

    def _annotation(self, data: Object, at: str, number: int, turns: int) -> AnnotationRecord:
        meta = self._meta(data, _ANNOTATION_KEYS, at)
        answers = []
        for answer, answer_at in _objects(data, "answers", at):
            answers.append(_answer(answer, answer_at, turns))
            self._keep_unknown(answer, _ANSWER_KEYS, answer_at, meta, at)
        annotation: AnnotationRecord = {
            "scheme": _name(data, "scheme", at) or "unknown",
            # Numbered, or two nameless annotators would count as one.
            "annotator": _name(data, "annotator", at) or f"unknown-{number}",
            "source": "imported" if data.get("source") is None else _choice(data, "source", SOURCES, at),
            "answers": answers,
        }
        if (version := _whole_number(data, "scheme_version", at)) is not None:
            annotation["scheme_version"] = version
        if meta or "meta" in data:
            annotation["meta"] = meta
        return annotation

    def _meta(self, data: Object, known: frozenset[str], at: str) -> Object:
        meta = _optional(data, "meta", dict, at) or {}
        self._keep_unknown(data, known, at, meta, at)
        return meta

    def _keep_unknown(self, data: Object, known: frozenset[str], at: str, meta: Object, meta_at: str) -> None:
        if known.issuperset(data):
            return
        for key in data:
            if key in known:
                continue
            new_key = at.removeprefix(meta_at) + key
            while new_key in meta:
                new_key += "_"
            meta[new_key] = data[key]
            subject = f"The unknown key {at}{key}" if _PLAIN_KEY.fullmatch(key) else "An unknown key"
            message = f"{subject} was kept in {meta_at}meta, here and wherever else it occurs."
            self._moved.append(re.sub(r"\[\d+]", "[]", message))


def _plain_turns(data: Object) -> list[TurnRecord]:
    """A short cut, where every turn has a known role, a text and nothing else. Otherwise empty."""
    given = data.get("turns")
    turns: list[TurnRecord] = []
    for turn in given if type(given) is list else ():
        if type(turn) is not dict or len(turn) != 2:
            return []
        role, text = turn.get("role"), turn.get("text")
        if role not in ROLES or type(text) is not str:
            return []
        turns.append({"role": role, "text": text, "speaker": None, "alternatives": [], "meta": {}})
    return turns


def _answer(data: Object, at: str, turns: int) -> AnswerRecord:
    turn = _whole_number(data, "turn", at)
    if turn is not None and turn >= turns:
        raise BadRecord(f"{at}turn must be null or a turn of this conversation, from 0 to {turns - 1}")
    question = _name(data, "question", at)
    if question is None:
        raise BadRecord(f"{at}question is missing")
    if "value" not in data:
        raise BadRecord(f"{at}value is missing")
    return {"turn": turn, "question": question, "value": data["value"]}


def _resolution(data: Object, at: str, turns: int) -> Object:
    return {**data, **_answer(data, at, turns)}


def _persona(data: Object, at: str) -> Object:
    for key, kind in (("speaker", str), ("explicit", bool), ("attributes", dict)):
        _optional(data, key, kind, at)
    if not all(isinstance(line, str) for line in _optional(data, "lines", list, at) or ()):
        raise BadRecord(f"{at}lines must be a list of texts")
    if data.get("kind") is not None:
        data["kind"] = _choice(data, "kind", ("persona", "character"), at)
    return _without_null(data, "lines", "attributes")


def _contributor(data: Object) -> Object:
    if (id := _name(data, "id", "contributor.")) is not None:
        data["id"] = id
    for answer, at in _objects(data, "answers", "contributor."):
        _required(answer, "question", str, at)
    return _without_null(data, "answers")


def _without_null(data: Object, *keys: str) -> Object:
    """Null stands for a missing key, and later steps expect a list or an object wherever the key is."""
    return {key: value for key, value in data.items() if value is not None or key not in keys}


def _optional(data: Object, key: str, kind: type, at: str) -> Any:
    value = data.get(key)
    if value is not None and not isinstance(value, kind):
        raise BadRecord(f"{at}{key} must be {_KINDS[kind]}")
    return value


def _required(data: Object, key: str, kind: type, at: str) -> Any:
    value = data.get(key)
    if not isinstance(value, kind):
        raise BadRecord(f"{at}{key} must be {_KINDS[kind]}" if key in data else f"{at}{key} is missing")
    return value


def _objects(data: Object, key: str, at: str) -> Iterator[tuple[Object, str]]:
    for index, item in enumerate(_optional(data, key, list, at) or ()):
        if not isinstance(item, dict):
            raise BadRecord(f"{at}{key}[{index}] must be an object")
        yield item, f"{at}{key}[{index}]."


def _choice(data: Object, key: str, choices: tuple[str, ...], at: str) -> str:
    value: str = _required(data, key, str, at).strip().lower()
    if value not in choices:
        raise BadRecord(f"{at}{key} must be {', '.join(choices[:-1])} or {choices[-1]}")
    return value


def _whole_number(data: Object, key: str, at: str) -> int | None:
    value = data.get(key)
    if value is None:
        return None
    if isinstance(value, str) and re.fullmatch("[0-9]{1,9}", value):
        return int(value)
    # pandas writes 2.0 for 2 in any column that has a gap.
    if type(value) not in (int, float) or value % 1 or not 0 <= value < 2**31:
        raise BadRecord(f"{at}{key} must be a whole number, 0 or more")
    return int(value)


def _name(data: Object, key: str, at: str) -> str | None:
    """An id or other short name, as text; None where it is missing or blank."""
    value = data.get(key)
    if value is None:
        return None
    if not isinstance(value, str):
        if type(value) not in (int, float):
            raise BadRecord(f"{at}{key} must be text or a number")
        value = str(value).removesuffix(".0")
    if len(value) > MAX_NAME_LENGTH:
        raise BadRecord(f"{at}{key} is longer than {MAX_NAME_LENGTH} characters")
    return value if value.strip() else None
