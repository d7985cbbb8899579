"""Labels that came with a file, as something to hold the crowd against."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from django.db.models import Count, Min, QuerySet
from django.utils.translation import gettext as _

from annotation.answers.models import Annotation
from annotation.batches.models import Batch
from annotation.quality.ratings import Ratings
from annotation.schemes.engine import Question
from annotation.schemes.engine.definition import TIE
from annotation.schemes.engine.values import FITTERS, Place, Unfit, whole_number
from annotation.workbench.moves import is_span
from datasets.bulk import as_json

Unit = tuple[int, int | None]

POOLED = "all"
MAX_NAMED = 5


def imported_for(batch: Batch) -> QuerySet[Annotation]:
    return Annotation.objects.counted().filter(
        batch=None, conversation__in=batch.items.values("conversation")
    )


def find_references(batch: Batch) -> dict[str, str | None]:
    """By id, the annotator, or None for all of them together.

    The id is that of their first annotation: a name from a file may be personal, so figures never hold one.
    """
    annotators = imported_for(batch).values_list("annotator").annotate(first=Min("pk"), count=Count("pk"))
    busiest = annotators.order_by("-count", "first")[:MAX_NAMED]
    found: dict[str, str | None] = {str(first): name for name, first, _count in busiest}
    return found | {POOLED: None} if len(found) > 1 else found


def name_references(ids: Iterable[str]) -> dict[str, str]:
    """Leaves out any whose annotation has been erased since."""
    wanted = list(dict.fromkeys(ids))
    rows = Annotation.objects.filter(pk__in=[each for each in wanted if each != POOLED])
    names = {str(pk): name for pk, name in rows.values_list("pk", "annotator")}
    names[POOLED] = _("All imported labels, by majority")
    return {each: names[each] for each in wanted if each in names}


def reference_labels(question: Question, imported: Ratings, annotator: str | None) -> dict[Unit, Any]:
    """One label for each unit. A tie gives none, and neither does a label that the question does not have."""
    votes: dict[Unit, dict[str, Any]] = defaultdict(dict)
    for unit, name, value in zip(imported.units, imported.annotator, imported.value, strict=True):
        if annotator in (None, name) and (fitted := fit(question, value)) is not None:
            votes[unit][name] = fitted
    winners = {unit: _majority(list(given.values())) for unit, given in votes.items()}
    return {unit: value for unit, value in winners.items() if value is not None}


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


def _majority(values: list[Any]) -> Any:
    if len(values) == 1:
        return values[0]
    texts = [as_json(value) for value in values]
    (first, most), *others = Counter(texts).most_common(2)
    return None if others and others[0][1] == most else values[texts.index(first)]
