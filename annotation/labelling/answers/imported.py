"""Stores the labels that come with a file exactly as given, whether or not they fit a scheme."""

import hashlib
from collections.abc import Iterator
from typing import Any

from django.db import connection, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.labelling.answers.selectors import SchemeFinder, scheme_finder
from annotation.models.answers import Annotation, Label, Resolution
from annotation.schemes.engine import check_answers
from common.bulk import as_json, insert_rows
from datasets.formats.records import MAX_NAME_LENGTH, AnnotationRecord, ConversationRecord
from datasets.hooks import Imported
from datasets.models import Conversation, Dataset

MAX_PLACES_IN_REMARK = 10


@transaction.atomic
def store_imported_labels(dataset: Dataset, imported: Imported) -> list[tuple[Conversation, str]]:
    """Gives back the lines for the import report."""
    _store_annotations(imported)
    _store_resolutions(imported)
    labelled = [(conversation, record) for conversation, record in imported if record["annotations"]]
    find = scheme_finder(dataset.project)
    return [(conversation, remark) for conversation, record in labelled for remark in _remarks(record, find)]


def _store_annotations(imported: Imported) -> None:
    given = [(conversation.pk, item) for conversation, record in imported for item in record["annotations"]]
    if not given:
        return
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    columns = "conversation_id scheme scheme_version annotator source meta is_current is_surplus created_at"
    rows = ((conversation, *_heading(item), True, False, now) for conversation, item in given)
    insert_rows(Annotation, columns.split(), rows)
    # Ids rise in the order of insertion, and nothing else labels a conversation that is being imported.
    stored = Annotation.objects.filter(conversation__in={conversation for conversation, _item in given})
    ids = list(stored.order_by("-pk").values_list("pk", flat=True)[: len(given)])
    insert_rows(
        Label,
        ("annotation_id", "turn", "question", "value"),
        (
            (pk, answer["turn"], _fit(answer["question"]), as_json(answer["value"]))
            for pk, (_conversation, item) in zip(reversed(ids), given, strict=True)
            for answer in item["answers"]
        ),
    )


def _heading(item: AnnotationRecord) -> tuple[Any, ...]:
    scheme, annotator = _fit(item["scheme"]), _fit(item["annotator"])
    return scheme, item.get("scheme_version"), annotator, item["source"], as_json(item.get("meta", {}))


def _store_resolutions(imported: Imported) -> None:
    rows = [
        (conversation.pk, *_resolution_row(resolution))
        for conversation, record in imported
        for resolution in record.get("resolutions", ())
    ]
    if rows:
        columns = ("conversation_id", "scheme", "turn", "question", "value", "method", "confidence", "extra")
        insert_rows(Resolution, columns, rows)


def _resolution_row(resolution: dict[str, Any]) -> tuple[Any, ...]:
    extra = dict(resolution)
    turn, question, value = extra.pop("turn"), _fit(extra.pop("question")), as_json(extra.pop("value"))
    scheme, method = (extra.pop(key) if _is_name(extra.get(key)) else "" for key in ("scheme", "method"))
    confidence = extra.get("confidence")
    is_number = (
        confidence is not None and type(confidence) in (int, float) and float(confidence) == confidence
    )
    confidence = float(extra.pop("confidence")) if is_number else None
    return scheme, turn, question, value, method, confidence, as_json(extra)


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and 0 < len(value) <= MAX_NAME_LENGTH


def _fit(name: str) -> str:
    """Masking can lengthen a name. Postgres would refuse it, and SQLite would keep it."""
    if len(name) <= MAX_NAME_LENGTH:
        return name
    # The sum keeps apart two names that begin alike.
    ending = "…" + hashlib.sha256(name.encode()).hexdigest()[:12]
    return name[: MAX_NAME_LENGTH - len(ending)] + ending


def _remarks(record: ConversationRecord, find: SchemeFinder) -> Iterator[str]:
    """Names places by number, and questions only by the scheme's own keys: the rest could be anything."""
    for index, item in enumerate(record["annotations"]):
        names = (item["scheme"], item["annotator"], *(answer["question"] for answer in item["answers"]))
        if max(map(len, names)) > MAX_NAME_LENGTH:
            yield _(
                "annotations[%(index)d] has a name of over %(limit)d characters, which was shortened."
            ) % {
                "index": index,
                "limit": MAX_NAME_LENGTH,
            }
        scheme = find(item["scheme"], item.get("scheme_version"))
        if scheme is None:
            continue
        checked = check_answers(
            scheme, record["turns"], item["answers"], personas=record["personas"], partial=True
        )
        places = list(
            dict.fromkeys(
                _place(problem.turn, problem.question if problem.question in scheme.leaves else None)
                for problem in checked.problems
            )
        )
        if len(places) > MAX_PLACES_IN_REMARK:
            more = _("and %(count)d more") % {"count": len(places) - MAX_PLACES_IN_REMARK}
            places[MAX_PLACES_IN_REMARK:] = [more]
        if places:
            yield _(
                "annotations[%(index)d] has answers that do not fit the scheme “%(scheme)s”: %(places)s. "
                "They were kept as given."
            ) % {"index": index, "scheme": scheme.key, "places": ", ".join(places)}


def _place(turn: int | None, question: str | None) -> str:
    question = question or _("an unknown question")
    if turn is None:
        return question
    return _("%(question)s on turns[%(turn)s]") % {"question": question, "turn": turn}
