"""Short pieces of housekeeping that come round by the clock. Each `tasks.py` registers its own."""

import logging
from collections.abc import Callable

logger = logging.getLogger(__name__)

# It runs about twice a minute, so it must be quick when there is nothing to do, and safe to run twice.
Chore = Callable[[], object]

CHORES: dict[str, Chore] = {}
# These run every few seconds instead, since someone is waiting for what they start.
URGENT_CHORES: dict[str, Chore] = {}


def register(name: str, chore: Chore, *, urgent: bool = False) -> None:
    (URGENT_CHORES if urgent else CHORES)[name] = chore


def run_chores(*, urgent: bool = False) -> None:
    for name, chore in (URGENT_CHORES if urgent else CHORES).items():
        try:
            chore()
        except Exception:
            # One that fails must not keep the others from their turn.
            logger.exception("The chore “%s” broke off, and will be tried again.", name)
