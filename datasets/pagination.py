"""Pages of lists that are too long to count at every request."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet

from datasets.models import Dataset
from datasets.stored_counts import large_among

MAX_COUNTED = 200
_FIRST_STRETCH, _LONGEST_STRETCH = 200, 1000
_LAST_PAGE = 10**9


def counted_page(rows: Any, size: int, number: str | None, count: int) -> Page[Any]:
    """Where the count is known already."""
    paginator = Paginator(rows, size)
    paginator.count = count
    return paginator.get_page(number)


def page_end(size: int, number: str | None) -> int:
    try:
        return size * min(max(int(number or 1), 1), _LAST_PAGE)
    except ValueError:
        return size


def page_within(
    dataset: Dataset, rows: Iterable[Any], size: int, number: str | None, *, is_whole: bool = True
) -> Page[Any]:
    """In a large dataset, reads only `MAX_COUNTED` rows, or to this page's end.

    If there may be more, as when `rows` is not whole, the paginator's `more_than` says how many are sure.
    """
    if is_whole and not large_among([dataset]):
        return Paginator(rows if isinstance(rows, QuerySet) else list(rows), size).get_page(number)
    most = max(MAX_COUNTED, page_end(size, number))
    if isinstance(rows, QuerySet):
        count = len(rows.values_list("pk")[: most + 1])
    else:
        rows = list(islice(rows, most + 1))
        count = len(rows)
    page = counted_page(rows, size, number, count)
    if count > most or not is_whole:
        vars(page.paginator)["more_than"] = count - 1
    return page


def stretches_of(dataset: Dataset) -> Iterator[tuple[int, int]]:
    """The first and last ids of ever longer runs of its conversations, for a reader that may stop early."""
    ids = dataset.conversations.order_by("pk").values_list("pk", flat=True)
    last, size = 0, _FIRST_STRETCH
    while stretch := list(ids.filter(pk__gt=last)[:size]):
        yield stretch[0], stretch[-1]
        last, size = stretch[-1], min(2 * size, _LONGEST_STRETCH)
