"""Making a batch."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts import audit
from accounts.models import User
from annotation.labelling.batches.limits import (
    DEFAULT_RATERS,
    DEFAULT_STARTING_RATERS,
    check_max_raters,
    check_size,
)
from annotation.labelling.batches.samples import WHOLE, Window, cut, draw
from annotation.labelling.batches.slots import (
    add_items,
    fill_slots,
    positions_of,
    refresh_statistics,
    stretches,
)
from annotation.models.batches import DELETE_BATCH, MAKE_BATCH, Batch, JoinLink
from annotation.schemes.catalogue import freeze_scheme, scheme_of
from common.bounds import check_fields
from common.bulk import among, as_json
from common.refusal import Refusal
from datasets.chunks import CHUNK_CONVERSATIONS
from datasets.filters import chosen_filters, describe_filters, filter_conversations
from datasets.lifecycle import lock_texts_of
from datasets.models import Conversation, Dataset, Turn
from datasets.removal import delete_in_steps, is_many, start_removal
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job, JobState
from jobs.queue import start_job
from jobs.runner import Run, run_to_end

# As `stratify_by`, the file that a conversation came in. Any other value is a metadata key.
BY_FILE = "@file"


class BadSetting(Refusal):
    """One setting is wrong in itself, so trying again later would not help."""

    def __init__(self, setting: str, message: str) -> None:
        super().__init__(message)
        self.setting = setting


@contextmanager
def _blaming(setting: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise BadSetting(setting, str(refusal)) from None


def create_batch(
    *,
    dataset: Dataset,
    name: str,
    scheme: str,
    raters: int | None = None,
    max_raters: int | None = None,
    actor: User | None,
    cap: int | None = None,
    lease_minutes: int = 30,
    options: Iterable[str] = (),
    visible_meta: Iterable[str] = (),
    instructions: str = "",
    content_warning: str = "",
    reveal: bool = False,
    window: int | None = None,
    is_self_report: bool = False,
    filters: Mapping[str, Any] | None = None,
    sample_size: int | None = None,
    stratify_by: str = "",
    seed: int | None = None,
    wait: bool = True,
) -> Batch:
    """Makes a draft batch, with a slot for each wanted rating and a first join link.

    `filters` holds the parameters of the dataset's page, such as {"q": "refund", "min_turns": 4}.
    A job writes a large batch. Without `wait` it is queued, and the batch is hidden until it ends.
    """
    filters = filters or {}
    if raters is None:
        raters = DEFAULT_STARTING_RATERS if max_raters else DEFAULT_RATERS
    seed = secrets.randbelow(10**9) if seed is None else seed
    settings: dict[str, Any] = {
        "name": name.strip(),
        "raters": raters,
        "max_raters": max_raters,
        "cap": cap,
        "lease_minutes": lease_minutes,
        "instructions": instructions,
        "content_warning": content_warning.strip(),
        "window": window,
        "seed": seed,
    }
    for setting, value in settings.items():
        with _blaming(setting):
            check_fields(Batch(**{setting: value}), [setting])
    with _blaming("max_raters"):
        check_max_raters(raters, max_raters)
    # Chosen before the transaction starts, since on SQLite it holds up every autosave.
    pool = _pool(dataset, filters, size=sample_size, stratify_by=stratify_by)
    chosen = draw(pool, seed=seed, size=sample_size)
    items = _items(dataset, chosen, window)
    check_size(len(items), max_raters or raters)
    is_large = is_many(len(items) * raters)
    with transaction.atomic():
        with _blaming("scheme"):
            version = freeze_scheme(dataset.project, scheme)
        lock_texts_of([dataset.pk])
        if not Dataset.objects.filter(pk=dataset.pk).exists():
            raise Refusal(_("The dataset has been deleted."))
        batch = Batch.objects.create(
            project=dataset.project,
            dataset=dataset,
            scheme=version,
            **settings,
            options=_known_options(list(options), list(scheme_of(version).options)),
            visible_meta=list(dict.fromkeys(visible_meta)),
            reveal=reveal,
            is_self_report=is_self_report,
            hidden_at=timezone.now() if is_large else None,
            selection={
                "filters": chosen_filters(filters),
                "described": describe_filters(dataset, filters),
                "sample_size": sample_size,
                "stratify_by": stratify_by,
                "pool_size": len(pool),
                "pool_last_id": pool[-1][0],
            },
        )
        if not is_large:
            add_items(batch, enumerate(items))
            fill_slots(batch, range(len(items)))
            _publish(batch, len(chosen), actor)
            return batch
        job = start_job(MAKE_BATCH, project=dataset.project, actor=actor, enqueue=not wait, batch=batch.pk)
    if wait:
        if run_to_end(job).state != JobState.DONE:
            raise Refusal(job.error or _("Making the batch was cancelled."))
        batch.refresh_from_db()
    return batch


def _publish(batch: Batch, conversations: int, actor: User | None) -> None:
    JoinLink.objects.create(batch=batch)
    audit.record(
        "batch.created",
        project=batch.project,
        actor=actor,
        target=batch,
        batch=batch.pk,
        conversations=conversations,
        raters=batch.raters,
    )
    refresh_statistics(conversations * batch.raters)


def _write_batch(run: Run) -> None:
    batch = Batch.all_objects.select_related("dataset").get(pk=run.params["batch"])
    run.report(run.job.progress, _("Choosing the conversations"))
    items = _draw_again(batch)
    stored = batch.items.values_list("position", "conversation")
    if any(at >= len(items) or items[at][0] != pk for at, pk in stored.iterator()):
        # The pool has changed since an earlier run wrote these.
        delete_in_steps(run, [batch.items.all()])
    for positions in stretches(range(positions_of(batch).stop, len(items))):
        with run.step():
            # An erasure takes this lock too, so it either sees these items or is seen here.
            lock_texts_of([batch.dataset_id])
            drawn = Conversation.objects.filter(among("pk", [items[at][0] for at in positions]))
            ready = {pk for pk, is_ready in drawn.values_list("pk", "is_ready") if is_ready}
            add_items(batch, ((at, items[at]) for at in positions if items[at][0] in ready))
            fill_slots(batch, positions)
        run.report(positions.stop / len(items), _("Making the batch"), timed=True)
        run.give_way()
    conversations = batch.items.filter(start=0).count()
    with run.last_step():
        batch.hidden_at = None
        batch.save(update_fields=["hidden_at", "selection"])
        _publish(batch, conversations, run.job.created_by)


def _draw_again(batch: Batch) -> list[tuple[int, Window]]:
    """From the conversations that the dataset had when the batch was asked for."""
    asked = batch.selection
    pool = _members(batch.dataset, asked["filters"], asked["stratify_by"])
    pool = [member for member in pool if member[0] <= asked["pool_last_id"]]
    if len(pool) < (asked["sample_size"] or 1):
        raise Refusal(_("Too few conversations are left to draw from. Make the batch again."))
    asked["pool_size"] = len(pool)
    return _items(batch.dataset, draw(pool, seed=batch.seed, size=asked["sample_size"]), batch.window)


def _discard(job: Job) -> None:
    start_removal(DELETE_BATCH, job.project, job.created_by, batch=job.params["batch"])


MAKE_BATCH_JOB = JobKind(
    MAKE_BATCH, _write_batch, "bulk", clean_up=_discard, title=gettext_lazy("the making of a batch")
)


def refuse_while_batches_are_made(dataset: Dataset) -> None:
    jobs = Job.objects.filter(project=dataset.project_id, kind=MAKE_BATCH, state__in=UNFINISHED)
    if Batch.all_objects.filter(dataset=dataset, pk__in=[job.params["batch"] for job in jobs]).exists():
        raise Refusal(_("A batch is being made from the dataset. Wait for it, or cancel it."))


def _items(dataset: Dataset, chosen: list[int], most: int | None) -> list[tuple[int, Window]]:
    """Cut after the shuffle, so that a conversation's windows stay together and in order."""
    windows: dict[int, list[Window]] = {}
    if most:
        wanted = set(chosen)
        long = dataset.conversations.filter(turn_count__gt=most).values_list("pk", flat=True)
        ids = [pk for pk in long if pk in wanted]
        for start in range(0, len(ids), CHUNK_CONVERSATIONS):
            turns = Turn.objects.filter(conversation__in=ids[start : start + CHUNK_CONVERSATIONS])
            rows = turns.order_by("conversation", "index").values_list("conversation", "role")
            for pk, group in groupby(rows, key=itemgetter(0)):
                windows[pk] = cut([role for _pk, role in group], most)
    return [(pk, window) for pk in chosen for window in windows.get(pk, [WHOLE])]


