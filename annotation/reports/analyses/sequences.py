"""As in Tao et al. 2024: the share of natural replies, and which reply label follows which prompt label."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, product
from typing import Any

import numpy as np

from annotation.reports.analyses.coverage import left_out, noting_raters
from annotation.reports.analyses.tallies import Counted, by_group, countable, share_cells
from annotation.reports.answers import Answers, batch_of, shared_weights
from annotation.reports.codes import by_code, joined, narrow, numbered, places, runs
from annotation.reports.corpus import Corpus
from annotation.reports.document import Column, Row, Section, Table, Where
from common.factorizer import Factorizer

# The pairs of a large scheme would swamp its report.
MAX_PAIRS = 6
_ANSWERS_A_STEP = 50_000


def natural_share(corpus: Corpus) -> list[Section]:
    question = corpus.questions.get("naturalness")
    if question is None or "nat" not in question.values or question.key not in corpus.answers:
        return []
    counted, answers = Counted(question), by_group(corpus, question)

    def where(group: str, value: str) -> Where:
        return Where(conditions=[counted.condition(value)], group=group)

    table = Table(
        key="natural",
        title="Replies that are natural",
        row_title=corpus.split,
        columns=[Column(title="Natural", kind="share")],
        rows=[
            Row(
                title=group,
                cells=share_cells(answers[group], counted, ["nat"], partial(where, group), corpus),
            )
            for group in corpus.groups
        ],
        chart="bars",
        note="Of the replies with a label. Every other label counts as not natural.",
    )
    return [
        Section(key="natural", title="Naturalness", tables=noting_raters([table], corpus, answers.values()))
    ]


def what_follows(corpus: Corpus) -> list[Section]:
    questions = [each for each in countable(corpus) if each.parent is None]
    sides = ([each for each in questions if each.question.about == role] for role in ("user", "assistant"))
    pairs = list(islice(product(*sides), MAX_PAIRS + 1))
    tables = [table for prompt, reply in pairs[:MAX_PAIRS] for table in _tables(corpus, prompt, reply)]
    summary = "Each user turn is paired with the assistant turn right after it, where both have an answer."
    if len(pairs) > MAX_PAIRS:
        summary += f" These are the scheme's first {MAX_PAIRS} pairs of questions."
    return (
        [Section(key="follows", title="What follows what", summary=summary, tables=tables)] if tables else []
    )


def _tables(corpus: Corpus, prompt: Counted, reply: Counted) -> Iterator[Table]:
    chats, (firsts, pairs) = corpus.columns, _pairs(corpus, prompt, reply)
    groups, count = chats.group[chats.rows(pairs.conversation)], len(corpus.groups)
    replies = {}
    for first in prompt.question.values:
        follows = firsts.each(partial(_holds, prompt, first))
        for at, group in enumerate(corpus.groups):
            if found := pairs.take(follows & (groups == at)):
                replies[group, first] = found
    paired = np.bincount(by_code(numbered(pairs.conversation, pairs.turn), groups), minlength=count).tolist()
    every = np.bincount(
        chats.turns.spread(chats.group)[chats.turns.has_role("assistant")], minlength=count
    ).tolist()
    del firsts, pairs, groups
    given = {value for found in replies.values() for value in reply.tally(found)}
    values = [value for value in reply.question.values if value in given]

    def where(group: str, first: Any, then: Any) -> Where:
        return Where(conditions=[reply.condition(then), prompt.condition(first, -1)], group=group)

    for number, group in enumerate(corpus.groups, 1):
        rows = [
            Row(
                title=prompt.question.describe(first),
                cells=share_cells(replies[group, first], reply, values, partial(where, group, first), corpus),
            )
            for first in prompt.question.values
            if (group, first) in replies
        ]
        if rows and values:
            table = Table(
                key=f"follows{number}-{prompt.key}-{reply.key}",
                title=f"{prompt.title}, then {reply.title}" + (f": {group}" if corpus.split else ""),
                row_title=prompt.title,
                columns=[Column(title=reply.question.describe(value), kind="share") for value in values],
                rows=rows,
                chart="heat",
                note="Shares are of the row.",
                coverage=f"Assistant turns: n = {paired[number - 1]:,}. "
                + left_out(
                    (every[number - 1] - paired[number - 1], "with no answer on it or on a prompt before it")
                ),
            )
            yield from noting_raters(
                [table], corpus, (each for at, each in replies.items() if at[0] == group)
            )


def _holds(counted: Counted, value: Any, answer: Any) -> bool:
    return value in counted.values_in(answer)


def _pairs(corpus: Corpus, prompt: Counted, reply: Counted) -> tuple[Answers, Answers]:
    """Row by row, an answer on a prompt and one on the reply after it. A reply's pairs share a weight of 1.

    With several raters, a pair is of one rater's two answers, or of a vote and a settled one.
    """
    before, after = corpus.answers[prompt.question.key], corpus.answers[reply.question.key]
    by_rater = before.has_several_raters or after.has_several_raters
    book = Factorizer()
    (one, its_batch), (other, batch) = (
        (book(each.annotators), book(map(batch_of, each.annotators))) for each in (before, after)
    )
    prompts = places(before.conversation, before.turn)
    order = narrow(prompts.argsort(kind="stable"))
    prompts.sort(kind="stable")
    firsts, thens = [], []
    for start in range(0, len(after), _ANSWERS_A_STEP):
        then = start + np.flatnonzero(after.turn[start : start + _ANSWERS_A_STEP] > 0)
        wanted = places(after.conversation[then], after.turn[then] - 1)
        low = prompts.searchsorted(wanted)
        counts = prompts.searchsorted(wanted, "right") - low
        first, then = order[runs(low, counts)], np.repeat(then, counts)
        a, b = before.annotator[first], after.annotator[then]
        is_pair = (one[a] == other[b]) | (one[a] == batch[b]) | (other[b] == its_batch[a]) | (not by_rater)
        firsts.append(first[is_pair])
        thens.append(narrow(then[is_pair]))
    del prompts, order
    pairs = after.only(joined(thens))
    weights = shared_weights(numbered(pairs.conversation, pairs.turn), pairs.batches())
    return before.only(joined(firsts)), replace(pairs, weights=weights)
