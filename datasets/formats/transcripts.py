"""A chat pasted or saved as text, with a speaker's label at the start of each turn."""

from collections.abc import Iterator
from typing import Any

from datasets.formats.files.source import Source
from datasets.formats.records import Candidate, Note, UnreadableFile
from datasets.formats.speakers import FIRST_IS_USER, Cast, chosen_roles, has_chosen_system, label_key
from datasets.formats.system_replies import with_system_replies
from datasets.formats.transcript_lines import Break, Said, Style, find_style, read_turns

_SAMPLE_LENGTH = 1 << 18


def recognises(source: Source) -> bool:
    return not source.binary_kind and _style(source) is not None


def read(source: Source) -> Iterator[Candidate | Note]:
    return _read(source) if has_chosen_system(source.options) else with_system_replies(_read(source))


def _read(source: Source) -> Iterator[Candidate | Note]:
    yield from source.encoding_notes()
    style = _style(source)
    if style is None:
        raise UnreadableFile(
            "The text is not a transcript: no two speakers take turns in it. Start each turn on a new line"
            " with its speaker, such as “User:” or “Assistant:”."
        )
    chosen = chosen_roles(source.options)
    everyone = Cast(style.labels, chosen)
    told: set[str | None] = set()
    position = 0
    for id, said in _conversations(read_turns(source.lines(), style)):
        for item in said:
            if not item.label:
                yield Note(item.line, "skipped", "The text is in no speaker's turn.")
            elif not item.text:
                yield Note(item.line, "skipped", "The turn has no text.")
        said = [item for item in said if item.label and item.text]
        if not said:
            continue
        # Two speakers keep their roles, whichever of them opens a later conversation.
        is_settled = everyone.convention != FIRST_IS_USER or len(everyone.unknown) == 2
        settled = {key: role for key, role in everyone.roles.items() if role} if is_settled else chosen
        cast = Cast((item.label for item in said), settled)
        convention = everyone.convention or cast.convention
        if convention and convention not in told:
            told.add(convention)
            yield Note(said[0].line, "kept", convention)
        turns: list[dict[str, Any]] = []
        for item in said:
            key = label_key(item.label)
            role, speaker = cast.roles[key] or "user", cast.names.get(key)
            turns.append({"role": role, "text": item.text, "speaker": speaker, "meta": item.meta})
        if None in cast.roles.values() and None not in told:
            told.add(None)
            yield Note(said[0].line, "kept", "Speakers whose names show no role were taken as users.")
        position += 1
        yield Candidate(said[0].line, position, {"id": id, "turns": turns}, [item.line for item in said])


def _style(source: Source) -> Style | None:
    if source.head.lstrip().startswith(("{", "[{", "[\n", "[\r", "<!", "<?", "<html")):
        return None
    return find_style(source.start(_SAMPLE_LENGTH).split("\n"), chosen_roles(source.options))


def _conversations(items: Iterator[Said | Break]) -> Iterator[tuple[str | None, list[Said]]]:
    id = None
    said: list[Said] = []
    for item in items:
        if isinstance(item, Break):
            yield id, said
            id, said = item.id, []
        else:
            said.append(item)
    yield id, said
