"""One size's Turnmark, in a process of its own. Requests pass through all the middleware, but no socket."""

import json
import resource
import time
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from itertools import cycle
from typing import Any

from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from accounts.annotators import issue_key
from accounts.models import User
from annotation.labelling.assignments.leases import set_aside
from annotation.labelling.batches.credentials import add_script
from annotation.models import Assignment, Batch
from annotation.models.studies import Consent, Participation, Step
from bench.scale.seeding import TURNS, seed
from datasets import search_index
from jobs.models import UNFINISHED, Job, JobState
from jobs.runner import run_job
from tests.factories.labelling import Tab, crd_answers

HOST = {"host": "localhost"}
_MOTIVES = cycle(["convo", "assist"])


def prepare(conversations: int) -> None:
    call_command("migrate", verbosity=0)
    if not Batch.objects.exists():
        seed(conversations)
    # An earlier run may have been stopped in mid-job.
    Job.objects.filter(state=JobState.RUNNING).update(state=JobState.QUEUED)


def update_search_index() -> None:
    search_index.update_search_index()


def outdate_figures() -> None:
    """So that each page starts its job, and no other job waits."""
    Job.objects.filter(state__in=UNFINISHED).update(state=JobState.DONE, finished_at=timezone.now())
    label_by_rest()
    end_rests()


def forget_consensus() -> None:
    """The first count writes every row, and a later one only those that differ."""
    with connection.cursor() as cursor:
        cursor.execute("TRUNCATE annotation_resolution, annotation_unresolved CASCADE")


def end_rests() -> None:
    """So that a page with stale figures starts its job now."""
    Job.objects.exclude(finished_at=None).update(finished_at=timezone.now() - timedelta(days=1))


def waiting_jobs() -> list[int]:
    return list(Job.objects.filter(state__in=UNFINISHED).order_by("pk").values_list("pk", flat=True))


def measure_job(pk: int) -> dict[str, Any]:
    """Call in a fresh process, since the memory is the process's peak."""
    began, cpu = time.perf_counter(), time.process_time()
    run_job(pk)
    job = Job.objects.get(pk=pk)
    if job.state != JobState.DONE:
        raise RuntimeError(f"The {job.kind} job did not finish: {job.error}")
    return {
        "kind": job.kind,
        "seconds": round(time.perf_counter() - began, 1),
        "cpu": round(time.process_time() - cpu, 1),
        "mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def vacuum() -> None:
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")


def _timed(request: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    response = request()
    took = (time.perf_counter() - began) * 1000
    if response.status_code != 200:
        raise RuntimeError(f"{response.request['PATH_INFO']} answered {response.status_code}.")
    return took, response


@cache
def lead() -> Client:
    client = Client(headers=HOST)
    client.force_login(User.objects.get())
    return client


def get(address: str) -> float:
    return _timed(lambda: lead().get(address, follow=True))[0]


@cache
def _script() -> Client:
    token = add_script(Batch.objects.get(), name="Script", actor=None)[1]
    return Client(headers=HOST | {"authorization": f"Bearer {token}"})


def _submit(assignment: str, motive: str = "convo") -> float:
    address, body = f"/api/v1/assignments/{assignment}/submit/", {"answers": crd_answers(TURNS, motive)}
    return _timed(lambda: _script().post(address, json.dumps(body), content_type="application/json"))[0]


def label_by_rest() -> dict[str, float]:
    claim, response = _timed(lambda: _script().post("/api/v1/batches/1/claim/"))
    return {"claim, REST": claim, "submit, REST": _submit(response.json()["id"])}


@cache
def _one_assignment() -> str:
    return str(_script().post("/api/v1/batches/1/claim/").json()["id"])


def revise() -> None:
    """Outdates the figures as any submit does, and uses up none of the work that is left."""
    _submit(_one_assignment(), next(_MOTIVES))


@cache
def _worker() -> tuple[Client, int]:
    """A paid worker with a past: the first of the seeded ones, back for a submission without a quota."""
    batch, client = Batch.objects.get(), Client(headers=HOST)
    enrolment = batch.enrolments.earliest("pk")
    terms = {"step": Step.WORK, "furthest_step": Step.WORK, "reward": 2, "currency": "USD"}
    row, _ = Participation.objects.get_or_create(
        study=batch.study, enrolment=enrolment, ended_at=None, defaults=terms
    )
    Consent.objects.get_or_create(participation=row, text=batch.study.consent, is_given=True)
    address = f"/resume/{issue_key(enrolment.annotator)}/"
    client.get(address)
    return client, row.pk


def label_by_page() -> dict[str, float]:
    client, participation = _worker()
    held = Assignment.objects.filter(participation=participation, state="active")
    # A submit claims the next item too, which would leave nothing for the next claim to do.
    for each in held.all():
        set_aside(each)
    claim = _timed(lambda: client.post(f"/study/{participation}/work/", follow=True))[0]
    tab = Tab(client, held.get().get_absolute_url())
    return {"claim, page": claim, "submit, page": _timed(lambda: tab.submit(crd_answers(TURNS)))[0]}
