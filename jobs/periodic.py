"""Short pieces of housekeeping that come round by the clock. Each `tasks.py` registers its own."""

import logging
from collections.abc import Callable

logger = logging.getLogger(__name__)

# It runs about twice a minute, so it must be quick when there is nothing to do, and safe to run twice.
PeriodicTask = Callable[[], object]

PERIODIC_TASKS: dict[str, PeriodicTask] = {}
# These run every few seconds instead, since someone is waiting for what they start.
URGENT_TASKS: dict[str, PeriodicTask] = {}


def register(name: str, task: PeriodicTask, *, urgent: bool = False) -> None:
    (URGENT_TASKS if urgent else PERIODIC_TASKS)[name] = task


def run_periodic_tasks(*, urgent: bool = False) -> None:
    for name, task in (URGENT_TASKS if urgent else PERIODIC_TASKS).items():
        try:
            task()
        except Exception:
            # One that fails must not keep the others from their turn.
            logger.exception("The periodic task “%s” broke off, and will be tried again.", name)
