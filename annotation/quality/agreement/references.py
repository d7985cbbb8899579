"""Labels that came with a file, as something to hold the crowd against."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from django.db.models import Count, Min, Q, QuerySet
from django.utils.translation import gettext as _

from annotation.answers.models import Annotation, Source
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


def find_references(batch: Batch) -> dict[str, QuerySet[Annotation]]:
    """By id, the annotations of one annotator, or of all the people together. A model only stands alone.

    The id is that of their first annotation: a name from a file may be personal, so figures never hold one.
    """
    imported = imported_for(batch).annotate(is_model=Q(source=Source.MODEL))
    annotators = imported.values_list("annotator", "is_model").annotate(first=Min("pk"), count=Count("pk"))
    found: dict[str, QuerySet[Annotation]] = {
        str(first): imported.filter(annotator=name, is_model=is_model)
        for name, is_model, first, _count in annotators.order_by("-count", "first")[:MAX_NAMED]
    }
    people = imported_for(batch).exclude(source=Source.MODEL)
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


def reference_labels(question: Question, imported: Ratings) -> dict[Unit, Any]:
    """One label for each unit. A tie gives none, and neither does a label that the question does not have."""
    votes: dict[Unit, dict[str, Any]] = defaultdict(dict)
    for unit, name, value in zip(imported.units, imported.annotator, imported.value, strict=True):
        if (fitted := fit(question, value)) is not None:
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
