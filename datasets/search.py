"""Finding text whatever its case, alike on both databases, and showing where it was found."""

import re

from django.db import connection
from django.db.models import OuterRef, Q, Subquery
from django.db.models.lookups import IsNull
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from datasets.models import Conversation, Dataset, Turn
from datasets.search_index import indexed_through

EXCERPT_LENGTH = 200
_LEAD_IN = 50
_SAMPLED_CONVERSATIONS = 100
_FEWEST_HITS_IF_COMMON = 3
_MAX_LISTED = 20_000


def mentions(dataset: Dataset, words: str) -> Q:
    """A filter on the dataset's conversations: the words are in the id or in a turn."""
    in_text, in_name = contains("text", words), contains("name", words)
    # Not `Exists`, which Postgres would answer by searching every turn before it gave the first row.
    first = Turn.objects.filter(in_text, conversation=OuterRef("pk")).values("index")[:1]
    directly = in_name | Q(IsNull(Subquery(first), False))
    through = indexed_through()
    # The index knows runs of three letters or digits.
    if not through or not re.search(r"[^\W_]{3}", words):
        return directly
    own = Conversation.objects.filter(dataset=dataset).order_by("pk").values_list("pk", flat=True)
    sample = list(own[:_SAMPLED_CONVERSATIONS])
    # Common words fill a page sooner by reading in order than by listing all their places.
    if len(sample) < _SAMPLED_CONVERSATIONS or _matching(directly, sample) >= _FEWEST_HITS_IF_COMMON:
        return directly
    covered = (sample[0], min(through, own.last() or 0))
    by_text = Turn.objects.filter(in_text, conversation__id__range=covered).values_list("conversation")
    by_name = Conversation.objects.filter(in_name, pk__range=covered).values_list("pk")
    newer = own.filter(directly, pk__gt=through).order_by().values_list("pk")
    found = [pk for (pk,) in by_text.union(by_name, newer, all=True)[: _MAX_LISTED + 1]]
    return directly if len(found) > _MAX_LISTED else Q(pk__in=set(found))


def _matching(condition: Q, ids: list[int]) -> int:
    return len(Conversation.objects.filter(condition, pk__in=ids).values("pk")[:_FEWEST_HITS_IF_COMMON])


def contains(field: str, words: str) -> Q:
    if words.isascii() and connection.vendor == "sqlite":
        # The same answer as the pattern gives, without calling into Python for every row.
        return Q(**{f"{field}__icontains": words})
    return Q(**{f"{field}__regex": _pattern(words)})


def excerpt(text: str, words: str = "", *, length: int = EXCERPT_LENGTH) -> SafeString:
    """The stretch of the text round its first match, or else its start, with every match marked."""
    pattern = re.compile(f"({_pattern(words)})") if words else None
    first = pattern.search(text) if pattern else None
    start = max(0, first.start() - _LEAD_IN) if first and first.end() > length - _LEAD_IN else 0
    end = max(start + length, first.end() if first else 0)
    shown = ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
    *parts, rest = pattern.split(shown) if pattern else [shown]
    marked = format_html_join("", "{}<mark>{}</mark>", zip(parts[::2], parts[1::2], strict=True))
    return format_html_join("", "{}", [(marked,), (rest,)])


def _pattern(words: str) -> str:
    """Spells out each letter's cases: SQLite folds only ASCII, and Postgres only what its locale knows."""
    return "".join(map(_any_case, words))


def _any_case(character: str) -> str:
    forms = {character, character.lower(), character.upper(), character.title(), character.upper().lower()}
    if "σ" in forms:
        forms.add("ς")
    letters = sorted(form for form in forms if len(form) == 1)
    return f"[{''.join(letters)}]" if len(letters) > 1 else re.escape(character)
