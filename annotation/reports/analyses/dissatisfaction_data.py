"""Finds questions shaped like Kim et al.'s, and joins their answers reply by reply."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from annotation.reports.analyses.coverage import Place, left_out, sizes, units_in
from annotation.reports.analyses.findings import cluster_of, on_scale, total
from annotation.reports.answers import Answer, Answers, batch_of, is_vote
from annotation.reports.corpus import Corpus
from annotation.reports.document import Condition
from annotation.schemes.engine import Question
from annotation.schemes.engine.questions import Condition as When

# Conversation, turn and annotator.
Rated = tuple[int, int | None, str]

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
    annotator: str


@dataclass
class Reply:
    """One rater's answers on a reply that they scored in some category."""

    conversation: int
    weight: float
    cluster: Hashable
    # Only those above the scale's lowest point.
    scores: dict[str, int] = field(default_factory=dict)
    overall: float | None = None
    tactics: list[Tactic] = field(default_factory=list)
    turn: int | None = None
    annotator: str = ""


@dataclass
class Shape:
    key: str
    title: str
    categories: list[Question]
    # What an answer must be for the categories to be asked.
    when: When | None = None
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
                shape = _completed(
                    Shape(key, title, question.questions, question.when), beside, scheme.leaves
                )
                shapes.setdefault(tuple(part.key for part in question.questions), shape)
    if shapes:
        return list({shape.key: shape for shape in shapes.values()}.values())
    scales = [q for q in corpus.questions.values() if q.type == "scale" and q.key.startswith("D_")]
    shape = Shape("dissatisfaction", "Dissatisfaction", scales, scales[0].when if scales else None)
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
    scores: dict[Rated, dict[str, int]] = defaultdict(dict)
    for category in shape.categories:
        for answer in corpus.answers_to(category.key):
            own = scores[answer[:3]]
            if (score := on_scale(category, answer.value)) is not None and score > category.min:
                own[category.key] = score
    # A score that an adjudicator set holds for each rater whose other scores are still votes.
    voted = {(pk, turn, batch_of(name)) for pk, turn, name in scores if is_vote(name)}
    raters = Answers.of(
        (pk, turn, name, scores.get((pk, turn, batch_of(name)), {}) | scores[pk, turn, name])
        for pk, turn, name in scores
        if (pk, turn, name) not in voted
    )
    overalls, tactics = _by_batch(corpus, shape.overall), _by_batch(corpus, shape.tactics)
    replies = []
    asked = _shares_asked(corpus, shape)
    # Those who scored a reply share its weight, even where a file leaves out their zeros.
    for rater in raters:
        if not rater.value:
            continue
        weight = rater.weight * asked.get(rater[:2], 1)
        reply = Reply(rater.conversation, weight, cluster_of(corpus, rater.conversation, weight), rater.value)
        reply.turn, reply.annotator = rater.turn, rater.annotator
        given = [n for each in _beside(rater, overalls) if (n := on_scale(shape.overall, each)) is not None]
        reply.overall = fmean(given) if given else None
        lists = [each for each in _beside(rater, tactics) if isinstance(each, list)]
        for entries in lists:
            reply.tactics += _tactics(corpus, shape, reply, entries, reply.weight / len(lists))
        replies.append(reply)
    return replies


def _shares_asked(corpus: Corpus, shape: Shape) -> dict[Place, float]:
    """Of each reply's raters, the share who were asked for scores: those who found it dissatisfying."""
    shares: dict[Place, float] = defaultdict(float)
    if shape.when:
        for answer in corpus.answers_to(shape.when.question):
            if shape.when.holds({shape.when.question: answer.value}):
                shares[answer[:2]] += answer.weight
    return {place: round(share, 12) for place, share in shares.items()}


def _by_batch(corpus: Corpus, question: Question | None) -> dict[Rated, list[Answer]]:
    found = defaultdict(list)
    for answer in corpus.answers_to(question.key) if question else ():
        found[answer.conversation, answer.turn, batch_of(answer.annotator)].append(answer)
    return found


def _beside(rater: Answer, answers: dict[Rated, list[Answer]]) -> list[Any]:
    """The rater's own answer or the settled one. Beside settled scores, every rater's vote."""
    batch = batch_of(rater.annotator)
    given = answers.get((rater.conversation, rater.turn, batch), ())
    return [
        each.value for each in given if rater.annotator == batch or each.annotator in (rater.annotator, batch)
    ]


def scored_replies(corpus: Corpus, shape: Shape, replies: Iterable[Reply], *, lacking: str = "") -> str:
    """A table's coverage, where it counts these replies. `lacking` is why other scored ones are not in it."""
    replies = list(replies)
    places = {(reply.conversation, reply.turn) for reply in replies}
    rest = units_in(corpus, shape.categories[0].about) - len(places)
    why = "scored in no category" + (f", or {lacking}" if lacking else "")
    words = [sizes(corpus, (pk for pk, _turn in places), "replies"), left_out((rest, why))]
    if voted := {(reply.conversation, reply.turn) for reply in replies if is_vote(reply.annotator)}:
        words.append(f"Counted from the raters' votes: {len(voted):,}.")
    if (weight := total(replies)) != len(places):
        words.append(
            f"Each counts by the share of its raters who scored it, so together they are {weight:,}."
        )
    return " ".join(words)


def _tactics(
    corpus: Corpus, shape: Shape, reply: Reply, entries: list[Any], weight: float
) -> Iterator[Tactic]:
    if shape.theme is None:
        return
    for entry in entries:
        if isinstance(entry, dict) and (theme := entry.get(shape.theme.key)) in shape.theme.values:
            code = entry.get(shape.code.key) if shape.code else None
            rating = entry.get(shape.effectiveness.key) if shape.effectiveness else None
            score = on_scale(shape.effectiveness, rating)
            cluster = cluster_of(corpus, reply.conversation, weight)
            yield Tactic(reply.conversation, weight, cluster, str(theme), code, score, reply.annotator)
