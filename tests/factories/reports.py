"""Corpora and answers to report on, and ways to read the tables."""

import json

from annotation.models.answers import Resolution
from annotation.reports.answers import Answers
from annotation.reports.conversations import Conversation, Turn
from annotation.reports.corpus import Corpus
from annotation.schemes.engine.builtin import builtin_schemes
from tests.factories.labelling import annotate

CONTENT = {"dissatisfied": False}


def label(conversation, answers, annotator="a", scheme="crd", source="imported", **fields):
    annotate(conversation, annotator, answers, scheme=scheme, source=source, **fields)


def column(report, key, figure="value"):
    return {row.title: getattr(row.cells[0], figure) for row in report.tables[key].rows}


def corpus_of(scheme, **fields):
    return Corpus([builtin_schemes()[scheme] if isinstance(scheme, str) else scheme], **fields)


def chat(corpus, answers, *, turn=1, reply=None, **fields):
    pk = len(corpus.conversations)
    corpus.conversations[pk] = Conversation(pk, turns=[Turn("user"), reply or Turn("assistant")], **fields)
    rate(corpus, pk, turn, "first", answers)
    return pk


def rate(corpus, pk, turn, rater, answers):
    for key, value in answers.items():
        corpus.answers[key] = Answers.of([*corpus.answers_to(key), (pk, turn, rater, value)])


def tables_of(analysis, corpus):
    tables = [table for section in analysis.analyse(corpus) for table in section.tables]
    assert all(len(row.cells) == len(table.columns) for table in tables for row in table.rows)
    assert len({table.key for table in tables}) == len(tables)
    return {table.key: table for table in tables}


def values(table):
    return {row.title: [cell.value for cell in row.cells] for row in table.rows}


def unhappy(overall, **scores):
    return {"dissatisfied": True, "overall": overall, **scores}


def adjudicate(batch, number, question, value, method="adjudicated"):
    Resolution.objects.create(
        batch=batch,
        conversation=batch.dataset.conversations.get(name=f"c{number}"),
        turn=1,
        scheme=batch.scheme.key,
        question=question,
        value=json.dumps(value),
        method=method,
    )


def occurring(report, key):
    return {title: value for title, value in column(report, key).items() if value}


def motive(is_joke):
    return [(0, "motive", "joke" if is_joke else "convo")]


def row(table, title):
    return next(each for each in table.rows if each.title.startswith(title)).cells
