"""A settled dispute put to use: as gold, or as an example in the codebook."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import ValidationError

from accounts.models import User
from annotation.models.quality import DisputeState
from annotation.quality.adjudication.dispute import DisputeCase
from annotation.quality.adjudication.records import mask_now
from annotation.quality.gold.services import make_gold
from annotation.schemes.catalogue import lock_schemes, newest_own, scheme_of
from annotation.schemes.engine import Scheme
from annotation.schemes.services import SavePlan, create_scheme, update_scheme
from common.refusal import Refusal

QUOTED_LENGTH = 400


def settled_value(case: DisputeCase) -> Any:
    """None unless a decision with an answer is in force."""
    return case.history[0][1].value if case.history and case.dispute.state == DisputeState.SETTLED else None


def _insist_on_value(case: DisputeCase) -> Any:
    if (value := settled_value(case)) is None:
        raise Refusal(_("Settle this dispute with an answer first."))
    return value


def turn_into_gold(
    case: DisputeCase, *, actor: User, tolerance: int = 0, explanation: str = "", replace: bool = False
) -> None:
    dispute = case.dispute
    make_gold(
        case.batch,
        conversation=dispute.conversation,
        turn=dispute.turn,
        question=dispute.question,
        accepted=[_insist_on_value(case)],
        tolerance=tolerance,
        explanation=explanation,
        replace=replace,
        actor=actor,
    )


def draft_example(case: DisputeCase) -> str:
    value = _insist_on_value(case)
    text = " ".join((case.place.turn or case.turns[0])["text"].split())
    quote = f"“{text}”" if len(text) <= QUOTED_LENGTH else f"“{text[:QUOTED_LENGTH].rsplit(' ', 1)[0]}…”"
    # A choice's example stands under its name. Any other must say what the answer was.
    return quote if case.question.type == "choice" else f"{quote} → {'; '.join(case.in_lines(value))}"


@transaction.atomic
def add_example(case: DisputeCase, *, actor: User, key: str, text: str) -> SavePlan:
    """Adds it to the project's own scheme with that key, which is made as a copy if there is none."""
    value, project = _insist_on_value(case), case.batch.project
    lock_schemes(project)
    own = newest_own(project, key)
    data = (scheme_of(own) if own else case.scheme).as_data()
    if own is None:
        data |= {"key": key, "version": 1, "title": _("%s (our copy)") % case.scheme.title[:180]}
    parts = [each for question in data["questions"] for each in [question, *question.get("questions", [])]]
    entry = next((each for each in parts if each["key"] == case.question.key), None)
    if entry and case.question.type == "choice":
        entry = next((choice for choice in entry.get("choices", []) if choice["key"] == value), None)
    if entry is None:
        raise Refusal(_("The newest version of that scheme does not have this question and answer."))
    text = mask_now(case.dispute, [text])[text]
    if text not in entry.get("example", ""):
        entry["example"] = f"{entry.get('example', '')}\n{text}".strip()
    try:
        scheme = Scheme.model_validate(data)
    except ValidationError:
        raise Refusal(
            _("The examples there would be too long. Shorten this one, or remove another.")
        ) from None
    return (update_scheme if own else create_scheme)(project, scheme, actor=actor)
