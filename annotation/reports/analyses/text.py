"""The corpus by role: its size, and the length, questions, variety and sentiment of its turns."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from string import punctuation
from typing import Any

import numpy as np

from annotation.reports.analyses import intervals
from annotation.reports.analyses.coverage import left_out
from annotation.reports.analyses.intervals import skewed_mean
from annotation.reports.codes import (
    Array,
    distinct,
    narrow,
)
from annotation.reports.conversations import ASKS
from annotation.reports.corpus import Corpus
from annotation.reports.document import Cell, Column, Row, Section, Table, Where
from common.factorizer import Factorizer
from datasets.masking.tokens import ANY_TOKEN

ROLES = {"user": "User", "assistant": "Assistant", "system": "System", "tool": "Tool"}
VARIETY_WINDOW = 50
# VADER's time grows with the square of a text's length, and its score has long since levelled off.
MAX_SCORED_WORDS = 400
MAX_SCORED_CHARACTERS = 4000

# Enough of a turn, and of a conversation, to tell its language.
_TELLING_CHARACTERS = 500
_TELLING_TURNS = 20
# "ok lol" looks a little like many languages, so a turn in an English chat is English unless clearly not.
_CLEARLY_LIKELIER = 10

_LETTER = re.compile(r"\w")
# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af]"
)
_MARKS = "[?¿？﹖︖؟⸮՞፧᥅꘏⁇⁈⁉‽❓❔\u037e]"
_GREEK = "[\u0386-\u03ce\u1f00-\u1ffc]"
# Greek's is mostly typed as a semicolon.
_QUESTION_MARK = re.compile(f"{_MARKS}|{_GREEK}{{2}} ?;")
# Thai, Lao and Tibetan ask with a particle.
_NO_QUESTION_MARKS = re.compile("[\u0e00-\u0fff]")
_SPACE, _ASKS, _OTHER_RULES = 1, 2, 3


def words_and_question(text: str) -> tuple[int, bool | None]:
    """Whether it asks is None in a script that asks without a question mark."""
    words = count_words(ANY_TOKEN.sub("_", text))
    if text.isascii():
        return words, "?" in text
    return words, None if _NO_QUESTION_MARKS.search(text) else bool(_QUESTION_MARK.search(text))


def words_and_questions(texts: Sequence[str]) -> tuple[Array, Array]:
    """`words_and_question` of each, with codes of `ASKS`. Most texts need only spaces and "?" counted."""
    padded = [f" {ANY_TOKEN.sub('_', text)}" for text in texts]
    lengths = np.fromiter(map(len, padded), np.intp, len(padded))
    starts = lengths.cumsum() - lengths
    points = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), np.uint32)
    kinds = _kinds_of_character().take(points, mode="clip")
    is_space = kinds == _SPACE
    first_letters = np.flatnonzero(is_space[:-1] > is_space[1:])
    words = np.diff(first_letters.searchsorted(starts), append=len(first_letters))
    highest = np.maximum.reduceat(kinds, starts)
    asks = (highest == _ASKS).astype(np.int8)
    for row in np.flatnonzero(highest == _OTHER_RULES).tolist():
        words[row], has_question = words_and_question(texts[row])
        asks[row] = ASKS.index(has_question)
    return narrow(words), asks


@cache
def _kinds_of_character() -> Array:
    """By code point, as far as any has a rule."""
    every = "".join(map(chr, range(0x33000)))
    kinds = np.zeros(len(every), np.uint8)
    rules = f"{_UNSPACED.pattern}|{_NO_QUESTION_MARKS.pattern}|{_GREEK}"
    for pattern, kind in ((r"\s", _SPACE), (_MARKS, _ASKS), (f"(?:{rules})+", _OTHER_RULES)):
        for match in re.finditer(pattern, every):
            kinds[match.start() : match.end()] = kind
    return kinds


class TextScorer:
    """The slow measures of one conversation's turns: variety and sentiment."""

    def __init__(self, *, is_english: bool = True) -> None:
        self._is_english = is_english
        self._words: dict[str, list[str]] = defaultdict(list)

    def score(self, role: str, text: str) -> float | None:
        """Its sentiment, or None unless it is in English."""
        unmasked = ANY_TOKEN.sub(" ", text)
        self._words[role] += _words_in(unmasked.casefold())
        opening = " ".join(unmasked[:MAX_SCORED_CHARACTERS].split()[:MAX_SCORED_WORDS])
        if not (self._is_english and _may_be_english(opening)):
            return None
        return sentiment_of(opening)

    def variety(self) -> dict[str, float]:
        return {role: mattr(words) for role, words in self._words.items() if len(words) >= VARIETY_WINDOW}


