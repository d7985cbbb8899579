"""The model runs, and the models named in files, whose labels a report can show. It shows one at a time."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from annotation.models.batches import Batch
from annotation.models.llm import ModelItem, ModelRun
from jobs.models import JobState

ONE_MODEL = "model."


@dataclass(frozen=True)
class Labeller:
    """`source` asks a report for it, and `labels` is a filter on annotations."""

    source: str
    title: str
    labels: Q
    state: str = JobState.DONE


def runs_in(batches: QuerySet[Batch]) -> list[Labeller]:
    """Those that labelled something, the latest first."""
    labelled = ModelItem.objects.filter(run=OuterRef("pk"), annotation__isnull=False)
    runs = ModelRun.objects.filter(Exists(labelled), batch__in=batches.values("pk")).select_related("job")
    titles: dict[str, str] = {JobState.DONE: "%(run)s", JobState.FAILED: _("%(run)s, which failed part-way")}
    return [
        Labeller(
            f"{ONE_MODEL}{run.pk}",
            titles.get(run.state, _("%(run)s, unfinished")) % {"run": run},
            Q(model_item__run=run.pk),
            run.state,
        )
        for run in runs.order_by("-pk")
    ]


def from_files(models: Iterable[tuple[str, int]]) -> list[Labeller]:
    """Takes each one's name and the id of its first annotation."""
    return [
        Labeller(f"{ONE_MODEL}imported.{first}", name, Q(batch=None, annotator=name))
        for name, first in models
    ]


def preferred(labellers: Iterable[Labeller]) -> Labeller | None:
    """The first that finished, or else that has not failed."""
    usable = [each for each in labellers if each.state != JobState.FAILED]
    return min(usable, key=lambda each: each.state != JobState.DONE, default=None)


def of_failed_runs() -> Q:
    """A filter on annotations."""
    items = ModelItem.objects.filter(run__job__state=JobState.FAILED, annotation=OuterRef("pk"))
    return Q(Exists(items))