def _known_options(wanted: list[str], known: list[str]) -> list[str]:
    if unknown := [option for option in wanted if option not in known]:
        raise BadSetting(
            "options",
            _("This scheme has no option “%(option)s”. Its options are: %(known)s.")
            % {"option": unknown[0][:60], "known": ", ".join(known) or _("none")},
        )
    return [option for option in known if option in wanted]


def check_pool(dataset: Dataset, available: int, sample_size: int | None) -> None:
    if dataset.uploads.filter(job__state__in=UNFINISHED).exists():
        raise Refusal(_("An import is still running in this dataset. Make the batch once it is done."))
    if not available:
        if dataset.conversations.filter(is_ready=True).exists():
            raise Refusal(_("No conversation matches these filters. Loosen or clear them."))
        raise Refusal(_("This dataset has no conversations. Import a file into it first."))
    if sample_size is not None and not 1 <= sample_size <= available:
        raise BadSetting(
            "sample_size",
            _("The sample must be from 1 to %(available)s, the number of conversations to draw from.")
            % {"available": f"{available:,}"},
        )


def _pool(
    dataset: Dataset, filters: Mapping[str, Any], *, size: int | None, stratify_by: str
) -> list[tuple[int, str]]:
    if stratify_by and size is None:
        raise BadSetting("stratify_by", _("Only a sample can be stratified. Give a sample size too."))
    pool = _members(dataset, filters, stratify_by)
    check_pool(dataset, len(pool), size)
    if stratify_by and not any(stratum for _pk, stratum in pool):
        raise BadSetting(
            "stratify_by",
            _("None of these conversations has the metadata key “%(key)s” to stratify by.")
            % {"key": stratify_by[:60]},
        )
    return pool


def _members(dataset: Dataset, filters: Mapping[str, Any], stratify_by: str) -> list[tuple[int, str]]:
    """The id and stratum of each conversation to draw from."""
    with _blaming("filters"):
        # In the order of import: the databases sort names differently.
        conversations = filter_conversations(dataset, filters).filter(is_left_out=False).order_by("pk")
    if not stratify_by:
        pool = [(pk, "") for pk in conversations.values_list("pk", flat=True)]
    elif stratify_by == BY_FILE:
        pool = [(pk, str(upload)) for pk, upload in conversations.values_list("pk", "upload")]
    else:
        rows = conversations.values_list("pk", "meta").iterator()
        pool = [(pk, as_json(meta[stratify_by]) if stratify_by in meta else "") for pk, meta in rows]
    return pool
