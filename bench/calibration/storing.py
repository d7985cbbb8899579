"""What every simulated study needs: to store its chats and labels, and to read its figures."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from accounts.models import Project
from annotation.labelling.batches.creation import create_batch
from annotation.models import Annotation, Batch, Label
from annotation.reports.document import Cell, Table
from common.bulk import insert_rows
from datasets.models import Conversation, Dataset, Turn

Dice = np.random.Generator
# The kind of question, "interval" or "test", and whether it covered or rejected. None where none was printed.
Outcome = tuple[str, str, bool | None]
Study = Callable[[Project, Dice, int], Iterator[Outcome]]


def store_chats(dataset: Dataset, chats: list[tuple[int, dict[str, Any]]], others: str = "[]") -> list[int]:
    """Each is a number of replies, and the conversation's fields."""
    first = dataset.conversations.count()
    made = Conversation.objects.bulk_create(
        Conversation(
            dataset=dataset,
            name=f"c{n}",
            fingerprint=f"f{n}",
            is_ready=True,
            turn_count=2 * replies,
            **fields,
        )
        for n, (replies, fields) in enumerate(chats, first)
    )
    Turn.objects.bulk_create(
        Turn(
            conversation=chat,
            index=at,
            role=("user", "assistant")[at % 2],
            text="",
            alternatives=json.loads(others) if at % 2 else [],
        )
        for chat in made
        for at in range(chat.turn_count)
    )
    return [chat.pk for chat in made]


def store_batch(dataset: Dataset, dice: Dice, questions: dict[str, dict[str, Any]], **settings: Any) -> Batch:
    asked = [{"key": key, "title": key, "about": "assistant", **each} for key, each in questions.items()]
    source = json.dumps({"key": "own", "version": 1, "title": "Own", "questions": asked})
    dataset.project.schemes.create(key="own", version=1, source=source, is_own=True)
    seed = int(dice.integers(10**9))
    return create_batch(dataset=dataset, name="Study", scheme="own", actor=None, seed=seed, **settings)


def store_annotations(batch: Batch, rows: list[dict[str, Any]], source: str = "worker") -> list[int]:
    shared = {"batch": batch, "scheme": "own", "scheme_version": 1, "source": source}
    return [each.pk for each in Annotation.objects.bulk_create(Annotation(**shared | row) for row in rows)]


def store_labels(key: str, annotations: Any, turns: Any, values: list[Any]) -> None:
    text = {value: json.dumps(value) for value in set(values)}
    rows = zip(annotations.tolist(), turns.tolist(), values, strict=True)
    insert_rows(
        Label, ("annotation_id", "turn", "question", "value"), ((a, t, key, text[v]) for a, t, v in rows)
    )


def covers(cell: Cell, truth: float) -> bool | None:
    return None if cell.interval is None else bool(cell.interval[0] <= truth <= cell.interval[1])


def cells_of(table: Table, title: str) -> list[Cell]:
    return next(row.cells for row in table.rows if row.title == title)