def count_words(text: str) -> int:
    pieces = text.split()
    if text.isascii() or not _UNSPACED.search(text):
        return len(pieces)
    return sum(len(_words_in(piece)) if _UNSPACED.search(piece) else 1 for piece in pieces)


def _words_in(text: str) -> list[str]:
    """By Unicode's rules, and by ICU's dictionaries where a script has no spaces."""
    from icu4py.breakers import WordBreaker

    return list(filter(_LETTER.search, WordBreaker(text, "en")))


def is_english(texts: Sequence[str]) -> bool:
    """Of a whole conversation, since many turns are too short to tell."""
    openings = (ANY_TOKEN.sub(" ", text)[:_TELLING_CHARACTERS] for text in texts[:_TELLING_TURNS])
    return bool(_languages().classify("\n".join(openings))[0] == "en")


def _may_be_english(text: str) -> bool:
    language, chance = _languages().classify(text)
    return bool(language == "en" or chance < _CLEARLY_LIKELIER * dict(_languages().rank(text))["en"])


@cache
def _languages() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def free_language_model() -> None:
    _languages.cache_clear()


def sentiment_of(text: str) -> float:
    """VADER's compound score, without showing it the words that cannot change the score."""
    vader, words = _vader(), text.split()
    # It spells an emoji out, and stresses capitals only if some word, here the first, is not in them.
    if text.isascii() and words and not words[0].isupper():
        lexicon, kept = vader.lexicon, {0}
        for at, word in enumerate(text.lower().split()):
            bare = word.strip(punctuation)
            if bare in lexicon or word in lexicon:
                # As far as it looks for negations, boosters and idioms.
                kept.update(range(max(at - 3, 0), min(at + 3, len(words))))
            elif bare == "but" or "!" in word or "?" in word:
                kept.add(at)
        text = " ".join([words[at] for at in sorted(kept)])
    return float(vader.polarity_scores(text)["compound"])


@cache
def _vader() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer()


def mattr(words: list[str], window: int = VARIETY_WINDOW) -> float:
    """The moving-average type-token ratio. Unlike the plain ratio, it does not fall as a text grows."""
    windows, index = len(words) - window + 1, np.arange(len(words))
    codes = Factorizer()(words)
    order, last_seen = codes.argsort(kind="stable"), np.full(len(words), -1)
    last_seen[order[1:]] = np.where(codes[order[1:]] == codes[order[:-1]], order[:-1], -1)
    # The windows in which this is the word's first use.
    first_start = np.maximum(last_seen + 1, index - window + 1)
    return int(np.maximum(np.minimum(index, windows - 1) - first_start + 1, 0).sum()) / windows / window


