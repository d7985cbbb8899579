"""Trigram indexes for search, on Postgres.

Keeping one up row by row would make an import several times slower. So each is partial: it covers a segment
of conversation ids, which its name gives, and a job adds segments once enough turns lie beyond the last.
A search reads those turns directly, so it finds the same with any indexes or none. It takes the segments in
order and can stop early. Each is as long as all before it, so there are few.
"""

import logging
from collections import Counter
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

from django.db import DatabaseError, connection, transaction
from django.db.models import Sum
from django.utils.translation import gettext as _

from datasets.metadata import title_sql
from datasets.models import Conversation, Turn, Upload
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job, JobState
from jobs.queue import start_job
from jobs.runner import Run

logger = logging.getLogger(__name__)

MAX_UNINDEXED_TURNS = 20_000
SHORTEST_SEGMENT_TURNS = 100_000
# The table, what is searched, and the column that holds the conversation's id.
_TARGETS = (
    (Conversation._meta.db_table, "name", "id"),
    (Conversation._meta.db_table, "title", "id"),
    (Turn._meta.db_table, "text", "conversation_id"),
)


class Segment(NamedTuple):
    after: int
    through: int

    def index_name(self, column: str) -> str:
        return f"search_{column}_{self.after:d}_{self.through:d}"


def segments() -> list[Segment]:
    """Those that have their indexes, in order and without a gap."""
    if connection.vendor != "postgresql":
        return []
    valid = Counter(Segment(*map(int, name.split("_")[2:])) for name, is_valid in _indexes() if is_valid)
    # During a build two may start at one id, and the longer counts.
    by_start = {each.after: each for each in sorted(valid) if valid[each] == len(_TARGETS)}
    chain: list[Segment] = []
    while following := by_start.get(chain[-1].through if chain else 0):
        chain.append(following)
    return chain


def update_search_index() -> None:
    """A periodic task. It waits for imports, which a build would slow down and then fall behind."""
    if connection.vendor != "postgresql" or Upload.objects.filter(job__state__in=UNFINISHED).exists():
        return
    beyond = Conversation.objects.filter(pk__gt=max((each.through for each in segments()), default=0))
    if beyond.aggregate(turns=Sum("turn_count", default=0))["turns"] <= MAX_UNINDEXED_TURNS:
        return
    newest = beyond.select_related("dataset__project").only("dataset").latest("pk")
    last = Job.objects.filter(concurrency_key=SEARCH_INDEX.name).order_by("pk").last()
    if (last and not _may_follow(last, newest.pk)) or not _has_trigrams():
        return
    project = newest.dataset.project
    start_job(
        SEARCH_INDEX.name, project=project, actor=None, concurrency_key=SEARCH_INDEX.name, through=newest.pk
    )


def _may_follow(last: Job, through: int) -> bool:
    """A build that failed, say for want of disk, is tried again only after the next import."""
    return last.state == JobState.DONE or (last.is_finished and last.params["through"] != through)


def _has_trigrams() -> bool:
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
    except DatabaseError:
        logger.debug("Search has no index, since the pg_trgm extension cannot be made.")
        return False
    return True


def _indexes() -> list[tuple[str, bool]]:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT relname, indisvalid FROM pg_index JOIN pg_class ON oid = indexrelid"
            " WHERE indrelid = ANY(%s::regclass[]) AND relname ~ %s",
            [[table for table, *_columns in _TARGETS], "^search_(name|title|text)_[0-9]+_[0-9]+$"],
        )
        return list(cursor.fetchall())


def _wanted(through: int) -> list[Segment]:
    """All but the last segment stay as they are. That one may be short, and is cut again."""
    wanted = segments()[:-1]
    after = wanted[-1].through if wanted else 0
    before = Conversation.objects.filter(pk__lte=after).aggregate(turns=Sum("turn_count", default=0))["turns"]
    rows = Conversation.objects.filter(pk__gt=after, pk__lte=through).order_by("pk")
    turns = 0
    for pk, more in rows.values_list("pk", "turn_count"):
        turns += more
        if turns >= max(SHORTEST_SEGMENT_TURNS, before):
            wanted.append(Segment(after, pk))
            after, before, turns = pk, before + turns, 0
    return [*wanted, Segment(after, through)] if after < through else wanted


def build_indexes(through: int, report: Callable[[float], None] = lambda share: None) -> None:
    """Holds up no reader or writer, and the old indexes serve until the new ones stand."""
    how = "" if connection.in_atomic_block else "CONCURRENTLY"
    found = dict(_indexes())
    with connection.cursor() as cursor:
        for segment, (table, column, key) in product(_wanted(through), _TARGETS):
            name = segment.index_name(column)
            if found.pop(name, False):
                continue
            report(segment.after / through)
            searched = title_sql("meta") if column == "title" else column
            # A build that broke off has left an invalid one.
            cursor.execute(f"DROP INDEX {how} IF EXISTS {name}")
            cursor.execute(
                f"CREATE INDEX {how} {name} ON {table} USING gin ({searched} gin_trgm_ops)"
                f" WITH (fastupdate = off) WHERE {key} > {segment.after:d} AND {key} <= {segment.through:d}"
            )
        for name in found:
            cursor.execute(f"DROP INDEX {how} IF EXISTS {name}")
        cursor.execute(f"ANALYZE {', '.join({table for table, *_columns in _TARGETS})}")


def _work(run: Run) -> None:
    # A backup with this job in it may have been restored into another database.
    if connection.vendor == "postgresql" and _has_trigrams():
        build_indexes(run.params["through"], lambda share: run.report(share, _("Indexing for search")))


SEARCH_INDEX = JobKind("search_index", _work, "bulk")
