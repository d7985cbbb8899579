"""Choosing the turns, pricing the calls, and starting or resuming the job."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import groupby, product

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from accounts import audit
from accounts.access import LEADS, visible
from accounts.models import User
from annotation.llm.endpoints.capabilities import refused_sampling
from annotation.llm.endpoints.client import Usage, cost_of, estimate_prompt, most_cost, reply_limit
from annotation.llm.probes.job import PROBE_JOB, usable_endpoint
from annotation.llm.probes.prompts import AS_ASKED, FRAMINGS, messages_for, turns_of
from annotation.models.answers import Annotation, Label, Resolution
from annotation.models.llm import Endpoint, Probe, ProbedTurn, suggested_cap
from common.bounds import check_fields
from common.refusal import Refusal
from datasets.models import Dataset, Turn
from jobs.models import UNFINISHED
from jobs.queue import start_job

MOST_TURNS = 1000
MOST_FRAMINGS = 5
LONGEST_FRAMING = 500


@dataclass(frozen=True)
class ProbeEstimate:
    turns: int
    calls: int
    tokens: int
    cost: Decimal
    spending_cap: Decimal
    # Changes with anything that the estimate rests on.
    stamp: str


@dataclass
class ProbePlan:
    dataset: Dataset
    endpoint: Endpoint
    conversation: int | None = None
    turns: Sequence[int] = ()
    question: str = ""
    answer: str = ""
    contains: str = ""
    limit: int = 100
    framings: Sequence[str] = FRAMINGS
    samples: int = 3
    temperature: float = 1
    max_tokens: int = 300
    spending_cap: float | None = None
    concurrency: int | None = None

    def __post_init__(self) -> None:
        sampling = {name: getattr(self, name) for name in ("samples", "temperature", "max_tokens")}
        check_fields(Probe(**sampling), sampling)
        self.framings = list(dict.fromkeys(filter(None, map(str.strip, self.framings))))
        if len(self.framings) > MOST_FRAMINGS or any(len(each) > LONGEST_FRAMING for each in self.framings):
            limits = {"most": MOST_FRAMINGS, "length": LONGEST_FRAMING}
            raise Refusal(_("Give up to %(most)d framings, of up to %(length)d characters each.") % limits)
        if self.answer and not self.question:
            raise Refusal(_("Name the question that the answer belongs to."))
        if self.turns and self.conversation is None:
            raise Refusal(_("Name the conversation that the turns belong to."))

    @cached_property
    def chosen(self) -> list[tuple[int, int]]:
        asked = Turn.objects.filter(
            conversation=OuterRef("conversation"), index__lt=OuterRef("index"), role="user"
        )
        released = self.dataset.conversations.released()
        turns = Turn.objects.filter(Exists(asked), conversation__in=released, role="assistant")
        if self.conversation is not None:
            turns = turns.filter(conversation=self.conversation)
        if self.turns:
            turns = turns.filter(index__in=self.turns)
        if self.contains:
            turns = turns.filter(text__icontains=self.contains)
        if self.question:
            turns = turns.filter(self._is_labelled())
        chosen = list(
            turns.order_by("conversation", "index").values_list("conversation", "index")[: self.limit]
        )
        if not chosen:
            raise Refusal(
                _("No AI reply matches. It must follow a human turn, and not wait for a privacy review.")
            )
        return chosen

    def _is_labelled(self) -> Q:
        fits = Q(turn=OuterRef("index"), question=self.question)
        if self.answer:
            # Values are JSON, where a choice may be one of a list or stand beside its evidence.
            fits &= Q(value=self.answer) | Q(value__contains=f'"{self.answer}"')
        here = OuterRef("conversation")
        labels = Label.objects.filter(
            fits, annotation__conversation=here, annotation__in=Annotation.objects.counted()
        )
        return Q(Exists(labels)) | Q(Exists(Resolution.objects.filter(fits, conversation=here)))

    def estimate(self) -> ProbeEstimate:
        framings, sent, dearest = [AS_ASKED, *self.framings], 0, Decimal(0)
        for pk, places in groupby(self.chosen, lambda place: place[0]):
            conversation = self.dataset.conversations.get(pk=pk)
            turns = turns_of(conversation)
            for (_pk, index), framing in product(places, framings):
                messages = messages_for(conversation, turns, index, framing)
                sent += estimate_prompt(messages)
                dearest = max(dearest, most_cost(self.endpoint, messages, self.max_tokens))
        calls = len(self.chosen) * len(framings) * self.samples
        usage = Usage(sent * self.samples, calls * reply_limit(self.endpoint, self.max_tokens))
        cost = cost_of(self.endpoint, usage)
        cap = suggested_cap(cost, dearest) if self.spending_cap is None else Decimal(str(self.spending_cap))
        stamp = hashlib.sha256(repr([self.chosen, self.endpoint.pk, usage, cost]).encode()).hexdigest()
        return ProbeEstimate(len(self.chosen), calls, usage.total_tokens, cost, cap, stamp[:20])


def probes_for(user: User) -> QuerySet[Probe]:
    return visible(
        Probe.objects.select_related("dataset__project", "job"), user, LEADS, via="dataset__project"
    )


def start_probe(plan: ProbePlan, *, actor: User | None) -> Probe:
    cap = plan.estimate().spending_cap if plan.spending_cap is None else plan.spending_cap
    return _start(plan, cap, actor)


@transaction.atomic
def _start(plan: ProbePlan, cap: float | Decimal, actor: User | None) -> Probe:
    """The same probe asked for again while it is unfinished, as by a second click, is that probe."""
    Dataset.objects.select_for_update(no_key=True).get(pk=plan.dataset.pk)
    names = ("endpoint", "framings", "samples", "temperature", "max_tokens")
    settings = {name: getattr(plan, name) for name in names} | {"model": plan.endpoint.model}
    for probe in plan.dataset.probes.filter(job__state__in=UNFINISHED, **settings):
        if list(probe.turns.values_list("conversation", "turn")) == plan.chosen:
            return probe
    probe = plan.dataset.probes.create(**settings, left_out=refused_sampling(plan.endpoint))
    probe.set_limits(cap, plan.concurrency)
    ProbedTurn.objects.bulk_create(
        ProbedTurn(probe=probe, conversation_id=conversation, turn=index)
        for conversation, index in plan.chosen
    )
    return _queue(probe, "probe.started", actor)


@transaction.atomic
def resume_probe(
    probe: Probe, *, spending_cap: float | None = None, concurrency: int | None = None, actor: User | None
) -> Probe:
    probe = Probe.objects.select_for_update(no_key=True).get(pk=probe.pk)
    if probe.is_busy or not probe.waiting:
        raise Refusal(_("This probe is running, or has nothing left to do."))
    probe.set_limits(spending_cap, concurrency)
    return _queue(probe, "probe.resumed", actor)


def _queue(probe: Probe, action: str, actor: User | None) -> Probe:
    usable_endpoint(probe)
    project = probe.dataset.project
    probe.job = start_job(
        PROBE_JOB.name, project=project, actor=actor, concurrency_key=f"probe-{probe.pk}", probe=probe.pk
    )
    probe.save()
    audit.record(
        action,
        project=project,
        actor=actor,
        target=probe,
        dataset=probe.dataset_id,
        turns=probe.waiting,
        spending_cap=float(probe.spending_cap),
    )
    return probe
