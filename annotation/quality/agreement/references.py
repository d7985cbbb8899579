"""Labels that came with a file, as something to hold the crowd against."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from django.db.models import Count, Min, Q, QuerySet
from django.utils.translation import gettext as _

from annotation.labelling.assignments.span_offsets import is_span
from annotation.models.answers import Annotation, AnnotationSource
from annotation.models.batches import Batch
from annotation.quality.ratings import Owners, Ratings
from annotation.quality.stats.consensus import find_winners
from annotation.quality.stats.raters import REFERENCE
from annotation.quality.stats.table import is_first, narrow
from annotation.schemes.engine import Question
from annotation.schemes.engine.questions import TIE
from annotation.schemes.engine.values import FITTERS, Place, Unfit, whole_number
from common.bulk import as_json

POOLED = "all"
MAX_NAMED = 5


def imported_for(batch: Batch) -> QuerySet[Annotation]:
    return Annotation.objects.counted().filter(
        batch=None, conversation__in=batch.items.values("conversation")
    )


def find_references(batch: Batch) -> dict[str, QuerySet[Annotation]]:
    """By id, the annotations of one annotator, or of all the people together. A model only stands alone.

    The id is that of their first annotation: a name from a file may be personal, so figures never hold one.
    """
    imported = imported_for(batch).annotate(is_model=Q(source=AnnotationSource.MODEL))
    annotators = imported.values_list("annotator", "is_model").annotate(first=Min("pk"), count=Count("pk"))
    found: dict[str, QuerySet[Annotation]] = {
        str(first): imported.filter(annotator=name, is_model=is_model)
        for name, is_model, first, _count in annotators.order_by("-count", "first")[:MAX_NAMED]
    }
    people = imported_for(batch).exclude(source=AnnotationSource.MODEL)
    if len(found) > 1 and people.values("annotator").distinct().order_by()[:2].count() > 1:
        return found | {POOLED: people}
    return found


def name_references(ids: Iterable[str]) -> dict[str, str]:
    """Leaves out any whose annotation has been erased since."""
    wanted = list(dict.fromkeys(ids))
    rows = Annotation.objects.filter(pk__in=[each for each in wanted if each != POOLED])
    names = {str(pk): name for pk, name in rows.values_list("pk", "annotator")}
    names[POOLED] = _("All people's imported labels, by majority")
    return {each: names[each] for each in wanted if each in names}


def reference_labels(question: Question, imported: Ratings) -> Ratings:
    """One label for each unit. A tie gives none, and neither does a label that the question does not have."""
    fitted = [fit(question, value) for value in imported.values]
    texts = [None if value is None else as_json(value) for value in fitted]
    table = replace(imported, values=texts).table("nominal")
    if not len(table.unit):
        return imported.only(slice(0))
    winner = find_winners(table.unit, table.rater, table.value, "majority")[0]
    rows = np.flatnonzero(table.value == winner[table.unit])
    return replace(imported.only(table.position[rows[is_first(table.unit[rows])]]), values=fitted)


def with_reference(given: Ratings, labels: Ratings) -> Ratings:
    """The workers' answers, and then the labels as those of one more rater."""
    ours, theirs = given.owners, labels.owners
    owners = Owners(
        np.concatenate([ours.pk, theirs.pk]),
        np.concatenate([ours.conversation, theirs.conversation]),
        narrow(np.concatenate([ours.rater, np.full(len(theirs.pk), len(ours.names))])),
        [*ours.names, REFERENCE],
    )
    return Ratings(
        owners,
        np.concatenate([given.owner, labels.owner + len(ours.pk)]),
        np.concatenate([given.turn, labels.turn]),
        np.concatenate([given.code, narrow(labels.code.astype(np.intp) + len(given.values))]),
        [*given.values, *labels.values],
    )


def fit(question: Question, value: Any) -> Any:
    """The value as a worker's would be stored, or None. A file's value can be anything, even private text."""
    match question.type:
        case "derived":
            return value if value in question.values else None
        case "alternative" if value == TIE:
            return TIE
        case "turn" | "persona_line" | "alternative":
            number = whole_number(value)
            return number if number is not None and 0 <= number < 2**31 else None
        case "spans":
            if not isinstance(value, list) or not all(map(is_span, value)):
                return None
            return [{"start": int(span["start"]), "end": int(span["end"])} for span in value]
    try:
        return FITTERS[question.type](question, value, Place((), None))
    except Unfit:
        return None
