"""The probe job. Each reply is saved as it comes, and a turn's replies are masked and published together."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils.translation import gettext as _

from annotation.llm.endpoints.client import Reply, require_prices
from annotation.llm.probes.prompts import AS_ASKED, messages_for, turns_of
from annotation.llm.request_pool import Request, Sender, Task, hold
from annotation.models.llm import Endpoint, ModelJobProgress, Probe, ProbedTurn
from common.refusal import Refusal
from datasets.hooks import apply_pending_masks
from datasets.importing.mask import take_out_secrets
from datasets.importing.name_model import prepare_model
from datasets.importing.single import mask_one
from datasets.lifecycle import lock_texts_of
from datasets.models import Conversation, Turn
from datasets.records import load_records
from jobs.kinds import JobKind
from jobs.runner import Run

# Chinese, Japanese and Thai put no space between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W{_UNSPACED}]+")


def variation(replies: Sequence[tuple[str, str]]) -> tuple[float | None, float | None]:
    """From pairs of a framing and a text: within one framing, and between framings. None without a pair."""
    worded = [(framing, _words(text)) for framing, text in replies]
    within: list[float] = []
    between: list[float] = []
    for (framing, words), (other, others) in combinations(worded, 2):
        (within if framing == other else between).append(1 - len(words & others) / len(words | others))
    return _mean(within), _mean(between)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(unicodedata.normalize("NFKC", text).casefold())) or {text.strip()}


def _mean(distances: list[float]) -> float | None:
    return round(fmean(distances), 3) if distances else None


def usable_endpoint(probe: Probe) -> Endpoint:
    endpoint = Endpoint.objects.filter(probes=probe, model=probe.model).first()
    if endpoint is None:
        raise Refusal(_("The probe's model was removed or changed for another."))
    require_prices(endpoint)
    return endpoint


class _Probing:
    def __init__(self, job: Run, probe: Probe) -> None:
        self.job, self.probe = job, probe
        self.framings = [framing for framing in [AS_ASKED, *probe.framings] for _each in range(probe.samples)]
        self.rows = list(probe.turns.all())

    def work(self) -> None:
        tasks: list[Task] = []
        for row in self.rows:
            if row.state == ModelJobProgress.WAITING:
                # Replies that were asked for one at a time carry no number.
                row.replies = [{"number": number} | reply for number, reply in enumerate(row.replies)]
                # The first goes alone, so that a turn which is refused is billed once.
                tasks += self.rest_of(row) if row.replies else [_Sample(self, row, 0)]
        Sender(self.job, self.probe, lambda: usable_endpoint(self.probe), self._progress).send(tasks)

    def rest_of(self, row: ProbedTurn) -> list[Task]:
        """Publishes the turn if it has all of its replies."""
        missing = sorted(set(range(len(self.framings))) - {reply["number"] for reply in row.replies})
        if not missing:
            _publish(self.job, self.probe, row)
        return [_Sample(self, row, number) for number in missing]

    def _progress(self) -> tuple[float, str]:
        each = len(self.framings)
        done = sum(len(row.replies) if row.state == ModelJobProgress.WAITING else each for row in self.rows)
        return done / (each * len(self.rows)), _("Regenerating replies")


class _Sample:
    """One of a turn's replies."""

    def __init__(self, probing: _Probing, row: ProbedTurn, number: int) -> None:
        self.probing, self.probe, self.row, self.number = probing, probing.probe, row, number
        self.framing = probing.framings[number]

    def request(self, endpoint: Endpoint) -> Request | None:
        probe, row = self.probe, self.row
        if row.state != ModelJobProgress.WAITING:
            return None
        apply_pending_masks(row.conversation_id)
        conversation = Conversation.objects.released().filter(pk=row.conversation_id).first()
        if conversation is None:
            self._save(ModelJobProgress.SKIPPED, [], _("The conversation waits for a privacy review."))
            return None
        messages = messages_for(conversation, turns_of(conversation), row.turn, self.framing)
        return Request(messages, probe.max_tokens, probe.temperature, seed=probe.pk * 100 + self.number)

    def answered(self, request: Request, reply: Reply) -> list[Task]:
        Probe.objects.filter(pk=self.probe.pk).update(calls=F("calls") + 1)
        settings = {
            "temperature": request.temperature,
            "max_tokens": request.max_tokens,
            "seed": request.seed,
        }
        taken = {name: value for name, value in settings.items() if name not in reply.left_out}
        facts = {"id": self.probe.pk, "framing": self.framing, "is_cut_off": reply.is_cut_off}
        return self._add({"text": reply.text, "meta": {"model": reply.model, **taken, "probe": facts}})

    def refused(self, reason: str) -> list[Task]:
        if self.number:
            return self._add({"problem": reason})
        self._save(ModelJobProgress.SKIPPED, [], reason)
        return []

    def _add(self, reply: dict[str, Any]) -> list[Task]:
        if self.row.state != ModelJobProgress.WAITING:
            return []
        self._save(ModelJobProgress.WAITING, [*self.row.replies, {"number": self.number} | reply])
        is_first_or_last = len(self.row.replies) in (1, len(self.probing.framings))
        return self.probing.rest_of(self.row) if is_first_or_last else []

    @transaction.atomic
    def _save(self, state: ModelJobProgress, replies: list[dict[str, Any]], note: str = "") -> None:
        hold(self.probing.job)
        self.row.state, self.row.replies = state, replies
        waiting = self.probe.turns.filter(pk=self.row.pk, state=ModelJobProgress.WAITING)
        waiting.update(state=state, replies=replies, note=note)


