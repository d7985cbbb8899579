"""The figures as the pages, REST and the downloads give them."""

from typing import Any

import orjson
from django.utils.translation import gettext as _

from annotation.models.batches import Batch, Standing
from annotation.quality.agreement.conditions import condition_in_words
from annotation.quality.agreement.figures import Figures
from annotation.quality.agreement.freshness import Current
from annotation.quality.agreement.references import name_references
from annotation.quality.ratings import ratings_compared
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question
from annotation.schemes.levels import level_of

_FIGURES = ("alpha", "ci", "raw", "fleiss_kappa", "gwet_ac1", "overlap")
_COUNTS = ("units", "answers", "raters", "conversations", "lone_units")


def build_report(batch: Batch, current: Current, *, detailed: bool = True) -> dict[str, Any]:
    headlines = orjson.loads(current.row.headlines)
    details = orjson.loads(current.row.details) if detailed else {}
    names = name_references(each["id"] for found in headlines.values() for each in found["references"])
    scheme, questions = scheme_of(batch.scheme), {}
    for key, question in scheme.leaves.items():
        found = (headlines.get(key) or _unmeasured(question)) | details.get(key, {})
        found["references"] = [
            each | {"name": names[each["id"]]} for each in found["references"] if each["id"] in names
        ]
        heading = {"title": question.title, "type": question.type, "about": question.about}
        questions[key] = heading | {"condition": condition_in_words(scheme, question)} | found
    return {
        "batch": batch.pk,
        "computed_at": current.row.computed_at,
        "is_stale": current.is_stale,
        "job": current.job and current.job.pk,
        "error": current.error,
        "raters": batch.raters,
        "max_raters": batch.max_raters,
        "first_ratings": ratings_compared(batch),
        "excluded_workers": batch.enrolments.filter(standing=Standing.EXCLUDED).count(),
        "references": [{"id": each, "name": name} for each, name in names.items()],
        "questions": questions,
    }


def _unmeasured(question: Question) -> Figures:
    level = level_of(question)
    if level:
        reason = _("The figures have not been computed yet.")
    elif question.about == "person":
        reason = _("Each worker answers about themselves, so there is nothing to agree on.")
    else:
        reason = _("Answers of this kind cannot be compared by a figure. They go to adjudication.")
    return {
        "level": level,
        **dict.fromkeys(_COUNTS, 0),
        **dict.fromkeys((*_FIGURES, "labels", "confusion", "all_units")),
        "is_rare": False,
        "band": "undefined",
        "reading": f"{_('Not defined.')} {reason}",
        "reasons": dict.fromkeys((*_FIGURES, "labels", "confusion"), reason),
        "pairs": [],
        "drift": [],
        "references": [],
    }
