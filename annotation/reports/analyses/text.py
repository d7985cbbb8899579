"""The corpus by role: its size, and the length, questions, variety and sentiment of its turns."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

from annotation.reports.analyses import intervals
from annotation.reports.corpus import Conversation, Corpus, Turn
from annotation.reports.document import Cell, Column, Row, Section, Table, Where
from datasets.masking.tokens import ANY_TOKEN

ROLES = {"user": "User", "assistant": "Assistant", "system": "System", "tool": "Tool"}
VARIETY_WINDOW = 50
# VADER's time grows with the square of a text's length, and its score has long since levelled off.
MAX_SCORED_WORDS = 400
MAX_SCORED_CHARACTERS = 4000

_WORD = re.compile(r"\w+(?:['’]\w+)*")
_QUESTION_MARK = re.compile("[?？؟]")

Turns = list[tuple[int, Turn]]


class TextMeasurer:
    """Measures one conversation's turns. Variety and sentiment are slow, and only taken `in_full`."""

    def __init__(self, *, in_full: bool = True) -> None:
        self._in_full = in_full
        self._words: dict[str, list[str]] = defaultdict(list)

    def measure(self, turn: Turn, text: str) -> None:
        turn.words = len(ANY_TOKEN.sub("_", text).split())
        turn.has_question = _QUESTION_MARK.search(text) is not None
        if self._in_full:
            unmasked = ANY_TOKEN.sub(" ", text)
            self._words[turn.role] += _WORD.findall(unmasked.casefold())
            opening = " ".join(unmasked[:MAX_SCORED_CHARACTERS].split()[:MAX_SCORED_WORDS])
            turn.sentiment = _vader().polarity_scores(opening)["compound"]

    def variety(self) -> dict[str, float]:
        return {role: mattr(words) for role, words in self._words.items() if len(words) >= VARIETY_WINDOW}


@cache
def _vader() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer()


def mattr(words: list[str], window: int = VARIETY_WINDOW) -> float:
    """The moving-average type-token ratio. Unlike the plain ratio, it does not fall as a text grows."""
    windows = len(words) - window + 1
    last_seen: dict[str, int] = {}
    distinct = 0
    for index, word in enumerate(words):
        # The windows in which this is the word's first use.
        first_start = max(last_seen.get(word, -1) + 1, index - window + 1)
        distinct += max(0, min(index, windows - 1) - first_start + 1)
        last_seen[word] = index
    return distinct / windows / window


def describe_corpus(corpus: Corpus) -> list[Section]:
    members: dict[str, list[Conversation]] = {group: [] for group in corpus.groups}
    turns: dict[tuple[str, str], Turns] = defaultdict(list)
    for conversation in corpus.conversations.values():
        members[conversation.group].append(conversation)
        for turn in conversation.turns:
            turns[conversation.group, turn.role].append((conversation.id, turn))
    if not turns:
        return []
    roles = [role for role in ROLES if any(role == each for _group, each in turns)]

    def by_role(key: str, title: str, kind: Any, cell: Callable[[str, str], Cell], note: str) -> Table:
        rows = [Row(title=ROLES[role], cells=[cell(group, role) for group in members]) for role in roles]
        columns = [Column(title=group, kind=kind) for group in members]
        return Table(
            key=key, title=title, row_title="Role", columns=columns, rows=rows, chart="bars", note=note
        )

    def mean_of(measure: str) -> Callable[[str, str], Cell]:
        return lambda group, role: _mean(turns[group, role], measure, Where(group=group, role=role))

    scored = Counter(turn.sentiment is not None for each in turns.values() for _pk, turn in each)
    sample = f" From a sample of {scored[True]:,} turns." if scored[False] else ""
    tables = [
        _sizes(members, turns, roles),
        by_role(
            "corpus-words",
            "Words per turn",
            "number",
            mean_of("words"),
            "Words are split on white space. A mask is one word.",
        ),
        by_role(
            "corpus-questions",
            "Turns that ask a question",
            "share",
            lambda group, role: _questions(turns[group, role], group, role),
            "Turns with a question mark.",
        ),
        by_role(
            "corpus-variety",
            "Lexical variety",
            "number",
            lambda group, role: _variety(members[group], role),
            f"The share of distinct words in a moving window of {VARIETY_WINDOW} (MATTR), averaged over the "
            f"conversations in which the role has that many words.{sample}",
        ),
        by_role(
            "corpus-sentiment",
            "Sentiment",
            "number",
            mean_of("sentiment"),
            f"VADER's compound score, from -1 to 1, of a turn's first {MAX_SCORED_WORDS} words. It reads "
            f"English only, and longer turns score further from 0.{sample}",
        ),
    ]
    summary = f"Conversations: {len(corpus.conversations):,}. Turns: {scored.total():,}."
    return [Section(key="corpus", title="The corpus", summary=summary, tables=tables)]


def _sizes(
    members: dict[str, list[Conversation]], turns: dict[tuple[str, str], Turns], roles: list[str]
) -> Table:
    def count(group: str, role: str | None) -> Cell:
        total = sum(len(turns[group, each]) for each in ([role] if role else roles))
        return Cell(value=total, where=Where(group=group, role=role))

    rows = [
        Row(title="Conversations", cells=[Cell(value=len(each)) for each in members.values()]),
        Row(title="Turns", cells=[count(group, None) for group in members]),
        *(Row(title=f"{ROLES[role]} turns", cells=[count(g, role) for g in members]) for role in roles),
    ]
    columns = [Column(title=group, kind="count") for group in members]
    return Table(key="corpus-size", title="Conversations and turns", columns=columns, rows=rows)


def _mean(turns: Turns, measure: str, where: Where) -> Cell:
    known = [(pk, value) for pk, turn in turns if (value := getattr(turn, measure)) is not None]
    value, interval = intervals.mean([pk for pk, _value in known], [value for _pk, value in known])
    # A sample's turns cannot be told from the rest.
    is_whole = 0 < len(known) == len(turns)
    return Cell(value=value, interval=interval, count=len(known), where=where if is_whole else None)


def _questions(turns: Turns, group: str, role: str) -> Cell:
    hits = [turn.has_question for _pk, turn in turns]
    value, interval = intervals.share([pk for pk, _turn in turns], hits)
    where = Where(group=group, role=role, has_question=True)
    return Cell(value=value, interval=interval, count=sum(hits), of=len(hits), where=where)


def _variety(conversations: list[Conversation], role: str) -> Cell:
    known = {each.id: each.variety[role] for each in conversations if role in each.variety}
    value, interval = intervals.mean(list(known), list(known.values()))
    return Cell(value=value, interval=interval)
