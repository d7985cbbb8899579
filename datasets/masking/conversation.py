"""Mask a whole conversation record."""

from copy import deepcopy
from typing import Any, cast

from datasets.formats.records import ConversationRecord
from datasets.masking.detectors import detectors_for
from datasets.masking.entities import Entities
from datasets.masking.fields import FieldMasker
from datasets.masking.scan import scan
from datasets.masking.spans import Rewrite
from datasets.masking.tokens import KIND_OF_TOKEN

Json = dict[str, Any]


def mask_conversation(record: ConversationRecord, *, mode: str, secret: str = "") -> ConversationRecord:
    """A masked copy, in which every turn and alternative has `masks` with offsets into its new text.

    An id that holds personal data becomes a pseudonym keyed by `secret`. Without a secret, someone who
    guesses the original can confirm the guess.
    """
    source = cast(Json, record)
    fields = FieldMasker(detectors_for(mode), secret)
    rewrites = _rewrite_turns(source, mode)
    entities = Entities([rewrite for versions in rewrites for rewrite in versions])
    personas = source.get("personas", [])
    names = (holder.get("speaker") for holder in [*source["turns"], *personas])
    speakers = fields.distinct(name for name in names if isinstance(name, str))

    def rebuild(part: Json, **done: Any) -> Json:
        """Whatever the caller has not dealt with is masked as metadata, so a new field cannot leak."""
        if isinstance(part.get("speaker"), str):
            done["speaker"] = speakers.get(part["speaker"]) or fields.text(part["speaker"])
        for key in ("id", "annotator"):
            if isinstance(part.get(key), str):
                done[key] = fields.identifier(part[key])
        return {key: done[key] if key in done else fields.value(item) for key, item in part.items()}

    def version(part: Json, rewrite: Rewrite, **done: Any) -> Json:
        masks = entities.masks(rewrite, rewrite.after)
        return rebuild(part, text=rewrite.text, masks=None, **done) | {"masks": masks}

    def turn(part: Json, own: Rewrite, *others: Rewrite) -> Json:
        masked = version(part, own, alternatives=None)
        pairs = zip(part.get("alternatives", []), others, strict=True)
        return masked | {"alternatives": [version(*pair) for pair in pairs]}

    def answer(part: Json) -> Json:
        value, index = part.get("value"), part.get("turn")
        if isinstance(index, int) and 0 <= index < len(rewrites):
            value = _move_evidence(value, rewrites[index][0])
        return rebuild(part, value=fields.value(value, fields.text(str(part.get("question", "")))))

    def answered(part: Json) -> Json:
        return rebuild(part, answers=[answer(item) for item in part.get("answers", [])])

    masked = rebuild(
        source,
        turns=[turn(part, *versions) for part, versions in zip(source["turns"], rewrites, strict=True)],
        personas=[rebuild(persona) for persona in personas],
        annotations=[answered(annotation) for annotation in source.get("annotations", [])],
        resolutions=[answer(resolution) for resolution in source.get("resolutions", [])],
        contributor=answered(source.get("contributor") or {}),
    )
    return cast(ConversationRecord, masked)


def find_masks(record: ConversationRecord, *, mode: str) -> ConversationRecord:
    """A copy with its text unchanged, in which every turn and alternative has the `masks` it would get."""
    marked = cast(Json, deepcopy(record))
    rewrites = _rewrite_turns(marked, mode)
    entities = Entities([rewrite for versions in rewrites for rewrite in versions])
    for turn, versions in zip(marked["turns"], rewrites, strict=True):
        for part, rewrite in zip(_versions(turn), versions, strict=True):
            part["masks"] = entities.masks(rewrite, rewrite.before)
    return cast(ConversationRecord, marked)


def _versions(turn: Json) -> list[Json]:
    return [turn, *turn.get("alternatives", [])]


def _rewrite_turns(record: Json, mode: str) -> list[list[Rewrite]]:
    """For each turn, the rewrite of its text and then of each alternative."""
    detectors = detectors_for(mode)
    rewrites = []
    question = ""
    for turn in record["turns"]:
        versions = []
        for part in _versions(turn):
            text, given = part["text"], part.get("masks", [])
            if mode == "off":
                given = [
                    mask
                    for mask in given
                    if text[mask["start"] : mask["end"]] == mask["token"] in KIND_OF_TOKEN
                ]
            versions.append(Rewrite(text, scan(text, detectors, given, question)))
        rewrites.append(versions)
        # "What is your passport number?" is the only cue that a bare reply has.
        question = versions[0].text[-60:].rstrip("?？.。:： \n")
    return rewrites


def _move_evidence(value: Any, rewrite: Rewrite) -> Any:
    if isinstance(value, list):
        return [_move_evidence(item, rewrite) for item in value]
    if not isinstance(value, dict):
        return value
    start, end = value.get("start"), value.get("end")
    if type(start) is not int or type(end) is not int:
        return {key: _move_evidence(item, rewrite) for key, item in value.items()}
    new_start, new_end = rewrite.move(start, end)
    moved = value | {"start": new_start, "end": new_end}
    # A quotation of half an address would get past the detectors.
    if value.get("text") == rewrite.original[start:end]:
        moved["text"] = rewrite.text[new_start:new_end]
    return moved
