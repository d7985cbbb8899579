"""How many units a table rests on, and which it leaves out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np

from annotation.reports.analyses.findings import Weighted, raters_note
from annotation.reports.analyses.tallies import Counted
from annotation.reports.answers import Answers
from annotation.reports.codes import Array, unplaced
from annotation.reports.corpus import Corpus
from annotation.reports.document import Section, Table
from annotation.schemes.engine import Question

Place = tuple[int, int | None]

_UNITS = {"user": "user turns", "assistant": "assistant turns", "conversation": "conversations"}


def sizes(corpus: Corpus, conversations: Array | Iterable[int], units: str) -> str:
    """`conversations` has an entry for each unit."""
    chats = corpus.columns
    counts = np.bincount(chats.group[chats.rows(conversations)], minlength=len(corpus.groups)).tolist()
    groups = "; ".join(f"{group}: {counts[at]:,}" for at, group in enumerate(corpus.groups))
    return f"{units.capitalize()}: n = {sum(counts):,}" + (f" ({groups})." if corpus.split else ".")


def left_out(*reasons: tuple[int, str]) -> str:
    listed = "; ".join(f"{count:,} {why}" for count, why in reasons if count > 0)
    return f"Left out: {listed}." if listed else "None is left out."


def units_in(corpus: Corpus, about: str) -> int:
    if about == "conversation":
        return len(corpus.conversations)
    return sum(corpus.turn_counts[role] for role in ("user", "assistant") if about in (role, "turn"))


def answered_each(corpus: Corpus, keys: Iterable[str]) -> str:
    titles = defaultdict(list)
    for key in keys:
        titles[_answered(corpus, corpus.questions[key])].append(corpus.questions[key].title)
    return by_title(titles)


def by_title(titles: Mapping[str, list[str]]) -> str:
    """Takes each coverage with the titles that it holds for, and names them where they differ."""
    return " ".join(
        words if len(titles) == 1 else f"{', '.join(names)} – {words}" for words, names in titles.items()
    )


def _answered(corpus: Corpus, question: Question) -> str:
    answers = corpus.answers_to(question.key)
    if question.about == "person":
        return f"{sizes(corpus, answers.conversation, 'people')} Those with no answer are left out."
    answered = unplaced(answers.places())[0]
    why = "on which it was not asked or not answered" if question.when else "with no answer"
    words = [
        sizes(corpus, answered, _UNITS.get(question.about, "turns")),
        left_out((units_in(corpus, question.about) - len(answered), why)),
    ]
    if not question.required and question.type != "multi":
        words.append("The question was optional, and raters who left it blank are left out.")
    if question.key in corpus.settled:
        voted = answers.only(answers.votes()).places()
        words.append(f"Counted from the raters' votes: {len(voted):,}.")
    return " ".join(words)


def covering(tables: Iterable[Table | None], coverage: str) -> list[Table]:
    return [table.model_copy(update={"coverage": coverage}) for table in tables if table]


def noting_raters(
    tables: Iterable[Table | None], corpus: Corpus, columns: Iterable[Answers | Sequence[Weighted]]
) -> list[Table]:
    """Says under each table with an interval whether it allows for raters' leniency."""
    kept, note = [table for table in tables if table], raters_note(corpus, columns)
    for table in kept:
        if any(cell.interval for row in table.rows for cell in row.cells):
            table.note = f"{table.note} {note}".strip()
    return kept


def fill_coverage(corpus: Corpus, sections: Iterable[Section]) -> None:
    """For the tables that do not give their own, from the questions that their figures count."""
    words_for = cache(lambda keys: answered_each(corpus, keys))
    for table in (table for section in sections for table in section.tables if not table.coverage):
        if any(column.title == "n" for column in table.columns):
            table.coverage = "Each row gives its n. What has no answer to its question is left out."
        else:
            table.coverage = words_for(tuple(_questions_of(corpus, table)))


def _questions_of(corpus: Corpus, table: Table) -> list[str]:
    wheres = (cell.where for row in table.rows for cell in row.cells if cell.where)
    keys = {condition.question for where in wheres for condition in where.conditions}
    titles = {table.title, *(row.title for row in table.rows)}
    return [
        key
        for key, question in corpus.questions.items()
        # A figure about people opens no turns, so it names no question.
        if key in keys
        or (
            question.about == "person"
            and key in corpus.answers
            and (question.title in titles or f"-{Counted(question).key}-" in f"{table.key}-")
        )
    ]
