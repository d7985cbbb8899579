"""A conversation's current answers, arranged to be read beside its turns."""

from collections import defaultdict
from dataclasses import dataclass, field

import orjson

from annotation.answers.models import Annotation, Label
from annotation.answers.named_schemes import scheme_finder
from annotation.answers.wording import canonical, in_words
from annotation.schemes.engine import Scheme
from datasets.models import Conversation


@dataclass
class Answer:
    """One value, and everyone who gave it, by source."""

    words: str
    givers: dict[str, list[Annotation]] = field(default_factory=dict)


@dataclass
class QuestionAnswers:
    title: str
    answers: dict[str, Answer] = field(default_factory=dict)


def answers_by_turn(conversation: Conversation) -> dict[int | None, list[QuestionAnswers]]:
    """None is the key for the whole conversation. The queries grow with neither turns nor raters."""
    current = Annotation.objects.current().filter(conversation=conversation)
    annotations = {annotation.pk: annotation for annotation in current.defer("meta")}
    if not annotations:
        return {}
    find = scheme_finder(conversation.dataset.project)
    labels = Label.objects.filter(annotation__in=annotations).order_by("annotation", "pk")
    turns: dict[int | None, dict[tuple[str, str], QuestionAnswers]] = defaultdict(dict)
    for pk, turn, key, text in labels.values_list("annotation", "turn", "question", "value"):
        annotation, value = annotations[pk], orjson.loads(text)
        scheme = find(annotation.scheme, annotation.scheme_version)
        question = scheme.leaves.get(key) if scheme else None
        if scheme and canonical(value) == "0" and _is_score(scheme, key):
            continue
        title = question.title if question else key
        # Not by scheme: a file's `crd` motive belongs beside a batch's `conversation` motive.
        group = turns[turn].setdefault((key, title), QuestionAnswers(title))
        answer = group.answers.setdefault(canonical(value), Answer(in_words(question, value)))
        answer.givers.setdefault(annotation.source, []).append(annotation)
    return {turn: list(groups.values()) for turn, groups in turns.items()}


def _is_score(scheme: Scheme, key: str) -> bool:
    """A score is 0 when its category was not picked. On any other scale, 0 is an answer."""
    return any(part.key == key for q in scheme.questions if q.type == "scores" for part in q.questions)
