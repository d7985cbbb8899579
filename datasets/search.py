"""Finding text whatever its case, alike on both databases, and showing where it was found."""

import re
from typing import Any

from django.core.paginator import Page
from django.db import connection
from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import IContains, IsNull, Regex
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from datasets.masking.phrases import pattern_of
from datasets.metadata import Title
from datasets.models import Conversation, Dataset, Turn
from datasets.pagination import page_end, page_within
from datasets.search_index import segments

EXCERPT_LENGTH = 200
_LEAD_IN = 50
_SAMPLED_CONVERSATIONS = 100
_FEWEST_HITS_IF_COMMON = 3
_MAX_LISTED = 20_000

Conversations = QuerySet[Conversation]


def mentioning(dataset: Dataset, among: Conversations, words: str) -> Conversations:
    """Those of the dataset's conversations that have the words in their id, their title or a turn."""
    return _search(dataset, among, words)[0]


def searched_page(
    dataset: Dataset, among: Conversations, words: str, size: int, number: str | None
) -> Page[Any]:
    """A page of `mentioning`, or of all if there are no words. `among` must be in the order of ids."""
    if not words:
        return page_within(dataset, among, size, number)
    found, is_whole = _search(dataset, among, words, enough=page_end(size, number) + 1)
    return page_within(dataset, found, size, number, is_whole=is_whole)


def _search(
    dataset: Dataset, among: Conversations, words: str, enough: int | None = None
) -> tuple[Conversations, bool]:
    """Also gives whether that is all of them. It may stop once it has the first `enough`."""
    in_text, in_name = contains(F("text"), words), contains(F("name"), words) | contains(Title(), words)
    # Not `Exists`, which Postgres would answer by searching every turn before it gave the first row.
    first = Turn.objects.filter(in_text, conversation=OuterRef("pk")).values("index")[:1]
    directly = in_name | Q(IsNull(Subquery(first), False))
    # The index knows runs of three letters or digits.
    indexed = segments() if re.search(r"[^\W_]{3}", words) else []
    own = Conversation.objects.filter(dataset=dataset).order_by("pk").values_list("pk", flat=True)
    if not indexed or _is_soon_read(own, directly):
        return among.filter(directly), True
    low, high, found = own.first() or 0, own.last() or 0, set[int]()
    for after, through in indexed:
        ids = (max(after + 1, low), min(through, high))
        if ids[0] > ids[1]:
            continue
        by_text = Turn.objects.filter(in_text, conversation__id__range=ids).values_list("conversation")
        by_name = Conversation.objects.filter(in_name, pk__range=ids).values_list("pk")
        found.update(pk for (pk,) in by_text.union(by_name))
        if len(found) > _MAX_LISTED:
            return among.filter(directly), True
        if (
            enough
            and len(found) >= enough
            and through < high
            and among.filter(pk__in=found).count() >= enough
        ):
            return among.filter(pk__in=found), False
    found.update(own.filter(directly, pk__gt=indexed[-1].through))
    return among.filter(directly if len(found) > _MAX_LISTED else Q(pk__in=found)), True


def _is_soon_read(ids: QuerySet[Conversation, int], matches: Q) -> bool:
    """In a small dataset, or for a common word, reading in order beats listing every place."""
    sample = list(ids[:_SAMPLED_CONVERSATIONS])
    hits = Conversation.objects.filter(matches, pk__in=sample).values("pk")[:_FEWEST_HITS_IF_COMMON]
    return len(sample) < _SAMPLED_CONVERSATIONS or len(hits) == _FEWEST_HITS_IF_COMMON


def contains(field: F | Title, words: str) -> Q:
    matches = Q(Regex(field, pattern_of(words)))
    if connection.vendor != "sqlite" or not words.isascii():
        return matches
    # SQLite calls into Python for every row that the pattern has to judge.
    longest = max(re.findall(r"\w*", words), key=len)
    quick = Q(IContains(field, longest))
    return quick if longest == words else quick & matches


def excerpt(text: str, words: str = "", *, length: int = EXCERPT_LENGTH) -> SafeString:
    """The stretch of the text round its first match, or else its start, with every match marked."""
    pattern = re.compile(f"({pattern_of(words)})") if words else None
    first = pattern.search(text) if pattern else None
    start = max(0, first.start() - _LEAD_IN) if first and first.end() > length - _LEAD_IN else 0
    end = max(start + length, first.end() if first else 0)
    shown = ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
    *parts, rest = pattern.split(shown) if pattern else [shown]
    marked = format_html_join("", "{}<mark>{}</mark>", zip(parts[::2], parts[1::2], strict=True))
    return format_html_join("", "{}", [(marked,), (rest,)])
