"""The results of one Label Studio annotation, as answers."""

from collections.abc import Iterator
from typing import Any

from datasets.formats.structured import Object, as_object

# The result that names who gave an annotation that Turnmark exported.
ANNOTATOR = "turnmark_annotator"
# The annotator that an export names for resolved labels.
RESOLVED = "resolved"
_SPAN_TYPES = ("paragraphlabels", "labels")
_OFF_TEXT = "A label that points outside the dialogue was left out, here and wherever else it occurs."
_NO_VALUE = "Relations and other results without a label were left out, here and wherever else they occur."


def answers_of(
    results: list[Object], texts: list[str], regions: dict[str, int], fields: list[str]
) -> tuple[list[Object], list[str]]:
    """`regions` gives the turn of each chat message's id, and `fields` the data keys that became turns."""
    values: dict[tuple[int | None, str], list[Any]] = {}
    evidence: dict[tuple[int | None, str], list[Object]] = {}
    notes = []
    for result in results:
        kind, value = str(result.get("type")).lower(), as_object(result.get("value"))
        if kind == "chatmessage" or result.get("from_name") == ANNOTATOR:
            continue
        given = value.get({"textarea": "text", "pairwise": "selected"}.get(kind, kind))
        if given is None:
            notes.append(_NO_VALUE)
            continue
        labels = given if isinstance(given, list) else [given]
        if kind == "taxonomy":
            labels = [" > ".join(map(str, path)) if isinstance(path, list) else path for path in labels]
        question = str(result.get("from_name") or kind)
        try:
            spans = list(_spans(result, value, texts, fields))
        except (KeyError, TypeError, ValueError, OverflowError):
            notes.append(_OFF_TEXT)
            continue
        turns: list[int | None] = [span[0] for span in spans]
        for turn in turns or [regions.get(str(result.get("id")))]:
            known = values.setdefault((turn, question), [])
            known += [label for label in labels if label not in known]
        for turn, start, end in spans:
            for label in labels if kind in _SPAN_TYPES and start < end else ():
                evidence.setdefault((turn, f"{question}:{label}"), []).append({"start": start, "end": end})
    answers = {
        place: labels[0] if len(labels) == 1 else labels for place, labels in values.items()
    } | evidence
    return [
        {"turn": turn, "question": question, "value": value} for (turn, question), value in answers.items()
    ], notes


def _spans(
    result: Object, value: Object, texts: list[str], fields: list[str]
) -> Iterator[tuple[int, int, int]]:
    if "startOffset" in value:
        first, last = int(value["start"]), int(value["end"])
        if not 0 <= first <= last < len(texts):
            raise ValueError
        for turn in range(first, last + 1):
            start = _code_points(texts[turn], value["startOffset"]) if turn == first else 0
            end = _code_points(texts[turn], value["endOffset"]) if turn == last else len(texts[turn])
            yield turn, start, end
    elif "start" in value:
        turn = 0 if len(texts) == 1 else fields.index(str(result.get("to_name")))
        text, start, end = texts[turn], int(value["start"]), int(value["end"])
        # Versions of the Text tag differ in how they count. The quoted text shows which this was.
        if text[start:end] != value.get("text"):
            start, end = _code_points(text, start), _code_points(text, end)
        if not 0 <= start <= end:
            raise ValueError
        yield turn, start, min(end, len(text))


def _code_points(text: str, units: Any) -> int:
    """A browser counts an emoji as two."""
    before = text.encode("utf-16-le", "surrogatepass")[: 2 * max(int(units), 0)]
    return len(before.decode("utf-16-le", "surrogatepass"))
