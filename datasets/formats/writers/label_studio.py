"""Label Studio's JSON, a task for each conversation, zipped with the labelling config that it needs."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any, BinaryIO

from datasets.formats.files.folders import Folder
from datasets.formats.label_studio_results import ANNOTATOR, RESOLVED
from datasets.formats.records import ConversationRecord
from datasets.formats.writer import DEFAULTS, WriteOptions, Writer
from datasets.formats.writers.chat_labels import (
    Object,
    Omissions,
    Values,
    in_key_order,
    json_line,
    question_types,
    resolutions_by_batch,
    values_of,
)
from datasets.formats.writers.label_studio_config import CHAT, Config

# Up to three words. A config reads `$` as the start of a variable.
_LABEL = re.compile(r"[^\s$]{1,60}( [^\s$]{1,30}){0,2}")
_MOST_LABELS = 200


def write(
    records: Iterable[ConversationRecord], file: BinaryIO, options: WriteOptions = DEFAULTS
) -> list[str]:
    tasks = _Tasks(options)
    with Folder(file) as folder:
        with folder.open("tasks.json") as target:
            target.write(b"[")
            for number, record in enumerate(records, 1):
                target.write((b"\n" if number == 1 else b",\n") + json_line(tasks.task(record, number)))
            target.write(b"\n]\n")
        folder.add("config.xml", tasks.config.as_xml())
    return tasks.omitted.notes()


class _Tasks:
    def __init__(self, options: WriteOptions) -> None:
        self._splits = options.splits
        self._types = question_types(options)
        self.config = Config(options)
        self.omitted = Omissions()
        self._annotation_ids = count(1)

    def task(self, record: ConversationRecord, number: int) -> Object:
        turns = record["turns"]
        texts = [turn["text"] for turn in turns]
        self.omitted["Alternative replies left out"] += sum(len(turn["alternatives"]) for turn in turns)
        annotations, predictions = [], []
        for item in record["annotations"]:
            result = self._results(values_of(item["answers"]), item["scheme"], texts)
            if item["source"] == "model":
                predictions.append({"model_version": item["annotator"], "result": result})
            else:
                annotations.append(self._annotation(item["annotator"], result, is_resolved=False))
        for group in resolutions_by_batch(record):
            result = self._results(values_of(group), str(group[0].get("scheme")), texts)
            annotations.append(self._annotation(RESOLVED, result, is_resolved=True))
        # Label Studio gives tasks ids of its own.
        data = {
            "dialogue": [{"author": turn["role"], "text": turn["text"]} for turn in turns],
            "turnmark_id": record["id"],
        }
        return {
            "id": number,
            "data": data | ({"split": record["split"]} if self._splits else {}),
            "meta": in_key_order(record["meta"]),
            "annotations": annotations,
            "predictions": predictions,
        }

    def _annotation(self, annotator: str, result: list[Object], *, is_resolved: bool) -> Object:
        """An import drops unknown keys, and fails on a `completed_by` who has no account. Results survive."""
        name = {"from_name": ANNOTATOR, "to_name": CHAT, "type": "textarea", "value": {"text": [annotator]}}
        return {
            "id": next(self._annotation_ids),
            "completed_by": None,
            ANNOTATOR: annotator,
            "was_cancelled": False,
            "ground_truth": is_resolved,
            "result": [*result, {"id": ANNOTATOR, **name, "readonly": True}],
        }

    def _results(self, values: Values, scheme: str, texts: list[str]) -> list[Object]:
        results: list[Object] = []
        for (turn, question), value in values.items():
            for name, kind, content in self._parts(values, scheme, turn, question, value, texts):
                # Results that share an id describe one region, so a turn's numbers and notes go together.
                is_shared = turn is not None and kind != "paragraphlabels"
                id = f"turn{turn}" if is_shared else f"r{len(results)}"
                results.append({"id": id, "from_name": name, "to_name": CHAT, "type": kind, "value": content})
        return results

    def _parts(
        self, values: Values, scheme: str, turn: int | None, question: str, value: Any, texts: list[str]
    ) -> Iterator[tuple[str, str, Object]]:
        on_turn = turn is not None
        if turn is not None and _are_spans(value, texts[turn]):
            # An import from Label Studio keeps a label's spans under `question:label`.
            name, _, label = question.partition(":")
            if _is_label(label := label or name):
                control = self.config.control(name, "paragraphlabels", on_turn)
                control.labels[label] = None
                for span in value:
                    region = _region(turn, texts[turn], span["start"], span["end"])
                    yield control.name, control.kind, region | {control.kind: [label]}
                return
        region = {} if turn is None else _region(turn, texts[turn], 0, len(texts[turn]))
        given = value if isinstance(value, list) else [value]
        labels = [json.dumps(item) if isinstance(item, bool) else item for item in given]
        is_text = self._types.get((scheme, question)) in ("text", "date")
        if not is_text and all(map(_is_label, labels)):
            labels = [x for x in labels if turn is None or (turn, f"{question}:{x}") not in values]
            if not labels:
                return
            control = self.config.control(question, "paragraphlabels" if on_turn else "choices", on_turn)
            # Without a scheme, only their variety tells short free text from labels.
            if len(control.labels) < _MOST_LABELS or all(label in control.labels for label in labels):
                control.labels |= dict.fromkeys(labels)
                control.takes_several |= len(labels) > 1
                yield control.name, control.kind, region | {control.kind: labels}
                return
        region.pop("text", None)
        if type(value) in (int, float):
            yield self.config.control(question, "number", on_turn).name, "number", region | {"number": value}
            return
        if not all(isinstance(item, str) for item in given):
            self.omitted["Answers written as JSON text, as no control fits them"] += 1
            given = [json_line(in_key_order(value)).decode()]
        yield self.config.control(question, "textarea", on_turn).name, "textarea", region | {"text": given}


def _is_label(value: Any) -> bool:
    return isinstance(value, str) and bool(_LABEL.fullmatch(value)) and value.isprintable()


def _are_spans(value: Any, text: str) -> bool:
    return isinstance(value, list) and all(
        isinstance(span, dict)
        and span.keys() == {"start", "end"}
        and type(span["start"]) is type(span["end"]) is int
        and 0 <= span["start"] <= span["end"] <= len(text)
        for span in value or [None]
    )


def _region(turn: int, text: str, start: int, end: int) -> Object:
    """A browser counts UTF-16 units, two for an emoji."""
    first, last = (len(text[:offset].encode("utf-16-le", "surrogatepass")) // 2 for offset in (start, end))
    return {
        "start": str(turn),
        "end": str(turn),
        "startOffset": first,
        "endOffset": last,
        "text": text[start:end],
    }


WRITER = Writer(
    "Label Studio JSON, with its config",
    "zip",
    "application/zip",
    write,
    cannot_hold="Personas, contributors, speakers' names, alternatives, masks, and the votes behind a "
    "resolved label. Repeated groups, such as tactics, become JSON text.",
    is_folder=True,
)
