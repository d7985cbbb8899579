"""Rules that pause a worker after a submit. Each reads only answers submitted since the last resume."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import takewhile
from statistics import median
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.labelling.batches.adaptive_raters import add_rater_if_unsure, compared_questions
from annotation.labelling.batches.lifecycle import lock_batch
from annotation.models.answers import Annotation, Label
from annotation.models.assignments import Assignment, AssignmentState
from annotation.models.batches import Batch, Enrolment, Standing
from annotation.quality.ratings import counted_in
from annotation.quality.workers.evidence import gold_marks_since
from annotation.quality.workers.status import MAX_REASON, set_standing
from annotation.schemes.catalogue import scheme_of
from common.refusal import Refusal

BOUNDS: dict[str, tuple[float, float]] = {
    "min_gold_accuracy": (0.01, 1),
    "min_gold_answers": (1, 1000),
    "min_seconds_per_turn": (0.1, 3600),
    "max_run": (3, 500),
}
DEFAULT_GOLD_ANSWERS = 10
PACE_ITEMS = 5
# A run is set against this many of the others' latest answers, and waits until there are a few.
OTHERS_READ, LEAST_OTHERS = 1000, 10
UNLIKELY_RUN = 0.01


@transaction.atomic
def set_rules(batch: Batch, changes: Mapping[str, float | None], *, actor: User | None) -> None:
    """None turns a rule off. Those that are not named stay as they are."""
    for name, value in changes.items():
        if name not in BOUNDS:
            raise Refusal(_("There is no rule “%(name)s”.") % {"name": name[:60]})
        least, most = BOUNDS[name]
        if value is not None and not least <= value <= most:
            raise Refusal(
                _("%(name)s must be from %(least)s to %(most)s.")
                % {"name": name, "least": least, "most": most}
            )
    lock_batch(batch)
    rules = {name: value for name, value in {**batch.pause_rules, **changes}.items() if value is not None}
    if "min_gold_accuracy" in rules:
        rules.setdefault("min_gold_answers", DEFAULT_GOLD_ANSWERS)
    else:
        rules.pop("min_gold_answers", None)
    if rules != batch.pause_rules:
        batch.pause_rules = rules
        batch.save(update_fields=["pause_rules"])
        audit.record(
            "batch.rules_changed",
            project=batch.project,
            actor=actor,
            target=batch,
            batch=batch.pk,
            rules=rules,
        )


def apply_rules(assignment: Assignment) -> None:
    """Call with the worker locked, once the submission is written."""
    enrolment = assignment.enrolment
    enrolment.refresh_from_db(fields=["standing", "resumed_at"])
    if enrolment.standing != Standing.ACTIVE:
        return
    rules = enrolment.batch.pause_rules
    for rule, check in (
        ("min_gold_accuracy", _misses_gold),
        ("min_seconds_per_turn", _too_fast),
        ("max_run", _repeats),
    ):
        if rule in rules and (reason := check(enrolment, rules)):
            set_standing(
                enrolment, Standing.PAUSED, "worker.paused", reason=reason[:MAX_REASON], actor=None, rule=rule
            )
            return


def _latest_first(enrolment: Enrolment) -> QuerySet[Assignment]:
    # A revision keeps its first time, so changing old work does not make it new evidence.
    since = {"finished_at__gt": enrolment.resumed_at} if enrolment.resumed_at else {}
    submitted = enrolment.assignments.filter(state=AssignmentState.SUBMITTED, item__is_erased=False, **since)
    return submitted.order_by("-finished_at")


def _misses_gold(enrolment: Enrolment, rules: dict[str, Any]) -> str | None:
    marks = gold_marks_since(enrolment, enrolment.resumed_at)
    if len(marks) < rules["min_gold_answers"] or sum(marks) / len(marks) >= rules["min_gold_accuracy"]:
        return None
    numbers = {"right": sum(marks), "all": len(marks), "mark": f"{rules['min_gold_accuracy']:.0%}"}
    return _("%(right)d of %(all)d gold answers were right, which is below %(mark)s.") % numbers


def _too_fast(enrolment: Enrolment, rules: dict[str, Any]) -> str | None:
    length = Coalesce("item__end", "item__conversation__turn_count") - F("item__start")
    rows = _latest_first(enrolment).values_list("active_seconds", "claimed_at", "finished_at", length)
    paces = [
        (active or (finished - claimed).total_seconds()) / max(turns, 1)
        for active, claimed, finished, turns in rows[:PACE_ITEMS]
    ]
    if len(paces) < PACE_ITEMS or median(paces) >= rules["min_seconds_per_turn"]:
        return None
    numbers = {"pace": median(paces), "items": PACE_ITEMS, "mark": rules["min_seconds_per_turn"]}
    return _("Their last %(items)d items took %(pace).1f seconds a turn, which is below %(mark)g.") % numbers


def _repeats(enrolment: Enrolment, rules: dict[str, Any]) -> str | None:
    most, questions = rules["max_run"], compared_questions(scheme_of(enrolment.batch.scheme))
    annotations = Annotation.objects.current().filter(assignment__in=_latest_first(enrolment)[: most + 1])
    labels = Label.objects.filter(annotation__in=annotations, question__in=list(questions))
    given = defaultdict(list)
    # Enough for every question to show a run, without reading hundreds of long conversations.
    latest = labels.order_by("-annotation__assignment__finished_at", "-turn")[
        : 4 * (most + 1) * len(questions)
    ]
    for key, value in latest.values_list("question", "value"):
        given[key].append(value)
    for key, values in given.items():
        length = len(list(takewhile(values[0].__eq__, values)))
        if length > most and _is_unusual(enrolment, key, values[0], length):
            words = {"title": questions[key].title, "count": length}
            return _("They gave the same answer to “%(title)s” %(count)d times in a row.") % words
    return None


def _is_unusual(enrolment: Enrolment, question: str, value: str, length: int) -> bool:
    others = counted_in(enrolment.batch).exclude(annotator=enrolment.annotator.pseudonym).order_by("-pk")
    labels = Label.objects.filter(annotation__in=others.values("pk")[:OTHERS_READ], question=question)
    theirs = list(labels.order_by("-pk").values_list("value", flat=True)[:OTHERS_READ])
    share = (theirs.count(value) + 1) / (len(theirs) + 1)
    return len(theirs) >= LEAST_OTHERS and share**length < UNLIKELY_RUN


def after_submit(assignment: Assignment) -> None:
    """Called in the submit's transaction, with the worker locked and the annotation written."""
    batch = assignment.enrolment.batch
    if batch.pause_rules:
        apply_rules(assignment)
    # Last, so that the item's lock is held briefly.
    if batch.max_raters and not assignment.is_surplus:
        add_rater_if_unsure(batch, assignment.item_id)
