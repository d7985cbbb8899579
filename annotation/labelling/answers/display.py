"""Stored answers in plain words, arranged to be read beside their turns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from statistics import median
from typing import Any

import orjson
from django.db.models import F
from django.utils.translation import gettext as _

from annotation.labelling.answers.free_text import change_value, is_pasted
from annotation.labelling.answers.masks import waiting_words
from annotation.labelling.answers.selectors import is_by_script, scheme_finder
from annotation.models.answers import Annotation, Label, Resolution
from annotation.schemes.engine import Question, Scheme
from annotation.schemes.engine.values import FITTERS, Place, Unfit
from common.bulk import as_json
from datasets.models import Conversation


def canonical(value: Any) -> str:
    """Text that is equal for equal answers. Python takes True for 1, and pandas writes 5.0 for 5."""
    return as_json(
        int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
    )


def in_words_at(question: Question, value: Any, place: Place) -> str:
    """Quotes the evidence or the persona line that an answer points at, where it fits the conversation."""
    if place.index is None or place.index >= len(place.turns):
        return in_words(question, value)
    try:
        fitted = FITTERS[question.type](question, value, place)
    except Unfit:
        return in_words(question, value)
    if question.type == "persona_line":
        return _("Line %(number)d: “%(line)s”") % {"number": fitted + 1, "line": place.persona_lines[fitted]}
    return " ".join(f"“{place.turn['text'][span['start'] : span['end']]}”" for span in fitted)


def in_words(question: Question | None, value: Any) -> str:
    if question is not None and question.type == "group":
        # A derived part is a bare key, and only repeats its source.
        given = [part for part in question.questions if part.type != "derived"]
        return question.model_copy(update={"questions": given}).describe(value)
    if question is not None:
        return question.describe(value)
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    return value if isinstance(value, str) else canonical(value)


@dataclass
class Answer:
    """One value, and everyone who gave it, by source."""

    words: str
    givers: dict[str, list[Annotation]] = field(default_factory=dict)
    pasted_by: list[str] = field(default_factory=list)


@dataclass
class QuestionAnswers:
    title: str
    is_about_person: bool = False
    answers: dict[str, Answer] = field(default_factory=dict)
    # Each resolution, with its value in words.
    settled: list[tuple[Resolution, str]] = field(default_factory=list)


def answers_by_turn(
    conversation: Conversation, resolutions: Sequence[Resolution] = ()
) -> dict[int | None, list[QuestionAnswers]]:
    """None is the key for the whole conversation. The queries grow with neither turns nor raters."""
    current = Annotation.objects.counted_with_runs(despite=["surplus", "conversation"]).filter(
        conversation=conversation
    )
    timed = current.annotate(turn_seconds=F("assignment__turn_seconds"), is_script=is_by_script())
    annotations = {annotation.pk: annotation for annotation in timed}
    if not annotations and not resolutions:
        return {}
    find = scheme_finder(conversation.dataset.project)
    texts = cache(lambda: list(conversation.turns.order_by("index").values("role", "speaker", "text")))

    def describe(question: Question | None, value: Any, turn: int | None) -> str:
        if question and question.type in ("spans", "persona_line"):
            return in_words_at(question, value, Place(texts(), turn, conversation.personas))
        return in_words(question, value)

    labels = Label.objects.filter(annotation__in=annotations).order_by("annotation", "pk")
    turns: dict[int | None, dict[tuple[str, str], QuestionAnswers]] = defaultdict(dict)
    for pk, turn, key, text in labels.values_list("annotation", "turn", "question", "value"):
        annotation, value = annotations[pk], orjson.loads(text)
        scheme = find(annotation.scheme, annotation.scheme_version)
        question = scheme.leaves.get(key) if scheme else None
        if scheme and canonical(value) == "0" and _is_score(scheme, key):
            continue
        if annotation.awaits_masking:
            value = change_value(question, value, lambda text: waiting_words())
        title = question.title if question else key
        is_about_person = question is not None and question.about == "person"
        # Not by scheme: a file's `crd` motive belongs beside a batch's `conversation` motive.
        group = turns[turn].setdefault((key, title), QuestionAnswers(title, is_about_person))
        answer = group.answers.setdefault(canonical(value), Answer(describe(question, value, turn)))
        source = _("Script") if annotation.is_script else annotation.get_source_display()
        answer.givers.setdefault(source, []).append(annotation)
        if is_pasted(annotation.meta, turn, key):
            answer.pasted_by.append(annotation.annotator)
    versions = {(each.batch_id, each.scheme): each.scheme_version for each in annotations.values()}
    for row in resolutions:
        version = row.batch.scheme.version if row.batch else versions.get((None, row.scheme))
        scheme, value = find(row.scheme, version), orjson.loads(row.value)
        question = scheme.leaves.get(row.question) if scheme else None
        title = question.title if question else row.question
        is_unpicked = scheme and canonical(value) == "0" and _is_score(scheme, row.question)
        if not is_unpicked or (row.question, title) in turns[row.turn]:
            group = turns[row.turn].setdefault((row.question, title), QuestionAnswers(title))
            group.settled.append((row, "" if value is None else describe(question, value, row.turn)))
    return {turn: list(groups.values()) for turn, groups in turns.items()}


def median_seconds(questions: list[QuestionAnswers], turn: int | None) -> float | None:
    """The active time that those who answered spent on the turn. Only the labelling page measures it."""
    answers = [answer for question in questions for answer in question.answers.values()]
    givers = {giver for answer in answers for givers in answer.givers.values() for giver in givers}
    times = [(giver.turn_seconds or {}).get(str(turn)) for giver in givers]  # type: ignore[attr-defined]
    return median(timed) if (timed := [time for time in times if time]) else None


def _is_score(scheme: Scheme, key: str) -> bool:
    """A score is 0 when its category was not picked. On any other scale, 0 is an answer."""
    return any(part.key == key for q in scheme.questions if q.type == "scores" for part in q.questions)
