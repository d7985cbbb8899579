"""A tree of messages as one branch of turns, with the other branches as alternatives. Nothing recurses."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from datasets.formats.records import BadRecord
from datasets.formats.structured import Object, filled


@dataclass(slots=True)
class Node:
    parent: str | None
    # None for a hidden or empty message, and several for one with tool calls in it.
    turns: list[Object]


class Tree:
    """Siblings keep the order of `nodes`."""

    def __init__(self, nodes: dict[str, Node]) -> None:
        self._nodes = nodes
        self._children: dict[str | None, list[str]] = defaultdict(list)
        for key, node in nodes.items():
            self._children[node.parent].append(key)

    def path_to(self, leaf: str | None) -> list[str]:
        path: dict[str, None] = {}
        while leaf is not None and leaf in self._nodes:
            if leaf in path:
                raise BadRecord("The messages' parent links run in a circle")
            path[leaf] = None
            leaf = self._nodes[leaf].parent
        return list(reversed(path))

    def newest_leaf(self, age: Callable[[str], float]) -> str | None:
        """Of equals, the last in the file."""
        leaves = [key for key in self._nodes if not self._children.get(key)]
        return max(reversed(leaves or list(self._nodes)), key=age, default=None)

    def first_path(self) -> list[str]:
        """From the root, always by the first reply."""
        roots = self._children[None] or [
            key for key, node in self._nodes.items() if node.parent not in self._nodes
        ]
        if not roots:
            raise BadRecord("The messages' parent links run in a circle")
        path = [roots[0]]
        while replies := self._children.get(path[-1]):
            path.append(replies[0])
        return path

    def conversation(self, path: list[str], id: object, meta: Object) -> Iterator[Object | str]:
        """For a Converter to yield."""
        seen = set(path)
        turns: list[Object] = []
        waiting: list[Object] = []
        for key in path:
            node = self._nodes[key]
            waiting += self._alternatives(self._children[node.parent], seen)
            if node.turns:
                for alternative in waiting:
                    if alternative["meta"]["role"] == node.turns[0]["role"]:
                        del alternative["meta"]["role"]
                node.turns[0]["alternatives"] += waiting
                turns += node.turns
                waiting = []
        if not turns:
            raise BadRecord("There are no messages to show")
        stray = [_brief(turn) for key, node in self._nodes.items() if key not in seen for turn in node.turns]
        stray += waiting
        if stray:
            yield (
                "Some messages are neither on the shown branch nor in place of one of its turns. "
                "They were kept in meta.other_messages, here and wherever else they occur."
            )
        yield {"id": id, "meta": filled({**meta, "other_messages": stray}), "turns": turns}

    def _alternatives(self, siblings: list[str], seen: set[str]) -> Iterator[Object]:
        stack = siblings[::-1]
        while stack:
            if (key := stack.pop()) in seen:
                continue
            if not self._nodes[key].turns:
                # A fork can start at a hidden message, with the edited one below it.
                seen.add(key)
                stack += reversed(self._children[key])
                continue
            first, *later = self._below(key, seen)
            meta = {**first["meta"], "role": first["role"], "speaker": first["speaker"]}
            yield {"text": first["text"], "meta": filled({**meta, "later": [_brief(turn) for turn in later]})}

    def _below(self, top: str, seen: set[str]) -> Iterator[Object]:
        stack = [top]
        while stack:
            if (key := stack.pop()) not in seen:
                seen.add(key)
                yield from self._nodes[key].turns
                stack += reversed(self._children[key])


def _brief(turn: Object) -> Object:
    return {"role": turn["role"], "text": turn["text"]}
