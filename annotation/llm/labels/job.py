"""The job that has a model label a run's items."""

import hashlib
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from annotation.labelling.assignments.masked_answers import mask_answers
from annotation.labelling.batches.samples import Window
from annotation.llm.endpoints.client import Reply
from annotation.llm.labels.prompt import EDITION, Prompt, corrected
from annotation.llm.labels.runs import MODEL_LABELS, usable_endpoint
from annotation.llm.labels.scope import units_left
from annotation.llm.request_pool import Request, Sender, Task, hold
from annotation.models.answers import Annotation, AnnotationSource, Label
from annotation.models.llm import Endpoint, ModelItem, ModelReply, ModelRun
from annotation.schemes.engine import Problem
from common.bulk import as_json, insert_rows
from datasets.formats.records import AnswerRecord
from datasets.hooks import apply_pending_masks
from datasets.models import Conversation
from jobs.kinds import JobKind
from jobs.runner import Run


@dataclass
class _Draft:
    """How far an item has come, on its text as it was read."""

    prompt: Prompt
    steps: list[Prompt]
    answers: list[AnswerRecord] = field(default_factory=list)
    meta: dict[str, Any] = field(default_factory=dict)
    # What was wrong with the first reply to the step in hand.
    faults: list[Problem] = field(default_factory=list)
    problem: str = ""

    def take(self, reply: ModelReply) -> None:
        checked = self.steps[0].check(reply.text)
        if not checked.problems:
            self.answers += checked.answers
            self.meta |= reply.meta
            self.steps, self.faults = self.steps[1:], []
        elif not self.faults:
            self.faults, self.meta["corrected"] = checked.problems, True
        elif reply.is_cut_off:
            self.give_up(_("Its reply ran past the token limit before it was whole."))
        else:
            faults = " ".join(map(str, checked.problems[:3]))
            self.give_up(_("Its answers were refused twice. %(faults)s") % {"faults": faults})

    def give_up(self, problem: str) -> None:
        self.steps, self.problem = [], problem


class _Item:
    """Replies are kept until the item is labelled, so that a stop between two requests wastes none."""

    def __init__(self, labelling: "Labelling", pk: int, window: Window) -> None:
        self.labelling, self.run, self.pk, self.window = labelling, labelling.run, pk, window
        self.draft: _Draft | None = None

    def request(self, endpoint: Endpoint) -> Request | None:
        apply_pending_masks(self.pk)
        if (prompt := self._prompt()) is None:
            return None
        if self.draft is None or not prompt.has_text_of(self.draft.prompt):
            fits = prompt.fit(endpoint)
            self.draft = _Draft(prompt, prompt.steps)
            if not fits:
                words = _("It needs about %(needed)d tokens, and the model's context holds %(size)d.")
                sizes = {"needed": prompt.context_needed(endpoint), "size": endpoint.context_size}
                self.draft.give_up(words % sizes)
        draft = self.draft
        while draft.steps:
            request = self._next_request(draft)
            if (kept := self._replies().filter(digest=_digest(request)).first()) is None:
                return request
            draft.take(kept)
        self._store(draft)
        return None

    def answered(self, request: Request, reply: Reply) -> list[Task]:
        assert self.draft
        settings = {"temperature": request.temperature, "seed": request.seed}
        kept = ModelReply(
            run=self.run,
            conversation_id=self.pk,
            start=self.window[0],
            digest=_digest(request),
            text=reply.text,
            is_cut_off=reply.is_cut_off,
            meta={name: value for name, value in settings.items() if name not in reply.left_out}
            | {"served_by": reply.model[:200]},
        )
        self.draft.take(kept)
        if not self.draft.steps:
            return [] if self._store(self.draft) else [self]
        with transaction.atomic():
            if self._may_store(self.draft):
                kept.save()
        return [self]

    def refused(self, reason: str) -> list[Task]:
        assert self.draft
        self.draft.give_up(reason)
        return [] if self._store(self.draft) else [self]

    def _next_request(self, draft: _Draft) -> Request:
        step = draft.steps[0]
        messages = corrected(step.messages(), draft.faults) if draft.faults else step.messages()
        return Request(messages, step.max_tokens, self.run.temperature, self.run.seed, step.schema)

    def _replies(self) -> QuerySet[ModelReply]:
        return self.run.replies.filter(conversation=self.pk, start=self.window[0])

    def _prompt(self, *, lock: bool = False) -> Prompt | None:
        released = Conversation.objects.released().filter(pk=self.pk)
        conversation = (released.select_for_update(no_key=True) if lock else released).first()
        return Prompt(self.run.batch, conversation, self.window) if conversation else None

    def _may_store(self, draft: _Draft) -> bool:
        hold(self.labelling.job)
        now = self._prompt(lock=True)
        return now is not None and now.has_text_of(draft.prompt)

    @transaction.atomic
    def _store(self, draft: _Draft) -> bool:
        """False if the masks have changed, so that the item must be asked again."""
        self.draft = None
        is_current = self._may_store(draft)
        self._replies().delete()
        if is_current:
            ModelItem.objects.create(
                run=self.run,
                conversation_id=self.pk,
                start=self.window[0],
                annotation=self._annotation(draft) if draft.meta and not draft.problem else None,
                problem=draft.problem,
            )
            self.labelling.done += 1
        return is_current

    def _annotation(self, draft: _Draft) -> Annotation:
        run, prompt = self.run, draft.prompt
        meta = {"model": run.model, "run": run.pk, "prompt_edition": EDITION} | draft.meta
        meta["max_tokens"] = max(step.max_tokens for step in prompt.steps)
        if window := prompt.task.conditions.get("window"):
            meta["window"] = window
        if prompt.first_turn:
            meta["first_turn_sent"] = prompt.first_turn
        if prompt.task.choice_turns:
            meta |= {"blind": True, "order": prompt.task.conditions["order"]}
        # A model may guess what a mask hides, or make up someone's details.
        masked = mask_answers(prompt.task, draft.answers)
        annotation = Annotation.objects.create(
            conversation_id=self.pk,
            scheme=run.batch.scheme.key,
            scheme_version=run.batch.scheme.version,
            annotator=str(run),
            source=AnnotationSource.MODEL,
            batch=run.batch,
            meta=meta,
            awaits_masking=masked.awaits_masking,
        )
        rows = [(annotation.pk, a["turn"], a["question"], as_json(a["value"])) for a in masked.answers]
        insert_rows(Label, ["annotation_id", "turn", "question", "value"], rows)
        return annotation


def _digest(request: Request) -> str:
    return hashlib.sha256(as_json(asdict(request)).encode()).hexdigest()


class Labelling:
    def __init__(self, job: Run, run: ModelRun) -> None:
        self.job, self.run = job, run
        self.done = self.total = 0

    def work(self) -> None:
        sender = Sender(self.job, self.run, partial(usable_endpoint, self.run), self._progress)
        while left := units_left(self.run):
            self.done = self.run.items.count()
            self.total = self.done + len(left)
            if not sender.send(_Item(self, pk, window) for pk, window in left):
                return

    def _progress(self) -> tuple[float, str]:
        return self.done / self.total, _("%(done)d of %(all)d items") % {"done": self.done, "all": self.total}


def _label_run(job: Run) -> None:
    runs = ModelRun.objects.select_related("batch__scheme")
    if run := runs.filter(pk=job.params["run"], job=job.job).first():
        Labelling(job, run).work()


MODEL_LABELS_JOB = JobKind(MODEL_LABELS, _label_run, "bulk")