def _work(job: Run) -> None:
    if probe := Probe.objects.select_related("dataset").filter(pk=job.params["probe"]).first():
        prepare_model(job, probe.dataset.masking)
        _Probing(job, probe).work()


def _masked(probe: Probe, row: ProbedTurn) -> list[dict[str, Any]]:
    """Masked within their conversation, so that its characters stay and its masks keep their numbers."""
    in_order = sorted(row.replies, key=lambda reply: reply["number"])
    replies = [{"text": reply["text"], "meta": reply["meta"]} for reply in in_order if "text" in reply]
    for _pk, record in load_records(Conversation.objects.filter(pk=row.conversation_id)):
        record["annotations"] = []
        for reply in replies:
            record["turns"][row.turn]["alternatives"].append({"text": reply["text"], "meta": {}})
        masked = mask_one(probe.dataset, record)
        take_out_secrets(masked)
        fresh = masked["turns"][row.turn]["alternatives"][-len(replies) :]
        return [
            reply | {"text": each["text"]} | ({"masks": each["masks"]} if each["masks"] else {})
            for reply, each in zip(replies, fresh, strict=True)
        ]
    return []


def _publish(job: Run, probe: Probe, row: ProbedTurn) -> None:
    replies = _masked(probe, row)
    within, between = variation([(reply["meta"]["probe"]["framing"], reply["text"]) for reply in replies])
    for reply in replies:
        reply["meta"]["probe"] |= {"within": within, "between": between}
    note = ""
    if problems := [reply["problem"] for reply in row.replies if "problem" in reply]:
        counts = {"missing": len(problems), "all": len(row.replies), "reason": problems[0]}
        note = _("No reply to %(missing)d of %(all)d requests. %(reason)s") % counts
    row.state, row.replies = ModelJobProgress.STORED, []
    with transaction.atomic():
        hold(job)
        # A review of the masks takes this lock before it rewrites a turn.
        lock_texts_of([probe.dataset_id])
        waiting = probe.turns.filter(pk=row.pk, state=ModelJobProgress.WAITING)
        if waiting.update(
            state=ModelJobProgress.STORED, replies=[], note=note, within=within, between=between
        ):
            turn = Turn.objects.get(conversation=row.conversation_id, index=row.turn)
            # At the end, since answers point at alternatives by position.
            turn.alternatives += replies
            turn.save(update_fields=["alternatives"])
            masks = sum(len(reply.get("masks", [])) for reply in replies)
            Conversation.objects.filter(pk=row.conversation_id).update(mask_count=F("mask_count") + masks)


PROBE_JOB = JobKind("probe", _work, queue="bulk")