def describe_corpus(corpus: Corpus) -> list[Section]:
    chats, members = corpus.columns, corpus.groups
    turns = chats.turns
    if not (total := len(turns.kind)):
        return []
    roles = [role for role in ROLES if role in turns.roles]
    clusters, groups = turns.spread(chats.cluster), turns.spread(chats.group)
    scores = {row: score for row, score in turns.sentiment.items() if score is not None}
    scored, sentiments = np.array(list(scores), int), np.array(list(scores.values()))

    def among(group: str, role: str) -> Array:
        return np.asarray(turns.has_role(role) & (groups == members.index(group)))

    def words(group: str, role: str) -> Cell:
        own = among(group, role)
        return _mean(skewed_mean(clusters[own], turns.words[own]), own, own, group, role)

    def sentiment(group: str, role: str) -> Cell:
        own = among(group, role)
        known = own[scored]
        return _mean(intervals.mean(clusters[scored[known]], sentiments[known]), known, own, group, role)

    def questions(group: str, role: str) -> Cell:
        own = among(group, role) & (turns.asks != ASKS.index(None))
        hits = turns.asks[own] == ASKS.index(True)
        value, interval = intervals.share(clusters[own], hits)
        where = Where(group=group, role=role, has_question=True)
        return Cell(value=value, interval=interval, count=int(hits.sum()), of=len(hits), where=where)

    def by_role(
        key: str, title: str, kind: Any, cell: Callable[[str, str], Cell], note: str, coverage: str
    ) -> Table:
        rows = [Row(title=ROLES[role], cells=[cell(group, role) for group in members]) for role in roles]
        columns = [Column(title=group, kind=kind) for group in members]
        return Table(
            key=key,
            title=title,
            row_title="Role",
            columns=columns,
            rows=rows,
            chart="bars",
            note=note,
            coverage=coverage,
        )

    def turns_but(*reasons: tuple[int, str]) -> str:
        return f"Turns: n = {total - sum(count for count, _why in reasons):,}. {left_out(*reasons)}"

    english = Counter({True: len(scores), False: len(turns.sentiment) - len(scores)})
    unscored, unmarked = total - len(turns.sentiment), int((turns.asks == ASKS.index(None)).sum())
    owners = turns.spread(narrow(np.arange(len(chats))))
    sides = sum(len(distinct(owners[turns.has_role(role)])) for role in turns.roles)
    del owners
    varied = len(turns.variety)
    too_short = f"with under {VARIETY_WINDOW} words" + (", or outside the sample" if unscored else "")
    sample = f" From a sample of {english[True] + english[False]:,} turns." if unscored else ""
    tables = [
        _sizes(corpus, {(g, role): int(among(g, role).sum()) for g in members for role in roles}, roles),
        by_role(
            "corpus-words",
            "Words per turn",
            "number",
            words,
            "Words are split on white space, and by a dictionary in scripts without it. A mask is one word.",
            turns_but(),
        ),
        by_role(
            "corpus-questions",
            "Turns that ask a question",
            "share",
            questions,
            "Turns with a question mark.",
            turns_but((unmarked, "in Thai, Lao or Tibetan, which ask without one")),
        ),
        by_role(
            "corpus-variety",
            "Lexical variety",
            "number",
            lambda group, role: _variety(corpus, group, role),
            f"The share of distinct words in a moving window of {VARIETY_WINDOW} (MATTR), averaged over the "
            f"conversations in which the role has that many words.{sample}",
            f"Sides of conversations: n = {varied:,}. {left_out((sides - varied, too_short))}",
        ),
        by_role(
            "corpus-sentiment",
            "Sentiment",
            "number",
            sentiment,
            f"VADER's compound score, from -1 to 1, of a turn's first {MAX_SCORED_WORDS} words. It reads "
            f"English only, and longer turns score further from 0.{sample}",
            turns_but((english[False], "not found to be in English"), (unscored, "outside the sample")),
        ),
    ]
    summary = f"Conversations: {len(corpus.conversations):,}. Turns: {total:,}."
    return [Section(key="corpus", title="The corpus", summary=summary, tables=tables)]


def _sizes(corpus: Corpus, turns: dict[tuple[str, str], int], roles: list[str]) -> Table:
    members = corpus.groups
    counts = np.bincount(corpus.columns.group, minlength=len(members)).tolist()

    def count(group: str, role: str | None) -> Cell:
        total = sum(turns[group, each] for each in ([role] if role else roles))
        return Cell(value=total, where=Where(group=group, role=role))

    rows = [
        Row(title="Conversations", cells=[Cell(value=each) for each in counts]),
        Row(title="Turns", cells=[count(group, None) for group in members]),
        *(Row(title=f"{ROLES[role]} turns", cells=[count(g, role) for g in members]) for role in roles),
    ]
    columns = [Column(title=group, kind="count") for group in members]
    coverage = f"Conversations: n = {sum(counts):,}."
    return Table(
        key="corpus-size", title="Conversations and turns", columns=columns, rows=rows, coverage=coverage
    )


def _mean(found: intervals.Estimate, is_measured: Array, is_own: Array, group: str, role: str) -> Cell:
    count = int(is_measured.sum())
    # The turns that were measured cannot be told from the rest.
    where = Where(group=group, role=role) if 0 < count == is_own.sum() else None
    return Cell(value=found.value, interval=found.interval, count=count, where=where)


def _variety(corpus: Corpus, group: str, role: str) -> Cell:
    chats = corpus.columns
    known = {
        row: variety
        for (row, own), variety in chats.turns.variety.items()
        if own == role and chats.groups[chats.group[row]] == group
    }
    value, interval = intervals.mean(chats.cluster[list(known)], list(known.values()))
    return Cell(value=value, interval=interval, count=len(known))
