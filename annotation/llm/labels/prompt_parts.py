"""Cuts an item's questions into requests that a server takes: by turns, and only then within a turn."""

from collections.abc import Callable, Iterator, Sequence

from annotation.schemes.engine import Question

Asked = dict[int | None, list[Question]]


def split(
    asked: Asked, tokens_of: Callable[[Asked], int], most_tokens: int, fits: Callable[[Asked], bool]
) -> Iterator[Asked]:
    """Few parts, since each is sent with the conversation. One that cannot be cut is yielded as it is."""
    if not asked or (tokens_of(asked) <= most_tokens and fits(asked)):
        yield asked
        return
    if len(asked) > 1:
        pieces = [{index: questions} for index, questions in asked.items()]
    else:
        [(index, questions)] = asked.items()
        pieces = [{index: group} for group in _linked(questions)]
    if len(pieces) == 1:
        yield asked
        return
    parts: list[list[Asked]] = []
    room = 0
    for piece in pieces:
        tokens = tokens_of(piece)
        if tokens > room or not parts:
            parts.append([])
            room = most_tokens
        parts[-1].append(piece)
        room -= tokens
    if len(parts) == 1:
        parts = [pieces[: len(pieces) // 2], pieces[len(pieces) // 2 :]]
    for part in parts:
        joined: Asked = {}
        for piece in part:
            for index, questions in piece.items():
                joined.setdefault(index, []).extend(questions)
        yield from split(joined, tokens_of, most_tokens, fits)


def _linked(questions: Sequence[Question]) -> list[list[Question]]:
    """A question stays with those whose answers its condition or its value depends on."""
    groups: list[list[Question]] = []
    for question in questions:
        needed = {question.when and question.when.question, question.source}
        earlier = [
            group
            for group in groups
            if any(part.key in needed for each in group for part in [each, *each.questions])
        ]
        groups = [group for group in groups if not any(group is each for each in earlier)]
        groups.append([*(each for group in earlier for each in group), question])
    return groups
