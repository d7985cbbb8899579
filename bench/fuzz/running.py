"""Runs cases in a forked child under the caps, and starts another when one dies."""

import json
import logging
import os
import resource
import signal
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil
from django.db import connection

# For one case. Memory is counted beyond what the child starts with.
CPU_SECONDS = 3
ADDRESS_SPACE = 2**30
RESIDENT = 400 * 2**20


class TooSlow(BaseException):
    pass


@dataclass
class Outcome:
    number: int
    is_taken: bool
    # The kind of fault and the innermost line of ours, or nothing.
    fault: str
    detail: str
    seconds: float


def run_cases(check: Callable[[bytes], bool], case: Callable[[int], bytes], count: int) -> Iterator[Outcome]:
    number = 0
    while number < count:
        # A connection cannot be shared with a child.
        connection.close()
        if connection.vendor == "postgresql":
            connection.close_pool()
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                _work(check, case, range(number, count), writing)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        os.close(writing)
        with open(reading) as lines:
            for line in lines:
                yield Outcome(number, *json.loads(line))
                number += 1
        if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            yield Outcome(number, False, f"The process ended with {code}", "", 0)
            number += 1


def _work(check: Callable[[bytes], bool], case: Callable[[int], bytes], numbers: range, pipe: int) -> None:
    memory = psutil.Process().memory_info()
    resource.setrlimit(resource.RLIMIT_AS, (memory.vms + ADDRESS_SPACE,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGPROF, _interrupt)
    # numpy only warns of an overflow, and a job only logs what it did not expect.
    warnings.simplefilter("error", RuntimeWarning)
    logging.getLogger().handlers = [_Raise(logging.ERROR)]
    with open(pipe, "w", buffering=1) as lines:
        for number in numbers:
            data, started = case(number), time.process_time()
            # The timer cannot interrupt compiled code, so the kernel ends that later, by a coarser clock.
            resource.setrlimit(
                resource.RLIMIT_CPU, (int(1.2 * started + CPU_SECONDS) + 5, resource.RLIM_INFINITY)
            )
            is_taken, fault, detail = False, "", ""
            try:
                signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
                is_taken = check(data)
                signal.setitimer(signal.ITIMER_PROF, 0)
            except BaseException as error:
                signal.setitimer(signal.ITIMER_PROF, 0)
                fault, detail = _name(error), "".join(traceback.format_exception(error, limit=-12))
            if is_large := resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 > memory.rss + RESIDENT:
                fault = fault or "Too much memory"
            print(json.dumps([is_taken, fault, detail, time.process_time() - started]), file=lines)
            if is_large:
                return  # The peak never falls, so the next case needs a new child.


def _interrupt(*_: object) -> None:
    raise TooSlow


class _Raise(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            raise record.exc_info[1]


def _name(error: BaseException) -> str:
    root = Path(__file__).resolve().parents[2]
    frames = [
        f"{Path(frame.filename).relative_to(root)}:{frame.lineno}"
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename.startswith(str(root))
        and ".venv" not in frame.filename
        and frame.filename != __file__
    ]
    return " at ".join([type(error).__name__, *frames[-1:]])
