"""A source's labels, laid into a Corpus. Free text stays out."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import orjson

from annotation.labelling.answers.selectors import scheme_finder
from annotation.reports.answers import Answers
from annotation.reports.codes import (
    by_code,
    distinct,
    first_rows,
    is_among,
    narrow,
    numbered,
    size_of,
)
from annotation.reports.conversations import Conversations
from annotation.reports.corpus import Corpus
from annotation.reports.label_fit import UNFIT, fit, guess_question
from annotation.reports.loaders.columns import Annotations, Given, Labels
from annotation.reports.loaders.consensus import NOT_COUNTED, add_consensus
from annotation.reports.panels import Panels
from annotation.reports.spec import Spec
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question, Scheme
from common.factorizer import Factorizer


def load_labels(corpus: Corpus, spec: Spec, questions: Collection[str] | None = None) -> None:
    labels = Labels(corpus.columns.ids)
    _read(labels, corpus.columns, spec, questions)
    given, texts, names = labels.given, list(labels.texts), list(labels.annotators)
    frozen = {(each.key, each.version): each for each in (scheme_of(b.scheme) for b in spec.batches())}
    find = scheme_finder(spec.subject.project)
    owners: dict[str, tuple[str, Question]] = {}
    merged: dict[str, list[Given]] = defaultdict(list)
    # Where versions differ, the newest words are shown.
    for named in sorted(given, key=lambda named: (named[0], -(named[1] or 0))):
        scheme = frozen.get((named[0], named[1] or 0)) or find(*named)
        if scheme and scheme not in corpus.schemes:
            corpus.schemes.append(scheme)
        for key, answers in given[named].items():
            if key := _claim(corpus, owners, named[0], scheme, key, answers, texts):
                merged[key] += answers
            answers.clear()
    for key in list(merged):
        _add(corpus, owners[key][1], Given.joined(merged.pop(key)), texts, names)
    _share_own_answers(corpus.columns)
    # A question that a scheme only lists must not hide the one that was answered under the same key.
    corpus.questions.update({key: question for key, (_name, question) in owners.items()})


def _read(labels: Labels, chats: Conversations, spec: Spec, questions: Collection[str] | None) -> None:
    annotations = Annotations.of(spec.annotations(), labels)
    own = is_among(annotations.conversation, chats.ids)
    rows = chats.rows(annotations.conversation[own])
    chats.raters = Panels.by_row(len(chats), rows, annotations.annotator[own], annotations.names)
    del own, rows
    if questions is not None and not questions:
        return
    if spec.source == "consensus":
        add_consensus(labels, spec, annotations)
        return
    for owner, key, given in labels.read(annotations, annotations.pk, questions):
        labels.add(annotations.scheme[owner], key, given)


def _claim(
    corpus: Corpus,
    owners: dict[str, tuple[str, Question]],
    name: str,
    scheme: Scheme | None,
    key: str,
    answers: list[Given],
    texts: list[str],
) -> str:
    """The key that these answers are counted under, or nothing if they are not counted."""
    known = scheme.leaves.get(key) if scheme else None
    question = known or guess_question(
        key,
        {texts[code] for each in answers for code in distinct(each.text).tolist()},
        bool(answers[0].turn[0] >= 0),
    )
    if question is None or question.type in NOT_COUNTED:
        return ""
    if key in owners:
        owner, first = owners[key]
        is_alike = (first.type, first.about) == (question.type, question.about)
        if is_alike and set(question.values) <= set(first.values):
            return key
        # Two schemes, or two versions, mean different things by one key.
        key = f"{name}.{key}" if owner != name or scheme is None else f"{name}.v{scheme.version}.{key}"
        question = question.model_copy(update={"key": key, "title": f"{question.title} ({key})"})
        known = None
    if key not in owners:
        owners[key] = name, question
        if known is None:
            corpus.other_questions.append(question)
    return key


def _add(corpus: Corpus, question: Question, given: Given, texts: list[str], names: list[str]) -> None:
    chats = corpus.columns
    values = [fit(question, orjson.loads(texts[code])) for code in np.flatnonzero(np.bincount(given.text))]
    given = given._replace(text=narrow(numbered(given.text)))
    fits = np.array([value is not UNFIT for value in values])[given.text]
    fits &= given.turn < chats.turns.counts[chats.rows(given.conversation)]
    corpus.unfit += int((~fits).sum())
    given = given.take(fits)
    if question.about == "person":
        place = Factorizer()(_people(corpus, question, given, values, names))
    else:
        own = given.take(given.is_own)
        for row, name in zip(chats.rows(own.conversation).tolist(), own.annotator.tolist(), strict=True):
            chats.contributors.setdefault(row, names[name])
        place = numbered(given.conversation, given.turn, given.annotator)
    if size_of(place) < len(place):
        # The latest answer stands where the first did.
        given = given.take(by_code(place, np.arange(len(place)))[place[first_rows(place)]])
    del place
    answers = Answers(given.conversation, given.turn, given.annotator, given.text, names, values)
    if (is_vote := answers.votes()).any():
        corpus.settled[question.key] = answers.only(~is_vote)
        part = numbered(answers.conversation, answers.turn, answers.batches())
        is_voted = np.zeros(size_of(part), bool)
        is_voted[part[is_vote]] = True
        answers = answers.only(is_vote | ~is_voted[part])
    if answers:
        corpus.answers[question.key] = answers


def _people(
    corpus: Corpus, question: Question, given: Given, values: list[Any], names: list[str]
) -> Iterator[tuple[int, str | None]]:
    """Whose each answer is. Someone who answered with each of their chats is still one person."""
    chats = corpus.columns
    columns = (chats.rows(given.conversation), given.annotator, given.text, given.is_own)
    for row, annotator, value, is_own in zip(*(each.tolist() for each in columns), strict=True):
        if is_own:
            chats.contributors.setdefault(row, names[annotator])
            known = chats.contributor_answers.get(row, {})
            chats.contributor_answers[row] = known | {question.key: values[value]}
        yield annotator, chats.contributors.get(row) if corpus.source == "imported" or is_own else None


def _share_own_answers(chats: Conversations) -> None:
    """A person answers about themselves with one chat, and it holds for all their chats."""
    known: dict[str, dict[str, Any]] = defaultdict(dict)
    for row, own in sorted(chats.contributor_answers.items()):
        if name := chats.contributors.get(row):
            known[name] |= own
    for row, name in chats.contributors.items():
        if name in known:
            merged = known[name] | chats.contributor_answers.get(row, {})
            chats.contributor_answers[row] = known[name] if merged == known[name] else merged
