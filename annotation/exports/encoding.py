"""The many small parts of a record, encoded ahead as the JSONL writer would encode them.

That writer puts every object's keys in order, but passes a Fragment through untouched. In `bench.exporting`,
300,000 answers take 1.8 s of processor time this way, and 2.7 s as plain dictionaries.
"""

from collections.abc import Iterable
from typing import Any

import orjson
from orjson import Fragment

from datasets.formats.records import TurnRecord


def as_list(encoded: Iterable[bytes]) -> Fragment:
    return Fragment(b"[%b]" % b",".join(encoded))


def encode_answer(turn: int | None, question: str, value: str) -> bytes:
    return orjson.dumps({"turn": turn, "question": question, "value": _sorted(orjson.loads(value))})


def encode_resolution(turn: int | None, question: str, value: Any, how: Iterable[Any], tally: bytes) -> bytes:
    """`how` is the scheme, the method and the confidence. `tally` is from `encode_tally`."""
    scheme, method, confidence = how
    record = {"scheme": scheme, "turn": turn, "question": question, "value": _sorted(value), "method": method}
    if not scheme:
        del record["scheme"]
    if not method:
        del record["method"]
    if confidence is not None:
        record["confidence"] = float(confidence)
    return orjson.dumps(record)[:-1] + tally


def encode_tally(tally: dict[str, Any]) -> bytes:
    """The end of a resolution, which many have in common."""
    return b"," + orjson.dumps(tally, option=orjson.OPT_SORT_KEYS)[1:] if tally else b"}"


def encode_turns(turns: list[TurnRecord]) -> Fragment | list[TurnRecord]:
    """Only plain ones, whose keys are in order as they are loaded."""
    if any(turn["alternatives"] or turn["meta"] or "masks" in turn for turn in turns):
        return turns
    return Fragment(orjson.dumps(turns))


def encode_annotations(annotations: list[Any]) -> Fragment | list[Any]:
    """Only those without metadata, whose keys are in order as they are loaded."""
    return annotations if any("meta" in each for each in annotations) else Fragment(orjson.dumps(annotations))


def _sorted(value: Any) -> Any:
    if isinstance(value, (list, dict)):
        return Fragment(orjson.dumps(value, option=orjson.OPT_SORT_KEYS))
    return value
