"""What the votes come to for each question of a scheme, with its conditions respected."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from annotation.models.quality import Reason
from annotation.schemes.engine import Question, Scheme
from annotation.schemes.engine.answers import is_on

# A conversation's id and a turn.
Unit = tuple[int, int | None]
SINGLE = "single"


class Outcome(NamedTuple):
    raters: int
    # Pairs of a value and its count; for multiple choice, of an option and its ticks.
    votes: tuple[tuple[Any, int], ...] = ()
    value: Any = None
    method: str = ""
    confidence: float | None = None
    # Empty where the votes gave a value.
    reason: str = ""

    def withheld(self, reason: str) -> "Outcome":
        return Outcome(self.raters, self.votes, reason=reason)


Outcomes = dict[Unit, Outcome]
# By question and unit, the value that a person settled on. None is "truly ambiguous".
Adjudicated = Mapping[str, Mapping[Unit, Any]]


def find_outcomes(
    scheme: Scheme,
    voted: Mapping[str, Outcomes],
    adjudicated: Adjudicated,
    *,
    options: Collection[str] = (),
) -> dict[str, Outcomes]:
    """By question. A unit has no outcome where its resolved answers mean that the question is not asked."""
    found: dict[str, Outcomes] = {}
    # By question and unit, the value that stands, or None while it is open.
    standing: dict[str, dict[Unit, Any]] = {}
    for question in scheme.questions:
        if question.about == "person":
            continue
        keys = [part.key for part in question.questions] if question.type == "scores" else [question.key]
        for key in keys:
            if question.type == "derived":
                source = question.source or ""
                outcomes = _derived(question, found[source], standing[source], adjudicated.get(source, {}))
            else:
                outcomes = voted.get(key, {})
            if question.when:
                is_due = question.required and is_on(question, options) and _is_always_askable(question)
                parents = standing[question.when.question]
                outcomes = _under_parent(question, outcomes, parents, adjudicated.get(key, {}), is_due)
            found[key] = outcomes
        if question.type == "scores" and question.required:
            _withhold_all_zero(keys, found, adjudicated)
        for key in keys:
            standing[key] = standing_values(found[key], adjudicated.get(key, {}))
    return found


def standing_values(outcomes: Outcomes, adjudicated: Mapping[Unit, Any]) -> dict[Unit, Any]:
    values = {unit: outcome.value for unit, outcome in outcomes.items()} | dict(adjudicated)
    for unit in adjudicated:
        if unit in outcomes and outcomes[unit].reason == Reason.MOOT:
            del values[unit]
    return values


def _derived(
    question: Question, sources: Outcomes, values: Mapping[Unit, Any], adjudicated: Collection[Unit]
) -> Outcomes:
    """Follows its source. A vote of its own could contradict that."""
    outcomes = {}
    for unit, given in values.items():
        source = sources.get(unit, Outcome(0))
        votes: Counter[str] = Counter()
        for value, count in source.votes:
            if mapped := question.mapping.get(value, question.otherwise):
                votes[mapped] += count
        outcome = source._replace(votes=tuple(votes.items()), reason="")
        if given is None:
            outcomes[unit] = outcome.withheld(Reason.PARENT)
        elif value := question.mapping.get(given, question.otherwise):
            confidence = None if unit in adjudicated else source.confidence
            outcomes[unit] = outcome._replace(value=value, method="derived", confidence=confidence)
    return outcomes


def _is_always_askable(question: Question) -> bool:
    return not question.all_needs and question.type not in ("spans", "derived")


def _under_parent(
    question: Question,
    outcomes: Outcomes,
    parents: Mapping[Unit, Any],
    adjudicated: Collection[Unit],
    is_due: bool,
) -> Outcomes:
    when = question.when
    assert when is not None
    kept = {}
    for unit, parent in parents.items():
        if parent is None:
            if unit in outcomes:
                kept[unit] = outcomes[unit].withheld(Reason.PARENT)
        elif when.holds({when.question: parent}) and (unit in outcomes or is_due or unit in adjudicated):
            kept[unit] = outcomes.get(unit) or Outcome(0, reason=Reason.UNANSWERED)
    for unit in adjudicated:
        if unit not in kept:
            is_open = unit in parents and parents[unit] is None
            kept[unit] = outcomes.get(unit, Outcome(0)).withheld(Reason.PARENT if is_open else Reason.MOOT)
    return kept


def _withhold_all_zero(keys: list[str], found: dict[str, Outcomes], adjudicated: Adjudicated) -> None:
    """Raters who each found a different fault leave every median at 0, which no rater could submit."""
    values = [standing_values(found[key], adjudicated.get(key, {})) for key in keys]
    for unit in found[keys[0]]:
        if all(each.get(unit) == 0 for each in values):
            for key in keys:
                if unit in found[key]:
                    found[key][unit] = found[key][unit].withheld(Reason.MISFIT)
