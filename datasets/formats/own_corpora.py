"""Turnmark's own Hugging Face and ConvoKit exports, read back into the conversations that they came from."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

import orjson

from datasets.formats.files.source import Source
from datasets.formats.records import BadRecord, Candidate, Note
from datasets.formats.structured import Object, as_object, convert_each, objects, records, rest, sample
from datasets.formats.writer import SPLITS

_CONVERSATION = {"id", "turns", "meta", "personas", "contributor"}
_LABEL = {"conversation", "turn", "text", "scheme", "question", "value", "value_type"}
_AUTHOR = ("scheme", "scheme_version", "annotator", "source", "meta")
_RESOLUTION = ("scheme", "turn", "question", "value", "method", "confidence", "raters", "votes", "batch")


def recognises(source: Source) -> bool:
    """The Hugging Face table of conversations, whose metadata is JSON text."""
    found = sample(source)
    return bool(found) and all(
        record.keys() >= _CONVERSATION
        and record.keys().isdisjoint(("annotations", "resolutions"))
        and isinstance(record["meta"], str | None)
        for record in found
    )


def is_companion(source: Source) -> bool:
    return _is_labels(source) and any(map(recognises, _of_same_split(source)))


def read(source: Source) -> Iterator[Candidate | Note]:
    tables = [_Labels(other) for other in _of_same_split(source) if _is_labels(other)]
    split = _split_of(source)

    def conversation(data: Object) -> Iterator[Object]:
        turns = objects(data.get("turns"), "turns")
        yield from_tables(
            data | split, [row for table in tables for row in table.take(data.get("id"), turns)]
        )

    yield from convert_each(records(source), conversation)
    if any(table.row for table in tables):
        yield Note(0, "skipped", "The labels do not follow the conversations' order, so some were left out.")


def from_tables(data: Object, rows: list[Object]) -> Object:
    """A conversation whose parts are JSON text, and its rows of answers and of resolved labels."""
    turns = [
        turn | {key: _parsed(turn.get(key), key) for key in ("alternatives", "masks", "meta")}
        for turn in objects(data.get("turns"), "turns")
    ]
    labels = list(map(_label, rows))
    parts = {key: _parsed(data.get(key), key) for key in ("meta", "personas", "contributor")}
    answers = [label for label in labels if "annotator" in label]
    resolutions = [
        {key: label[key] for key in _RESOLUTION if label.get(key) is not None or key in ("turn", "value")}
        for label in labels
        if "annotator" not in label
    ]
    return data | parts | {"turns": turns} | _with_labels(answers, resolutions)


def is_own_convokit(meta: Object) -> bool:
    return meta.keys() >= {"id", "meta", "personas", "contributor"} and isinstance(meta["contributor"], dict)


def from_convokit(about: Object, utterances: list[Object], speakers: Mapping[str, Object]) -> Object:
    """`about` is the conversation's metadata. What someone has added to the corpus stays, as unknown keys."""
    metas = [as_object(utterance.get("meta")) for utterance in utterances]
    turns = [
        rest(meta, ("answers", "resolved"))
        | {
            "text": utterance.get("text"),
            "speaker": speakers.get(str(utterance.get("speaker")), {}).get("name"),
        }
        for utterance, meta in zip(utterances, metas, strict=True)
    ]
    answers, resolutions = (
        [
            label | {"turn": turn}
            for turn, meta in (*enumerate(metas), (None, about))
            for label in objects(meta.get(kind), kind)
        ]
        for kind in ("answers", "resolved")
    )
    return rest(about, ("answers", "resolved")) | {"turns": turns} | _with_labels(answers, resolutions)


def _with_labels(answers: Iterable[Object], resolutions: list[Object]) -> Object:
    """Each answer repeats its annotation's fields."""
    annotations: dict[str, Object] = {}
    for answer in answers:
        author = {key: answer[key] for key in _AUTHOR if answer.get(key) is not None}
        annotation = annotations.setdefault(repr(author), author | {"answers": []})
        annotation["answers"].append({key: answer.get(key) for key in ("turn", "question", "value")})
    return {"annotations": list(annotations.values()), "resolutions": resolutions or None}


class _Labels:
    """A table of labels, which is in the order of the conversations."""

    def __init__(self, source: Source) -> None:
        self._rows = (item.data for item in records(source) if isinstance(item, Candidate))
        self.row = as_object(next(self._rows, None))

    def take(self, id: Any, turns: list[Object]) -> Iterator[Object]:
        texts = {None: None} | {index: turn.get("text") for index, turn in enumerate(turns)}
        # The text tells apart two conversations with one id.
        while self.row and self.row["conversation"] == id and texts.get(self.row["turn"]) == self.row["text"]:
            yield self.row
            self.row = as_object(next(self._rows, None))


def _label(row: Object) -> Object:
    meta = as_object(_parsed(row.get("meta"), "meta")) | ({"batch": row["batch"]} if row.get("batch") else {})
    value = row["value"] if row["value_type"] == "text" else _parsed(row["value"], "value")
    return row | {"value": value, "meta": meta or None, "votes": _parsed(row.get("votes"), "votes")}


def _parsed(text: Any, at: str) -> Any:
    try:
        return orjson.loads(text) if isinstance(text, str) else text
    except orjson.JSONDecodeError:
        raise BadRecord(f"{at} is not valid JSON") from None


def _is_labels(source: Source) -> bool:
    return source.first_bytes.startswith(b"PAR1") and any(row.keys() >= _LABEL for row in sample(source))


def _split_of(source: Source) -> Object:
    """An export with no splits is all in the file for training."""
    name = PurePosixPath(source.name)
    beside = (PurePosixPath(each.name) for each in (source, *source.sidecars()))
    splits = {path.stem for path in beside if path.parent == name.parent}.intersection(SPLITS)
    return {"split": name.stem} if name.stem in splits and splits != {"train"} else {}


def _of_same_split(source: Source) -> list[Source]:
    name = PurePosixPath(source.name)
    return [
        other
        for other in source.sidecars()
        if (path := PurePosixPath(other.name)).name == name.name and path.parent.parent == name.parent.parent
    ]
