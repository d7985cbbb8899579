"""Accuracy of consensus on real, thinned and simulated crowds: `.venv/bin/python -m bench.consensus CROWD`.

CROWD holds a folder for each set, with answer.csv (item,worker,label) and truth.csv (item,truth).
A tie is scored as a fair draw among the labels with most votes.
"""

import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from annotation.quality.stats.consensus import DEFAULT_METHOD, find_consensus

SETS = ("d_product", "bluebird", "rte", "d_possent", "dog", "web")
SEEDS = range(100, 105)
SIMULATIONS: dict[str, dict[str, Any]] = {
    "2 labels, 3 an item, 3 a worker": {"labels": 2, "raters": 3, "workers": 1000},
    "5 labels, 3 an item, 6 a worker": {"labels": 5, "raters": 3, "workers": 500},
    "8 labels, 5 an item, 10 a worker": {"labels": 8, "raters": 5, "workers": 500},
    "4 labels, 5 an item, equal workers": {"labels": 4, "raters": 5, "workers": 500, "careless": 0},
    "3 labels, 2 an item, 20 a worker": {"labels": 3, "raters": 2, "workers": 100},
    "3 skewed labels, 3 an item, 10 a worker": {"labels": 3, "raters": 3, "workers": 300, "skew": 0.3},
    "4 labels, 5 an item, 250 a worker": {"labels": 4, "raters": 5, "workers": 20},
    "a pilot: 150 items, 9 skewed labels, 3 an item, 4 workers": {
        "labels": 9,
        "raters": 3,
        "workers": 4,
        "items": 150,
        "skew": 0.25,
    },
}


@dataclass
class Crowd:
    # Rows of item, worker and label.
    answers: Any
    truth: dict[int, int]


def load(folder: Path) -> Crowd:
    answers, truth = (
        np.loadtxt(folder / name, int, delimiter=",", skiprows=1) for name in ("answer.csv", "truth.csv")
    )
    return Crowd(answers, dict(truth.tolist()))


def thin(crowd: Crowd, seed: int, *, an_item: int = 0, a_worker: int = 0, split: int = 0) -> Crowd:
    """Keeps so many answers an item or a worker. `split` renames each worker after so many answers."""
    rows = np.random.default_rng(seed).permutation(crowd.answers)
    if an_item:
        rows = rows[_rank(rows[:, 0]) < an_item]
    if a_worker:
        rows = rows[_rank(rows[:, 1]) < a_worker]
    if split:
        rows[:, 1] = rows[:, 1] * len(rows) + _rank(rows[:, 1]) // split
    return Crowd(rows, crowd.truth)


def simulate(
    seed: int,
    *,
    labels: int,
    raters: int,
    workers: int,
    items: int = 1000,
    careless: float = 0.2,
    skew: float = 1,
) -> Crowd:
    """Careless workers guess. The rest know the answer 65% of the time, less often on hard items."""
    random = np.random.default_rng(seed)
    shares = skew ** np.arange(labels)
    truth = random.choice(labels, items, p=shares / shares.sum())
    skill = np.where(random.random(workers) < careless, 0, 0.65)
    item = np.repeat(np.arange(items), raters)
    worker = np.concatenate([random.choice(workers, raters, replace=False) for _ in range(items)])
    knows = random.random(len(item)) < skill[worker] * random.uniform(0.6, 1.4, items)[item]
    label = np.where(knows, truth[item], random.integers(labels, size=len(item)))
    return Crowd(np.stack([item, worker, label], axis=1), dict(enumerate(truth.tolist())))


def accuracy(crowd: Crowd, method: str = DEFAULT_METHOD) -> float:
    marks = []
    for item, verdict in find_consensus(*crowd.answers.T.tolist(), method=method).items():
        if item in crowd.truth:
            leaders = [
                value for value, count in verdict.votes.items() if count == max(verdict.votes.values())
            ]
            drawn = leaders if verdict.value is None else [verdict.value]
            marks.append((crowd.truth[item] in drawn) / len(drawn))
    return float(np.mean(marks))


def plain_accuracy(crowd: Crowd) -> float:
    """Of Dawid-Skene with no priors, after 50 rounds."""
    (items, item), (_, worker) = (np.unique(column, return_inverse=True) for column in crowd.answers.T[:2])
    label = crowd.answers[:, 2]
    labels = label.max() + 1
    habit = worker * labels + label
    belief = np.array([np.bincount(item, label == each) for each in range(labels)])
    for _round in range(50):
        belief = belief / belief.sum(axis=0)
        said = np.array([np.bincount(habit, row[item])[habit] for row in belief]) + 1e-10
        saw = np.array([np.bincount(worker, row[item])[worker] for row in belief]) + 1e-10 * labels
        logs = np.array([np.bincount(item, row) for row in np.log(said / saw)])
        logs += np.log(belief.mean(axis=1, keepdims=True) + 1e-10)
        belief = np.exp(logs - logs.max(axis=0))
    pairs = zip(items.tolist(), belief.argmax(axis=0).tolist(), strict=True)
    return float(np.mean([crowd.truth[name] == best for name, best in pairs if name in crowd.truth]))


def compare(crowds: Iterable[Crowd]) -> list[float]:
    """The mean accuracy of the majority, of plain Dawid-Skene and of the default."""
    ways: list[Callable[[Crowd], float]] = [
        lambda crowd: accuracy(crowd, "majority"),
        plain_accuracy,
        accuracy,
    ]
    return np.mean([[way(crowd) for way in ways] for crowd in crowds], axis=0).tolist()


def _rank(keys: Any) -> Any:
    """For each entry, how many before it have the same key."""
    order = np.argsort(keys, kind="stable")
    rank = np.empty(len(keys), int)
    rank[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return rank


def main(folder: Path) -> None:
    def cell(crowds: Iterable[Crowd]) -> str:
        return " / ".join(f"{100 * figure:.1f}" for figure in compare(crowds))

    print(
        "| Set | Whole | 2 an item | 3 an item | 10 a worker | 3 an item, 4 a worker |\n" + "|---" * 6 + "|"
    )
    thinnings = ({"an_item": 2}, {"an_item": 3}, {"a_worker": 10}, {"an_item": 3, "split": 4})
    for name in SETS:
        crowd = load(folder / name)
        cells = [cell(thin(crowd, seed, **how) for seed in SEEDS) for how in thinnings]
        print(f"| {name} | {cell([crowd])} | {' | '.join(cells)} |")
    print("\n| Simulated crowd | Accuracy |\n|---|---|")
    for name, settings in SIMULATIONS.items():
        print(f"| {name} | {cell(simulate(seed, **settings) for seed in SEEDS)} |")
    columns = simulate(0, labels=4, raters=3, workers=200, items=100_000).answers.T.tolist()
    began = time.process_time()
    find_consensus(*columns)
    print(f"\n300,000 answers: {time.process_time() - began:.1f} s of processor time")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
