"""Trigram indexes for search, on Postgres.

Keeping one up row by row would make an import several times slower. So an index covers only the
conversations up to an id, which its name gives, and a job builds a wider one once enough lie beyond it.
A search reads the rest directly, so it finds the same with any index or none.
"""

import logging

from django.db import DatabaseError, connection
from django.db.models import Sum

from datasets.models import Conversation, Turn, Upload
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job, JobState
from jobs.queue import start_job
from jobs.runner import Run

logger = logging.getLogger(__name__)

MAX_UNINDEXED_TURNS = 20_000
_PREFIX = "search_"
# The table, the column that is searched, and the one that holds the conversation's id.
_TARGETS = ((Conversation._meta.db_table, "name", "id"), (Turn._meta.db_table, "text", "conversation_id"))


def indexed_through() -> int:
    """The id of the last conversation that the indexes cover, or 0."""
    if connection.vendor != "postgresql":
        return 0
    ends = [name.rpartition("_")[2] for name, is_valid in _indexes() if is_valid]
    return max((int(end) for end in ends if ends.count(end) == len(_TARGETS)), default=0)


def tend_search_index() -> None:
    """A chore. It waits for imports, which a build would slow down and then fall behind."""
    if connection.vendor != "postgresql" or Upload.objects.filter(job__state__in=UNFINISHED).exists():
        return
    beyond = Conversation.objects.filter(pk__gt=indexed_through())
    if beyond.aggregate(turns=Sum("turn_count", default=0))["turns"] <= MAX_UNINDEXED_TURNS:
        return
    newest = beyond.select_related("dataset__project").only("dataset").latest("pk")
    last = Job.objects.filter(lane=SEARCH_INDEX.name).order_by("pk").last()
    if (last and not _may_follow(last, newest.pk)) or not _has_trigrams():
        return
    project = newest.dataset.project
    start_job(SEARCH_INDEX.name, project=project, actor=None, lane=SEARCH_INDEX.name, through=newest.pk)


def _may_follow(last: Job, through: int) -> bool:
    """A build that failed, say for want of disk, is tried again only after the next import."""
    return last.state == JobState.DONE or (last.is_finished and last.params["through"] != through)


def _has_trigrams() -> bool:
    try:
        with connection.cursor() as cursor:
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
            [[table for table, *_columns in _TARGETS], f"^{_PREFIX}(name|text)_[0-9]+$"],
        )
        return list(cursor.fetchall())


def build_indexes(through: int) -> None:
    """Holds up no reader or writer, and the old indexes serve until the new ones stand."""
    how = "" if connection.in_atomic_block else "CONCURRENTLY"
    found = dict(_indexes())
    with connection.cursor() as cursor:
        for table, column, key in _TARGETS:
            name = f"{_PREFIX}{column}_{through:d}"
            if found.pop(name, False):
                continue
            # A build that broke off has left an invalid one.
            cursor.execute(f"DROP INDEX {how} IF EXISTS {name}")
            cursor.execute(
                f"CREATE INDEX {how} {name} ON {table} USING gin ({column} gin_trgm_ops)"
                f" WITH (fastupdate = off) WHERE {key} <= {through:d}"
            )
            cursor.execute(f"ANALYZE {table}")
        for name in found:
            cursor.execute(f"DROP INDEX {how} IF EXISTS {name}")


def _work(run: Run) -> None:
    # A backup with this job in it may have been restored into another database.
    if connection.vendor == "postgresql" and _has_trigrams():
        build_indexes(run.params["through"])


SEARCH_INDEX = JobKind("search_index", _work, "bulk")
