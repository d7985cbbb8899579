"""What the benchmark asks of each product."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import psycopg

from bench.side_by_side.tab import Tab
from bench.side_by_side.work import TURNS, Work

# A conversation's name, and one rater's choice for each of its turns.
Rating = tuple[str, tuple[str, ...]]


class Labeller(ABC):
    """A worker with the labelling page open, who sends what that page sends."""

    # How many answers the page holds at each of its autosaves, when they are given four seconds apart.
    autosaves_at: range = range(1, TURNS)
    tab: Tab
    has_item: bool

    @abstractmethod
    def autosave(self, choices: list[str]) -> None: ...

    @abstractmethod
    def submit(self, choices: list[str]) -> None:
        """Returns once the server has acknowledged the answers."""

    @abstractmethod
    def fetch_next(self) -> None: ...


@dataclass(frozen=True)
class Export:
    name: str
    # Only this is timed. What it gives goes to `count`, which gives the number of annotations.
    run: Callable[[], Path]
    count: Callable[[Path], int]
    has_text: bool = True


class Product(ABC):
    title: str
    # Known once it has started.
    version: str
    setup: str

    def __init__(self, work: Work, scratch: Path, environments: Path) -> None:
        self.work, self.scratch, self.environments = work, scratch, environments

    @abstractmethod
    def start(self, stack: ExitStack) -> None:
        """Whatever it starts, `stack` stops."""

    @abstractmethod
    def prepare_import(self) -> Callable[[], object]:
        """Gives the step to time, which reads the conversations into a new study."""

    def time_reading(self) -> dict[str, float] | None:
        """For a product that masks: how long an import takes to reach that stage."""
        return None

    @abstractmethod
    def open_study(self) -> None:
        """Whatever is left to do between the import and the first worker."""

    @abstractmethod
    def settle(self) -> None:
        """Untimed upkeep that a server would do by itself soon after an import."""

    @abstractmethod
    def labeller(self, number: int) -> Labeller: ...

    @abstractmethod
    def stored(self) -> list[Rating]:
        """The newest study's submitted ratings, read from the product's store."""

    @abstractmethod
    def finish_study(self) -> None:
        """Makes a study with every rating in, and restarts the server so that its memory is fresh."""

    @abstractmethod
    def exports(self) -> list[Export]: ...


def analyze(url: str) -> None:
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("VACUUM ANALYZE")
