"""Masking or unmasking some text in a whole dataset, as a job."""

import json
from collections.abc import Iterator
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.access import MEMBERS
from accounts.models import User
from annotation.models.answers import Label, Resolution
from annotation.models.assignments import Assignment, Flag
from annotation.models.privacy import BulkMask
from annotation.privacy.review import services
from common.refusal import Refusal
from datasets.concurrency_keys import (
    MASK_EVERYWHERE,
    changes_to_masks,
    import_concurrency_key,
    masks_concurrency_key,
)
from datasets.masking.phrases import Phrases, same_phrase
from datasets.models import Conversation, Dataset, MaskingMode, Original
from datasets.records import load_records
from jobs.kinds import JobKind
from jobs.models import Job, JobState
from jobs.queue import start_job
from jobs.runner import Run
from jobs.write_lock import short_write

CHUNK = 200


@transaction.atomic
def start_bulk_mask(dataset: Dataset, words: str, token: str, *, actor: User, places: int = 0) -> Job:
    """With no token it unmasks. Either way the dataset's lists change, so later files are treated alike.

    `places` have been changed already, in the conversation where the reviewer asked.
    """
    dataset = Dataset.objects.select_for_update(no_key=True).get(pk=dataset.pk)
    dataset.always_mask = [term for term in dataset.always_mask if not same_phrase(words, term)]
    dataset.never_mask = [term for term in dataset.never_mask if not same_phrase(words, term)]
    (dataset.always_mask if token else dataset.never_mask).append(" ".join(words.split()))
    dataset.save(update_fields=["always_mask", "never_mask"])
    sweep = BulkMask.objects.create(dataset=dataset, text=words, token=token)
    # An import under way takes up the new lists, unless it masks nothing. Then this has to come after it.
    concurrency_key = (
        import_concurrency_key if dataset.masking == MaskingMode.OFF else masks_concurrency_key
    )(dataset.pk)
    job = start_job(
        MASK_EVERYWHERE,
        project=dataset.project,
        actor=actor,
        concurrency_key=concurrency_key,
        sweep=sweep.pk,
        unmasks=not token,
    )
    job.result = {"places": places, "conversations": int(places > 0)}
    job.save(update_fields=["result"])
    return job


def bulk_masks_of(dataset: Dataset) -> QuerySet[Job]:
    return Job.objects.filter(changes_to_masks(dataset.pk), project=dataset.project_id, kind=MASK_EVERYWHERE)


def open_bulk_masks_of(dataset: Dataset) -> list[Job]:
    """Those under way, and the last to end if it stopped short."""
    jobs = list(bulk_masks_of(dataset).order_by("pk"))
    last_ended = [job for job in jobs if job.is_finished][-1:]
    return [job for job in jobs if not job.is_finished or (job in last_ended and job.state != JobState.DONE)]


def bulk_mask_early(pk: int) -> None:
    """Masks in one conversation what the jobs under way have yet to."""
    pending = BulkMask.objects.filter(dataset__conversations=pk, swept_through__lt=pk).exclude(token="")
    for sweep in pending.select_related("dataset").order_by("pk"):
        if not _candidates(sweep, [pk]):
            continue
        with short_write():
            # The job's row is locked before the dataset, as in the job's own steps.
            own = bulk_masks_of(sweep.dataset).filter(params__sweep=sweep.pk)
            if (job := own.select_for_update(no_key=True).first()) is None:
                continue
            if places := _mask_one(sweep, Conversation(pk=pk, dataset_id=sweep.dataset_id), job.created_by):
                counts = {"places": places, "conversations": 1}
                own.update(result={key: job.result.get(key, 0) + count for key, count in counts.items()})


def bulk_mask_dataset(run: Run) -> None:
    row = BulkMask.objects.filter(pk=run.params["sweep"])
    sweep = row.first()
    if sweep is None:
        raise Refusal(_("The dataset has been deleted."))
    # Also those that an import under way has masked by the old lists.
    is_stored = Q(is_ready=True) | Q(pk__lte=F("upload__masked_through"))
    conversations = Conversation.objects.filter(is_stored, dataset=sweep.dataset_id).order_by("pk")
    total, done = conversations.count(), conversations.filter(pk__lte=sweep.swept_through).count()
    stage = _("Masking everywhere") if sweep.token else _("Unmasking everywhere")
    while chunk := list(
        conversations.filter(pk__gt=sweep.swept_through).values_list("pk", flat=True)[:CHUNK]
    ):
        for pk in _candidates(sweep, chunk):
            run.report((done + chunk.index(pk)) / max(total, 1), stage, timed=True)
            with run.step():
                places = _mask_one(
                    sweep, Conversation(pk=pk, dataset_id=sweep.dataset_id), run.job.created_by
                )
                # `bulk_mask_early` counts too.
                run.job.refresh_from_db(fields=["result"])
                run.count(places=places, conversations=int(places > 0))
        done, sweep.swept_through = done + len(chunk), chunk[-1]
        run.report(done / max(total, 1), stage, timed=True)
        with run.step():
            row.update(swept_through=sweep.swept_through)
        run.give_way()
    with run.last_step():
        row.delete()


def _mask_one(sweep: BulkMask, conversation: Conversation, actor: User | None) -> int:
    if (case := services.lock_case(conversation)) is None:
        return 0
    action, before = services.Action(case, actor), case.snapshot()
    if sweep.token:
        services.mask_words(action, sweep.text, sweep.token)
    else:
        services.unmask_words(action, sweep.text)
    services.store(action, before)
    return action.places


def _candidates(sweep: BulkMask, pks: list[int]) -> list[int]:
    """Those where the text may stand. The others need no lock and no write."""
    if sweep.token:
        item = "item__conversation"
        labels = Label.objects.filter(annotation__conversation__in=pks)
        resolutions = Resolution.objects.filter(conversation__in=pks)
        values = [*labels.values_list("annotation__conversation", "value")]
        values += resolutions.values_list("conversation", "value")
        assignments = Assignment.objects.filter(item__conversation__in=pks)
        flags = Flag.objects.filter(assignment__in=assignments)
        rows = [
            *load_records(Conversation.objects.filter(pk__in=pks), unready=True),
            *((pk, json.loads(value)) for pk, value in values),
            *assignments.values_list(item, "draft", "locked_answers", "skip_reason"),
            *flags.values_list(f"assignment__{item}", "reason"),
        ]
    else:
        rows = [*Original.objects.filter(pk__in=pks).values_list("pk", "hidden", "record")]
    phrases = Phrases([sweep.text])
    return sorted({pk for pk, *held in rows if phrases.may_be_in("\n|\n".join(_strings(held)))})


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            yield from _strings(item)
    else:
        yield str(value)


def _forget(job: Job) -> None:
    BulkMask.objects.filter(pk=job.params["sweep"]).delete()


BULK_MASK_JOB = JobKind(
    MASK_EVERYWHERE,
    bulk_mask_dataset,
    "bulk",
    clean_up=_forget,
    watchers=MEMBERS,
    title=gettext_lazy("a change to the masks in the whole dataset"),
)
