"""Starting, resuming and deleting a model's runs, and how far each has come."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count, Q
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.labelling.batches.lifecycle import lock_batch
from annotation.llm.endpoints.capabilities import refused_sampling
from annotation.llm.endpoints.client import require_prices
from annotation.llm.labels.scope import units_left, units_of
from annotation.llm.labels.suggestions import set_suggestions
from annotation.models.answers import DELETE_RUN, Label
from annotation.models.batches import Batch
from annotation.models.llm import Endpoint, ModelRun
from common.bounds import check_fields
from common.refusal import Refusal
from datasets.models import Dataset, MaskingMode
from datasets.removal import delete_in_steps, needs_job, start_removal
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job
from jobs.queue import start_job
from jobs.runner import Run

MODEL_LABELS = "model_labels"


def is_unmasked(batch: Batch) -> bool:
    """A file keeps the masking that it was imported with."""
    off = Q(masking=MaskingMode.OFF) | Q(uploads__masking=MaskingMode.OFF)
    return Dataset.objects.filter(off, pk=batch.dataset_id).exists()


def usable_endpoint(run: ModelRun) -> Endpoint:
    """Read before each request, since either could change during a long run."""
    endpoint = Endpoint.objects.filter(pk=run.endpoint_id or 0).first()
    if endpoint is None or endpoint.model != run.model:
        raise Refusal(_("This run's endpoint is gone, or serves another model now. Start a new run."))
    if not run.may_send_unmasked and is_unmasked(run.batch):
        raise Refusal(
            _("This dataset has text that is not masked. Confirm that it may be sent to the model.")
        )
    require_prices(endpoint)
    return endpoint


@transaction.atomic
def start_run(
    batch: Batch,
    endpoint: Endpoint,
    *,
    spending_cap: float,
    concurrency: int | None = None,
    covers_dataset: bool = False,
    temperature: float = 0,
    seed: int = 0,
    may_send_unmasked: bool = False,
    actor: User | None,
) -> ModelRun:
    if batch.is_self_report:
        raise Refusal(
            _("This batch asks people about their own chats, which a model cannot answer for them.")
        )
    if not units_of(batch, covers_dataset):
        raise Refusal(_("There is no conversation here that may be sent to a model."))
    check_fields(ModelRun(temperature=temperature, seed=seed), ["temperature", "seed"])
    _lock_while_idle(batch)
    run = ModelRun.objects.create(
        batch=batch,
        endpoint=endpoint,
        model=endpoint.model,
        covers_dataset=covers_dataset,
        temperature=temperature,
        seed=seed,
        left_out=refused_sampling(endpoint),
        may_send_unmasked=may_send_unmasked and is_unmasked(batch),
    )
    run.set_limits(spending_cap, concurrency)
    _queue(run, "started", actor)
    return run


@transaction.atomic
def resume_run(
    run: ModelRun,
    *,
    spending_cap: float | None = None,
    concurrency: int | None = None,
    retry_problems: bool = False,
    actor: User | None,
) -> None:
    """Labels what is left, which includes conversations released or added since."""
    _lock_while_idle(run.batch)
    run.refresh_from_db()
    if retry_problems:
        run.items.exclude(problem="").delete()
    run.set_limits(spending_cap, concurrency)
    _queue(run, "resumed", actor)


@transaction.atomic
def delete_run(run: ModelRun, *, actor: User | None) -> Job | None:
    """A large one is hidden, and the job removes it."""
    _lock_while_idle(run.batch)
    if Batch.objects.filter(suggesting_run=run).exists():
        set_suggestions(run.batch, None, actor=actor)
    _record(run, "deleted", actor)
    if needs_job(
        run.batch.project_id, run.items.all(), Label.objects.filter(annotation__model_item__run=run)
    ):
        run.job = start_removal(DELETE_RUN, run.batch.project, actor, run=run.pk, batch=run.batch_id)
        run.save(update_fields=["job"])
        return run.job
    run.annotations().only("pk").delete()
    run.delete()
    return None


def _remove_run(removal: Run) -> None:
    if run := ModelRun.all_objects.filter(pk=removal.params["run"]).first():
        delete_in_steps(removal, [run.annotations(), run.items.all(), run.replies.all()])
        with removal.last_step():
            run.delete()


DELETE_RUN_JOB = JobKind(DELETE_RUN, _remove_run, "bulk", must_finish=True)


def _lock_while_idle(batch: Batch) -> None:
    lock_batch(batch)
    if batch.model_runs.filter(job__state__in=UNFINISHED).exists():
        raise Refusal(_("A model is labelling this batch. Wait for it, or cancel it."))


def _queue(run: ModelRun, action: str, actor: User | None) -> None:
    usable_endpoint(run)
    run.job = start_job(MODEL_LABELS, project=run.batch.project, actor=actor, run=run.pk)
    run.save()
    _record(run, action, actor)


def _record(run: ModelRun, action: str, actor: User | None) -> None:
    names = ("model", "covers_dataset", "concurrency", "may_send_unmasked")
    details = {name: getattr(run, name) for name in names} | {"run": run.pk, "batch": run.batch_id}
    details |= {"spending_cap": float(run.spending_cap), "spent": float(run.spent)}
    audit.record(f"model_run.{action}", project=run.batch.project, actor=actor, target=run.batch, **details)


@dataclass(frozen=True)
class Tally:
    labelled: int
    shortened: int
    problems: int
    left: int


def tally_of(run: ModelRun) -> Tally:
    counts = run.items.aggregate(
        labelled=Count("annotation"),
        shortened=Count("pk", filter=Q(annotation__meta__has_key="first_turn_sent")),
        problems=Count("pk", filter=~Q(problem="")),
    )
    return Tally(**counts, left=len(units_left(run)))
