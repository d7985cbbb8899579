"""Sends a job's requests, several at once. Threads only make the calls: the job's own uses the database."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.llm.endpoints.client import ModelFailure, Reply, complete, cost_of, most_cost, remember
from annotation.models.llm import Endpoint, ModelJob
from common.refusal import Refusal
from jobs.models import JobState
from jobs.runner import REPORT_SECONDS, Run, Superseded

FIRST_WAIT_SECONDS = 2.0
LONGEST_WAIT_SECONDS = 600.0
# Requests that fail together count as one failure.
MOST_FAILURES = 7
MOST_TRIES = 3
MOST_CUT_OFF = 20
MOST_SET_ASIDE = 50
SHUTDOWN_SECONDS = 3.0


@dataclass(frozen=True)
class Request:
    messages: list[dict[str, str]]
    max_tokens: int
    temperature: float
    seed: int
    schema: dict[str, Any] | None = None


class Task(Protocol):
    """A piece of work with one request in flight at a time. It stores its results even after a cancel."""

    def request(self, endpoint: Endpoint) -> Request | None:
        """Built afresh for each try, so that a flag or a new mask takes hold. None if nothing is to ask."""

    def answered(self, request: Request, reply: Reply) -> Sequence["Task"]:
        """Stores the reply, and returns the tasks that follow from it."""

    def refused(self, reason: str) -> Sequence["Task"]:
        """Stores why there will be no reply, and returns the tasks that follow."""


@dataclass(eq=False)
class _Call:
    task: Task
    request: Request
    endpoint: Endpoint
    reserved: Decimal
    back_offs_before: int


def hold(job: Run) -> None:
    """In a transaction, for what is paid for: unlike `job.step()`, it lets a cancelled job store it."""
    if not job.row().select_for_update().exists():
        raise Superseded


class Sender:
    """One stretch of a job. `endpoint` is asked before each request, and may refuse."""

    def __init__(
        self,
        job: Run,
        row: ModelJob,
        endpoint: Callable[[], Endpoint],
        progress: Callable[[], tuple[float, str]],
    ) -> None:
        self.job, self.row, self.endpoint, self.progress = job, row, endpoint, progress
        self.waiting: deque[Task] = deque()
        self.in_flight: set[_Call] = set()
        self.outcomes: SimpleQueue[tuple[_Call, Reply | Exception]] = SimpleQueue()
        self.limit = float(row.concurrency)
        self.back_offs = self.answers = self.cut_off = 0
        self.tries: Counter[Task] = Counter()
        self.answers_at_first_fault: dict[Task, int] = {}
        self.was_answered = row.was_answered()
        # Refused before the server has answered anything, when the fault may be that of every request.
        self.set_aside: dict[Task, ModelFailure] = {}

    def send(self, tasks: Iterable[Task]) -> bool:
        """False if it paused at the cap. However it ends, the replies on their way are stored first."""
        # What a dead worker had in flight may have been billed in full.
        self.row.settle(self.row.reserved, self.row.reserved, 0)
        self.waiting.extend(tasks)
        try:
            return self._work()
        except Exception:
            self._drain()
            raise
        except BaseException:
            self._drain(within=SHUTDOWN_SECONDS)
            raise

    def _work(self) -> bool:
        while self.waiting or self.in_flight or self.set_aside:
            if self.set_aside and not self.in_flight and not self._has_more_to_try():
                raise next(iter(self.set_aside.values()))
            share, stage = self.progress()
            if seconds := self._seconds_to_wait():
                stage = _("The model is busy. Trying again in %(n)d s") % {"n": seconds + 1}
            self.job.report(share, stage)
            needed = None if seconds else self._fill()
            if needed and not self.in_flight:
                self._pause(needed)
                return False
            if self.in_flight or seconds:
                self._receive(min(seconds or REPORT_SECONDS, REPORT_SECONDS))
            if self.job.should_give_way():
                while self.in_flight:
                    self._receive(REPORT_SECONDS)
                # The next stretch would count the tries of the last few afresh, and never list them.
                if any(task not in self.tries for task in self.waiting):
                    self.job.give_way()
        return True

    def _has_more_to_try(self) -> bool:
        return bool(self.waiting) and len(self.set_aside) < MOST_SET_ASIDE

    def _fill(self) -> Decimal | None:
        """Returns the most that the next request can cost, if the cap has no room for it now."""
        for _place in range(int(self.limit) - len(self.in_flight)):
            if not self._has_more_to_try() or self._must_go_alone():
                break
            task, endpoint = self.waiting[0], self.endpoint()
            if request := task.request(endpoint):
                most = most_cost(endpoint, request.messages, request.max_tokens, request.schema)
                with self.job.step():
                    if not self.row.reserve(most):
                        return most
                call = _Call(task, request, endpoint, most, self.back_offs)
                # A daemon, so that a server which hangs cannot keep the worker from stopping.
                threading.Thread(target=self._call, args=[call], daemon=True).start()
                self.in_flight.add(call)
            self.waiting.popleft()
        return None

    def _must_go_alone(self) -> bool:
        """A last try has the server to itself, since a crowded one fails requests that are sound."""
        tasks = [self.waiting[0], *(call.task for call in self.in_flight)]
        return bool(self.in_flight) and any(self.tries[task] >= MOST_TRIES - 1 for task in tasks)

    def _call(self, call: _Call) -> None:
        try:
            self.outcomes.put((call, complete(call.endpoint, **vars(call.request))))
        except Exception as error:
            self.outcomes.put((call, error))

    def _receive(self, seconds: float) -> None:
        """Waits for one outcome, and takes all that have come, so that a failure is seen before more go."""
        with suppress(Empty):
            self._take(*self.outcomes.get(timeout=seconds))
            while True:
                self._take(*self.outcomes.get_nowait())

    def _drain(self, within: float = float("inf")) -> None:
        deadline = time.monotonic() + within
        while self.in_flight and time.monotonic() < deadline:
            # The job already has its reason to stop.
            with suppress(Refusal, Superseded):
                self._receive(REPORT_SECONDS)

    def _take(self, call: _Call, outcome: Reply | Exception) -> None:
        self.in_flight.discard(call)
        if not isinstance(outcome, Reply | ModelFailure):
            self.row.settle(call.reserved, call.reserved, 0)
            raise outcome
        self.row.settle(call.reserved, cost_of(call.endpoint, outcome.usage), outcome.usage.total_tokens)
        remember(call.endpoint)
        if isinstance(outcome, ModelFailure):
            return self._failed(call, outcome)
        self.answers += 1
        self.was_answered = True
        self.waiting.extend(self.set_aside)
        self.set_aside.clear()
        self.row.note_left_out(outcome.left_out)
        self.limit = min(self.limit + 1 / self.limit, self.row.concurrency)
        if self.row.failures_in_a_row:
            self.row.failures_in_a_row = 0
            self.row.save(update_fields=["failures_in_a_row"])
        return self._follow(call.task, call.task.answered(call.request, outcome))

    def _follow(self, task: Task, following: Sequence[Task]) -> None:
        self.tries.pop(task, None)
        self.answers_at_first_fault.pop(task, None)
        self.waiting.extendleft(reversed(following))

    def _failed(self, call: _Call, failure: ModelFailure) -> None:
        if failure.is_about_request or self._keeps_failing(call.task, failure):
            self._follow(call.task, call.task.refused(str(failure)))
            self.cut_off += failure.kind == "cut_off"
            # Each is billed in full, and the rest would go the same way.
            if self.cut_off >= MOST_CUT_OFF and not self.answers:
                raise failure
            return
        if failure.is_unexplained:
            if self.was_answered:
                self.waiting.insert(self.row.concurrency, call.task)
            else:
                self.set_aside[call.task] = failure
            return
        # An answer that cannot be read may be to this one request, which only trying others can show.
        if failure.is_fatal and failure.kind != "refused":
            raise failure
        self.waiting.insert(self.row.concurrency, call.task)
        if failure.kind != "empty":
            self._back_off(call, failure)

    def _keeps_failing(self, task: Task, failure: ModelFailure) -> bool:
        """Whether the fault is this request's own: the server answers others, and never it."""
        if failure.kind not in ("empty", "busy", "timeout", "broken", "refused"):
            return False
        self.tries[task] += 1
        has_answered_since = self.answers > self.answers_at_first_fault.setdefault(task, self.answers)
        is_up = self.answers > 0 or (self.was_answered and not failure.is_outage)
        is_among_last = is_up and all(other in self.tries for other in self.waiting)
        is_singled_out = failure.is_unexplained and self.was_answered
        is_own = failure.kind == "empty" or is_singled_out or has_answered_since or is_among_last
        return is_own and self.tries[task] >= MOST_TRIES

    def _back_off(self, call: _Call, failure: ModelFailure) -> None:
        row, seconds = self.row, failure.retry_after or 0
        if call.back_offs_before == self.back_offs:
            self.back_offs += 1
            self.limit = max(1, self.limit / 2)
            row.failures_in_a_row += 1
            most = MOST_TRIES if failure.is_fatal and not self.answers else MOST_FAILURES
            if row.failures_in_a_row >= most:
                raise failure
            if failure.retry_after is None or row.failures_in_a_row > 1:
                seconds = max(seconds, FIRST_WAIT_SECONDS * 2 ** (row.failures_in_a_row - 1))
        seconds = min(max(seconds, self._seconds_to_wait()), LONGEST_WAIT_SECONDS)
        row.waits_until = timezone.now() + timedelta(seconds=seconds)
        row.save(update_fields=["failures_in_a_row", "waits_until"])

    def _seconds_to_wait(self) -> float:
        until = self.row.waits_until
        return max(0, (until - timezone.now()).total_seconds()) if until else 0

    def _pause(self, needed: Decimal) -> None:
        words = _(
            "Paused at the spending cap of %(cap)s: %(spent)s is spent, and the next request could cost "
            "up to %(needed)s. Raise the cap to go on."
        )
        sums = {"cap": self.row.spending_cap, "spent": self.row.spent, "needed": needed}
        shown = {name: f"{round(Decimal(amount), 6).normalize():f}" for name, amount in sums.items()}
        self.job.finish(JobState.CANCELLED, words % shown)
