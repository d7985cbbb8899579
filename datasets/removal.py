"""Deleting more rows than one request should. The verb hides them, and a job removes them in short steps."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.db.models import Model, Q, QuerySet
from django.db.models.deletion import Collector, get_candidate_relations_to_delete
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Project, User
from jobs.models import UNFINISHED, Job, JobState
from jobs.queue import start_job
from jobs.runner import Run
from jobs.write_lock import in_steps

# About a tenth of a second's writing.
MOST_ROWS_IN_A_REQUEST = 5000


def removal_concurrency_key(project_id: int) -> str:
    """A project's removals run in turn, since a batch must go before its dataset."""
    return f"removals-{project_id}"


def removals_of(project_id: int) -> QuerySet[Job]:
    return Job.objects.filter(
        concurrency_key=removal_concurrency_key(project_id), state__in=UNFINISHED
    ).order_by("pk")


def jobs_on(
    rows: QuerySet[Any], project_id: int, param: str, kinds: Collection[str]
) -> list[tuple[str, Job]]:
    """For the list that the rows are hidden from: the name and job of each, with the last hour's failures."""
    has_failed = Q(state=JobState.FAILED, finished_at__gte=timezone.now() - timedelta(hours=1))
    jobs = Job.objects.filter(Q(state__in=UNFINISHED) | has_failed, project=project_id, kind__in=kinds)
    names = dict(rows.filter(pk__in=[job.params[param] for job in jobs]).values_list("pk", "name"))
    return [(names.get(job.params[param], ""), job) for job in sorted(jobs, key=lambda job: job.pk)]


def start_removal(kind: str, project: Project, actor: User | None, **ids: Any) -> Job:
    return start_job(
        kind, project=project, actor=actor, concurrency_key=removal_concurrency_key(project.pk), **ids
    )


def is_many(count: int) -> bool:
    return count > MOST_ROWS_IN_A_REQUEST


def needs_job(project_id: int, *tables: QuerySet[Any]) -> bool:
    """Also for a few rows, while those of an earlier removal may still point to them."""
    counts = (rows.order_by().values("pk")[: MOST_ROWS_IN_A_REQUEST + 1].count() for rows in tables)
    return is_many(sum(counts)) or removals_of(project_id).exists()


def delete_dependants(row: Model, *, sparing: Collection[type[Model]]) -> None:
    """Does what deleting the row would do to all that points to it, but for some models."""
    collector = Collector(using=DEFAULT_DB_ALIAS)
    relations: Any = get_candidate_relations_to_delete(row._meta)
    for relation in relations:
        if relation.related_model not in sparing:
            rows = relation.related_model._base_manager.filter(**{relation.field.name: row})
            relation.on_delete(collector, relation.field, rows, DEFAULT_DB_ALIAS)
    collector.delete()


def delete_in_steps(run: Run, tables: Sequence[QuerySet[Any]]) -> None:
    """In the order given, each row with all that hangs on it. A later run goes on with what is left."""
    gone = run.job.result.get("rows", 0)
    total = gone + sum(rows.count() for rows in tables)
    for rows in tables:
        for pks in in_steps(list(rows.order_by("pk").values_list("pk", flat=True)), first=5, most=2000):
            with run.step():
                rows.model._base_manager.filter(pk__in=pks).only("pk").delete()
                run.count(rows=len(pks))
            gone += len(pks)
            run.report(gone / max(total, gone), _("Deleting"), timed=True)
            run.give_way()
