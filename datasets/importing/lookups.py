"""An import's queries, written so that their cost follows the file's size and not the dataset's."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.db import connection
from django.db.models import F, QuerySet

from common.bulk import among
from datasets.models import Conversation, Dataset
from jobs.runner import Run

# Where Postgres has it. Its usual method takes a sixth of the time that a file is read in.
_QUICK_COMPRESSION = (
    "SELECT set_config(name, 'lz4', true) FROM pg_settings"
    " WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
)


@contextmanager
def indexed_step(run: Run) -> Iterator[None]:
    with run.step():
        if connection.vendor == "postgresql":
            # Its statistics lag behind an import, and by them it would scan whole tables for every chunk.
            with connection.cursor() as cursor:
                cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL jit = off")
                # A step that a crash undoes is done again. The job's next plain commit waits for them all.
                cursor.execute("SET LOCAL synchronous_commit = off")
                cursor.execute(_QUICK_COMPRESSION)
        yield


def conversations_with(dataset: Dataset, field: str, values: Collection[str]) -> QuerySet[Conversation]:
    """By `name` or `fingerprint`, ready or not. Adding 0 keeps the planner off the dataset's own index."""
    found = Conversation.objects.alias(owner=F("dataset_id") + 0)
    return found.filter(among(field, values), owner=dataset.pk)
