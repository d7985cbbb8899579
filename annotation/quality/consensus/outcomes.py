"""What the votes come to for each question of a scheme, with its conditions respected."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from annotation.quality.consensus.models import Reason
from annotation.quality.ratings import Ratings, level_of
from annotation.schemes.engine import Question, Scheme
from annotation.schemes.engine.checking import is_on

# A conversation's id and a turn.
Unit = tuple[int, int | None]
SINGLE = "single"


@dataclass(frozen=True, slots=True)
class Outcome:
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
    ratings: Mapping[str, Ratings],
    adjudicated: Adjudicated,
    *,
    method: str,
    options: Collection[str] = (),
    on_progress: Callable[[float], None] = lambda share: None,
) -> dict[str, Outcomes]:
    """By question. A unit has no outcome where its resolved answers mean that the question is not asked."""
    found: dict[str, Outcomes] = {}
    # By question and unit, the value that stands, or None while it is open.
    standing: dict[str, dict[Unit, Any]] = {}
    for number, question in enumerate(scheme.questions):
        on_progress(number / len(scheme.questions))
        if question.about == "person":
            continue
        keys = [part.key for part in question.questions] if question.type == "scores" else [question.key]
        for key in keys:
            if question.type == "derived":
                source = question.source or ""
                outcomes = _derived(question, found[source], standing[source], adjudicated.get(source, {}))
            else:
                outcomes = _from_votes(scheme.leaves[key], ratings.get(key, Ratings()), method)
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


def _from_votes(question: Question, ratings: Ratings, method: str) -> Outcomes:
    from annotation.quality.stats.consensus import find_consensus

    units, level = ratings.units, level_of(question)
    if level in (None, "spans"):
        return {unit: Outcome(raters, reason=Reason.MANUAL) for unit, raters in Counter(units).items()}
    if level == "masi":
        return _option_by_option(question, ratings, method)
    if level != "nominal":
        method = "median"
    elif not question.values:
        # "Turn 3" means something else in each conversation, so a rater has no habits to learn.
        method = "majority"
    verdicts = find_consensus(
        units, ratings.annotator, ratings.value, method=method, categories=question.values or None
    )
    return {
        unit: _outcome(
            sum(verdict.votes.values()),
            tuple(verdict.votes.items()),
            verdict.value,
            method,
            verdict.confidence,
        )
        for unit, verdict in verdicts.items()
    }


def _option_by_option(question: Question, ratings: Ratings, method: str) -> Outcomes:
    from annotation.quality.stats.consensus import find_consensus

    units = ratings.units
    by_option = {
        option: find_consensus(
            units, ratings.annotator, [option in value for value in ratings.value], method=method
        )
        for option in question.values
    }
    outcomes = {}
    for unit, raters in Counter(units).items():
        verdicts = {option: each[unit] for option, each in by_option.items()}
        votes = tuple((option, each.votes[True]) for option, each in verdicts.items() if True in each.votes)
        is_tied = any(each.value is None for each in verdicts.values())
        value = None if is_tied else [option for option, each in verdicts.items() if each.value]
        outcome = _outcome(raters, votes, value, method, min(each.confidence for each in verdicts.values()))
        outcomes[unit] = outcome.withheld(Reason.MISFIT) if value == [] and question.required else outcome
    return outcomes


def _outcome(
    raters: int, votes: tuple[tuple[Any, int], ...], value: Any, method: str, confidence: float
) -> Outcome:
    if value is None:
        return Outcome(raters, votes, reason=Reason.TIE)
    if raters == 1:
        # Nobody checked it, and a confidence of 1 would say the opposite.
        return Outcome(raters, votes, value, SINGLE)
    return Outcome(raters, votes, value, method, round(confidence, 4))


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
        outcome = replace(source, votes=tuple(votes.items()), reason="")
        if given is None:
            outcomes[unit] = outcome.withheld(Reason.PARENT)
        elif value := question.mapping.get(given, question.otherwise):
            confidence = None if unit in adjudicated else source.confidence
            outcomes[unit] = replace(outcome, value=value, method="derived", confidence=confidence)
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
