"""Gathers messages that are scattered through a file into conversations, on disk rather than in memory."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import groupby

from datasets.formats.records import Candidate, Note
from datasets.formats.structured import Object

# A message's own id, its parent's, and its conversation's if it has one.
Links = tuple[str | None, str | None, str | None]


def gather(items: Iterable[Candidate | Note], links: Callable[[Object], Links]) -> Iterator[Candidate | Note]:
    """Each conversation comes as {"messages": [...]}, in the order of their first lines."""
    # With no name, SQLite spills into a file that it has already deleted.
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE message (line, data)")
        database.execute("CREATE TABLE place (conversation, message, PRIMARY KEY (conversation, message))")
        above: dict[str, str] = {}
        starts: list[str] = []
        for item in items:
            if isinstance(item, Note):
                yield item
                continue
            id, parent, conversation = links(item.data) if isinstance(item.data, dict) else (None, None, None)
            if id is None:
                yield Note(item.line, "skipped", "The message has no id.")
                continue
            if conversation is None:
                above.setdefault(id, parent or id)
            starts.append(conversation or id)
            database.execute("INSERT INTO message VALUES (?, ?)", (item.line, json.dumps(item.data)))
        numbers: dict[str, int] = {}
        places = (
            (numbers.setdefault(_root(id, above), len(numbers) + 1), row) for row, id in enumerate(starts, 1)
        )
        database.executemany("INSERT INTO place VALUES (?, ?)", places)
        rows = database.execute(
            "SELECT conversation, line, data FROM place JOIN message ON message.rowid = place.message "
            "ORDER BY conversation, place.message"
        )
        for number, group in groupby(rows, key=lambda row: row[0]):
            messages = list(group)
            yield Candidate(messages[0][1], number, {"messages": [json.loads(row[2]) for row in messages]})


def _root(id: str, above: dict[str, str]) -> str:
    passed = set()
    while id in above and id not in passed:
        passed.add(id)
        id = above[id]
    # Remembering the answer keeps a long chain linear.
    above.update(dict.fromkeys(passed, id))
    return id
