"""How often the rows behind a dataset's statistics have changed. Database triggers do the counting."""

from collections.abc import Collection
from enum import StrEnum

from django.db import connection
from django.db.models import BooleanField, Sum
from django.db.models.expressions import RawSQL

from datasets.models import ChangeCount, Dataset


class Part(StrEnum):
    """What changed. A statistic names the parts that it reads."""

    CONVERSATIONS = "conversations"
    # New conversations and items, which a collection gets all day.
    ADDITIONS = "additions"
    # What else a lead changes: settings, exclusions, gold, imported labels.
    SETUP = "setup"
    # Claims and submits, and a model's labels.
    WORK = "work"
    DECISIONS = "decisions"
    # Computed resolutions that were changed or deleted. Only the consensus, which makes them, reads it.
    RESULTS = "results"


INPUTS = frozenset(Part) - {Part.RESULTS}
# The Postgres setting that lists what this transaction has counted, and need not count again.
COUNTED = "turnmark.counted"


class Versions(dict[str, int]):
    def of(self, parts: Collection[Part]) -> int:
        """Rises with every commit that changes one of them, in whatever order transactions commit."""
        return sum(self.get(part, 0) for part in parts)


def versions_of(datasets: Collection[int], batch: int | None = None) -> Versions:
    """With `batch`, changes that concern only other batches are left out."""
    rows = ChangeCount.objects.filter(dataset__in=datasets)
    if batch:
        rows = rows.filter(batch__in=(0, batch))
    if connection.vendor == "postgresql" and connection.in_atomic_block:
        # What this transaction changes from here on must outdate what it reads now.
        rows = rows.filter(RawSQL("set_config(%s, '', true) = ''", [COUNTED], BooleanField()))
    return Versions((part, int(total)) for part, total in rows.values_list("part").annotate(Sum("changes")))


def merge_change_counts() -> None:
    """A periodic task. Adds the rows that Postgres sessions leave into one. No sum changes."""
    gone = ChangeCount.objects.filter(session=0).exclude(dataset__in=Dataset.objects.values("pk"))
    if gone.exists():
        gone.delete()
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        cursor.execute(
            """
            WITH merged AS (
                DELETE FROM datasets_changecount WHERE (dataset, batch, part, session) IN (
                    SELECT dataset, batch, part, session FROM datasets_changecount
                    WHERE session <> 0 FOR UPDATE SKIP LOCKED
                ) RETURNING *
            )
            INSERT INTO datasets_changecount AS stored (dataset, batch, part, session, changes)
            SELECT dataset, batch, part, 0, SUM(changes) FROM merged GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
            ON CONFLICT (dataset, batch, part, session)
            DO UPDATE SET changes = stored.changes + excluded.changes
            """
        )
