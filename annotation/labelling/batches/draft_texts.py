"""Free text in a draft is stored as it was typed, so a closed batch keeps none. The other answers stay."""

from typing import Any

import orjson
from django.db.models import QuerySet

from annotation.labelling.answers.free_text import change_answers, takes_text, texts_in, without_texts
from annotation.models.answers import Label
from annotation.models.assignments import Assignment, AssignmentState
from annotation.schemes.engine import Scheme
from datasets.masking.tokens import USER_CONTENT

_READ_A_STEP = 500


def drop_unmasked_texts(assignments: QuerySet[Assignment], scheme: Scheme) -> None:
    """The revision stays, so a page that is still open can go on and submit what it shows."""
    keys = [key for key, question in scheme.leaves.items() if takes_text(question)]
    pks = list(assignments.values_list("pk", flat=True)) if keys else []
    for start in range(0, len(pks), _READ_A_STEP):
        chunk = pks[start : start + _READ_A_STEP]
        rows = Assignment.objects.filter(pk__in=chunk)
        drafts: list[Any] = list(
            rows.values("pk", "state", "revision", "text_version", "draft", "locked_answers")
        )
        labels = Label.objects.filter(
            annotation__assignment__in=chunk, annotation__is_current=True, question__in=keys
        )
        submitted = {
            (pk, str(turn), question): orjson.loads(value)
            for pk, turn, question, value in labels.values_list(
                "annotation__assignment", "turn", "question", "value"
            )
        }
        for row in drafts:
            old = {"draft": row.pop("draft"), "locked_answers": row.pop("locked_answers")}
            new: dict[str, Any] = old | {"draft": []}
            for answer in old["draft"]:
                label = submitted.get((row["pk"], str(answer.get("turn")), str(answer.get("question"))))
                new["draft"] += _with_masked_text(scheme, answer, label)
            if row["state"] != AssignmentState.SUBMITTED:
                # A settled answer cannot be given again, and a required one must not go missing.
                new["locked_answers"] = change_answers(scheme, old["locked_answers"], lambda _: USER_CONTENT)
            if new != old:
                # Whatever has written to the row since it was read has dealt with its text.
                Assignment.objects.filter(**row).update(**new)


def _with_masked_text(scheme: Scheme, answer: dict[str, Any], label: Any) -> list[Any]:
    """A text that was typed over a submitted one goes back to that, which is masked."""
    if label is None:
        return without_texts(scheme, [answer])
    if isinstance(label, str):
        return [answer | {"value": label}]
    masked = texts_in(scheme, [answer | {"value": label}])
    return change_answers(scheme, [answer], lambda text: text if text in masked else None)
