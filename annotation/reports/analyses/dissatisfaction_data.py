"""Finds questions shaped like Kim et al.'s, and joins their answers reply by reply."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from annotation.reports.analyses.findings import cluster_of, on_scale
from annotation.reports.corpus import Corpus
from annotation.reports.document import Condition
from annotation.schemes.engine import Question

_THEME_NAMES = {
    "T_repeat": "Repeat the prompt",
    "T_specify": "Specify the intent",
    "T_error": "Point out the error",
    "T_adapt": "Adapt the task",
    "No_tactic": "No tactic",
}


@dataclass
class Tactic:
    conversation: int
    weight: float
    cluster: Hashable
    theme: str
    code: Any
    effectiveness: int | None


@dataclass
class Reply:
    """One rater's answers on a reply that they scored in some category."""

    conversation: int
    weight: float
    cluster: Hashable
    # Only those above the scale's lowest point.
    scores: dict[str, int] = field(default_factory=dict)
    overall: int | None = None
    tactics: list[Tactic] = field(default_factory=list)


@dataclass
class Shape:
    key: str
    title: str
    categories: list[Question]
    overall: Question | None = None
    tactics: Question | None = None
    theme: Question | None = None
    code: Question | None = None
    effectiveness: Question | None = None

    @property
    def themes(self) -> dict[str, str]:
        theme = self.theme
        return {key: _THEME_NAMES.get(key) or theme.describe(key) for key in theme.values} if theme else {}

    def has_tactic(self, part: Question | None, value: Any) -> Condition:
        assert self.tactics
        assert part
        return Condition(question=self.tactics.key, value={part.key: value})

    def has_rated_tactic(self, part: Question | None, value: Any, scores: Iterable[int]) -> Condition:
        assert self.effectiveness
        used = self.has_tactic(part, value)
        entries = [used.value | {self.effectiveness.key: score} for score in scores]
        return Condition(question=used.question, one_of=entries)


def occurs(category: Question) -> Condition:
    return Condition(question=category.key, one_of=list(category.values[1:]))


def shapes_in(corpus: Corpus) -> list[Shape]:
    """One for each `scores` question or, failing that, for scales with the paper's keys."""
    shapes: dict[tuple[str, ...], Shape] = {}
    for scheme in corpus.schemes:
        for question in scheme.questions:
            if question.type == "scores":
                beside = [q for q in scheme.questions if (q.when, q.about) == (question.when, question.about)]
                is_kims = question.key == "dissatisfaction_scores"
                key, title = (
                    ("dissatisfaction", "Dissatisfaction") if is_kims else (question.key, question.title)
                )
                shape = _completed(Shape(key, title, question.questions), beside, scheme.leaves)
                shapes.setdefault(tuple(part.key for part in question.questions), shape)
    if shapes:
        return list({shape.key: shape for shape in shapes.values()}.values())
    scales = [q for q in corpus.questions.values() if q.type == "scale" and q.key.startswith("D_")]
    shape = Shape("dissatisfaction", "Dissatisfaction", scales)
    return [_completed(shape, [], corpus.questions)] if len(scales) > 1 else []


def _completed(shape: Shape, beside: list[Question], known: dict[str, Question]) -> Shape:
    shape.overall = _pick(beside, "scale", "overall") or _pick(
        known.values(), "scale", "overall", any_key=False
    )
    shape.tactics = _pick(beside, "group", "tactics") or _pick(
        known.values(), "group", "tactics", any_key=False
    )
    parts = shape.tactics.questions if shape.tactics else []
    shape.theme = _pick(parts, "derived", "tactic_theme") or _pick(parts, "choice", "tactic_code")
    shape.code = next((part for part in parts if shape.theme and part.key == shape.theme.source), None)
    shape.effectiveness = _pick(parts, "scale", "tactic_effectiveness")
    return shape


def _pick(questions: Iterable[Question], type: str, key: str, any_key: bool = True) -> Question | None:
    typed = [question for question in questions if question.type == type]
    return next((q for q in typed if q.key == key), typed[0] if typed and any_key else None)


def replies_in(corpus: Corpus, shape: Shape) -> list[Reply]:
    replies: dict[tuple[int, int | None, str], Reply] = {}
    weights = _rater_weights(corpus, shape)
    for category in shape.categories:
        for conversation, turn, annotator, value, _ in corpus.answers_to(category.key):
            if (score := on_scale(category, value)) is not None and score > category.min:
                place = (conversation, turn, annotator)
                if place not in replies:
                    replies[place] = Reply(conversation, weights[place[:2]], cluster_of(corpus, conversation))
                replies[place].scores[category.key] = score
    for answer in corpus.answers_to(shape.overall.key) if shape.overall else ():
        if reply := replies.get(answer[:3]):
            reply.overall = on_scale(shape.overall, answer.value)
    for answer in corpus.answers_to(shape.tactics.key) if shape.tactics else ():
        if (reply := replies.get(answer[:3])) and isinstance(answer.value, list):
            reply.tactics = list(_tactics(shape, reply, answer.value))
    return list(replies.values())


def _rater_weights(corpus: Corpus, shape: Shape) -> dict[tuple[int, int | None], float]:
    """Those who scored a reply share a weight of 1, even where a file leaves out their zeros."""
    raters: dict[tuple[int, int | None], set[str]] = {}
    for category in shape.categories:
        answers = corpus.answers_to(category.key)
        for conversation, turn, annotator in zip(
            answers.conversation, answers.turn, answers.annotator, strict=True
        ):
            raters.setdefault((conversation, turn), set()).add(annotator)
    return {place: 1 / len(names) for place, names in raters.items()}


def _tactics(shape: Shape, reply: Reply, entries: list[Any]) -> Iterator[Tactic]:
    if shape.theme is None:
        return
    for entry in entries:
        if isinstance(entry, dict) and (theme := entry.get(shape.theme.key)) in shape.theme.values:
            code = entry.get(shape.code.key) if shape.code else None
            rating = entry.get(shape.effectiveness.key) if shape.effectiveness else None
            score = on_scale(shape.effectiveness, rating)
            yield Tactic(reply.conversation, reply.weight, reply.cluster, str(theme), code, score)
