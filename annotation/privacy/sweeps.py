"""Masking or unmasking some text in a whole dataset, as a job."""

import json

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts.access import MEMBERS
from accounts.models import User
from accounts.refusal import Refusal
from annotation.answers.models import Label, Resolution
from annotation.privacy import reviewing
from annotation.privacy.masked_text import same_words
from annotation.privacy.models import Sweep
from annotation.workbench.models import Assignment, Flag
from datasets.models import Conversation, Dataset, Original
from datasets.records import load_records
from jobs.kinds import JobKind
from jobs.models import Job
from jobs.queue import start_job
from jobs.runner import Run

CHUNK = 200


@transaction.atomic
def start_sweep(dataset: Dataset, words: str, token: str, *, actor: User) -> Job:
    """With no token it unmasks. Either way the dataset's lists change, so later files are treated alike."""
    dataset = Dataset.objects.select_for_update(no_key=True).get(pk=dataset.pk)
    dataset.always_mask = [term for term in dataset.always_mask if not same_words(term, words)]
    dataset.never_mask = [term for term in dataset.never_mask if not same_words(term, words)]
    (dataset.always_mask if token else dataset.never_mask).append(" ".join(words.split()))
    dataset.save(update_fields=["always_mask", "never_mask"])
    sweep = Sweep.objects.create(dataset=dataset, text=words, token=token)
    # In the imports' lane, so that it waits for a file that is being masked by the old lists.
    lane = f"dataset-{dataset.pk}"
    return start_job(SWEEP_JOB.name, project=dataset.project, actor=actor, lane=lane, sweep=sweep.pk)


def sweeps_of(dataset: Dataset) -> QuerySet[Job]:
    return Job.objects.filter(project=dataset.project_id, kind=SWEEP_JOB.name, lane=f"dataset-{dataset.pk}")


def sweep_dataset(run: Run) -> None:
    row = Sweep.objects.filter(pk=run.params["sweep"])
    sweep = row.first()
    if sweep is None:
        raise Refusal(_("The dataset has been deleted."))
    conversations = Conversation.objects.ready().filter(dataset=sweep.dataset_id).order_by("pk")
    total, done = conversations.count(), conversations.filter(pk__lte=sweep.swept_through).count()
    stage = _("Masking everywhere") if sweep.token else _("Unmasking everywhere")
    while chunk := list(
        conversations.filter(pk__gt=sweep.swept_through).values_list("pk", flat=True)[:CHUNK]
    ):
        for pk in _candidates(sweep, chunk):
            run.report((done + chunk.index(pk)) / max(total, 1), stage)
            with run.step():
                if conversation := conversations.filter(pk=pk).first():
                    _sweep_one(sweep, conversation, run.job.created_by)
        done, sweep.swept_through = done + len(chunk), chunk[-1]
        run.report(done / max(total, 1), stage)
        with run.step():
            row.update(swept_through=sweep.swept_through)
    with run.last_step():
        row.delete()


def _sweep_one(sweep: Sweep, conversation: Conversation, actor: User | None) -> None:
    action = reviewing.Action(reviewing.open_case(conversation))
    before = action.case.snapshot()
    if sweep.token:
        reviewing.mask_words(action, sweep.text, sweep.token)
    else:
        reviewing.unmask_words(action, sweep.text)
    reviewing.store(action, before, actor)


def _candidates(sweep: Sweep, pks: list[int]) -> list[int]:
    """Those that hold the longest word anywhere. The others need no lock and no write."""
    if sweep.token:
        item = "item__conversation"
        labels = Label.objects.filter(annotation__conversation__in=pks)
        resolutions = Resolution.objects.filter(conversation__in=pks)
        values = [*labels.values_list("annotation__conversation", "value")]
        values += resolutions.values_list("conversation", "value")
        assignments = Assignment.objects.filter(item__conversation__in=pks)
        flags = Flag.objects.filter(assignment__in=assignments)
        rows = [
            *load_records(Conversation.objects.filter(pk__in=pks)),
            *((pk, json.loads(value)) for pk, value in values),
            *assignments.values_list(item, "draft", "locked_answers", "skip_reason"),
            *flags.values_list(f"assignment__{item}", "reason"),
        ]
    else:
        rows = [*Original.objects.filter(pk__in=pks).values_list("pk", "hidden")]
    word = _folded(max(sweep.text.split(), key=len))[1:-1]
    return sorted({pk for pk, *held in rows if word in _folded(held)})


def _folded(value: object) -> str:
    # The dotted and dotless i match a plain one in a pattern, but do not fold to it.
    return json.dumps(value, ensure_ascii=False).casefold().replace("\u0131", "i").replace("\u0307", "")


def _forget(job: Job) -> None:
    Sweep.objects.filter(pk=job.params["sweep"]).delete()


SWEEP_JOB = JobKind("sweep", sweep_dataset, "bulk", clean_up=_forget, watchers=MEMBERS)
