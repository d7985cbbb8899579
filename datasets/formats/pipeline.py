"""Gives each file of a bundle to its reader, and checks what comes back."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from datasets.formats.bundles import Bundle
from datasets.formats.files.containers import Member
from datasets.formats.files.source import Source
from datasets.formats.left_out import LeftOut
from datasets.formats.limits import check_turn_lengths
from datasets.formats.normalise import Normaliser
from datasets.formats.people import person_in_metadata
from datasets.formats.records import (
    LINES_PER_FILE,
    BadRecord,
    Candidate,
    Doubt,
    FieldsNote,
    Found,
    Note,
    Part,
    UnreadableFile,
    is_account,
)
from datasets.formats.result_checks import checked
from datasets.formats.storable_text import clean, storable

# A note about a whole file has no line.
WHOLE_FILE = 0
_MAX_NAMED_FILES = 20
_HOW_TO_FORCE = "To take the file as it was read, say so in the preview, or pass --force (force in REST)."


@dataclass(frozen=True)
class Reader:
    title: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Iterator[Candidate | Note]]
    # Knows the files that this reader takes from `source.sidecars()`, which hold no chat themselves.
    is_companion: Callable[[Source], bool] | None = None
    # Whether a key of the record's metadata, such as user_id, can name the person who had the conversation.
    has_person_in_meta: bool = False
    # Which of "columns" and "roles" the format leaves the reader to guess.
    guesses: tuple[str, ...] = ()
    # Where a conversation may span files: makes conversations of the records that `read` gave for each.
    join: Callable[[Iterable[Part]], Iterator[Candidate | Note]] | None = None


@dataclass
class ReadPlan:
    """Files, each with the key of its reader or the reason why it has none."""

    chats: list[tuple[Member, str]] = field(default_factory=list)
    sidecars: list[tuple[Member, str]] = field(default_factory=list)
    unknown: list[tuple[Member, str]] = field(default_factory=list)


class ReadProgress:
    """Bytes read of all the chat logs together."""

    def __init__(self, on_progress: Callable[[int, int], None] | None) -> None:
        self._on_progress = on_progress
        self.total = 1
        self.earlier_files = 0
        self._done = 0

    def report(self, done: int, _size: int) -> None:
        self._done = self.earlier_files + done
        self.repeat()

    def repeat(self) -> None:
        """Called while unpacking too, so that a job keeps its heartbeat and can be cancelled."""
        if self._on_progress:
            self._on_progress(self._done, self.total)


def make_plan(bundle: Bundle, readers: Mapping[str, Reader], format: str | None) -> ReadPlan:
    known = "Turnmark reads: " + ", ".join(f"{reader.title} ({key})" for key, reader in readers.items()) + "."
    if format and format not in readers:
        raise UnreadableFile(f"There is no format called “{format}”. {known}")
    if format and len(bundle.files) == 1:
        member, is_companion = bundle.files[0], readers[format].is_companion
        if is_companion and is_companion(bundle.source(member)):
            return ReadPlan(sidecars=[(member, format)])
        return ReadPlan(chats=[(member, format)])
    plan = _sort_files(bundle, readers)
    # The format that `detect` gave for a mixed bundle must not hide the files of its other formats.
    if format and all(key != format for _, key in plan.chats):
        plan = _sort_files(bundle, {format: readers[format]})
    if plan.chats or (plan.sidecars and not plan.unknown):
        return plan
    if not plan.unknown:
        raise UnreadableFile(f"There is no chat log inside. {known}")
    causes = " ".join(_about(bundle, member, cause) for member, cause in plan.unknown[:3])
    if len(bundle.files) > 1:
        raise UnreadableFile(f"None of the files inside is a known chat log. {causes} {known}")
    raise UnreadableFile(
        f"{causes} {known}" if "The file looks" in causes or "is empty" in causes else causes
    )


def _sort_files(bundle: Bundle, readers: Mapping[str, Reader]) -> ReadPlan:
    plan = ReadPlan()
    for member in bundle.files:
        try:
            source = bundle.source(member)
            for key, reader in readers.items():
                if reader.is_companion and reader.is_companion(source):
                    plan.sidecars.append((member, key))
                    break
                if reader.recognises(source):
                    plan.chats.append((member, key))
                    break
            else:
                plan.unknown.append((member, f"The file {source.describe()}."))
        except UnreadableFile as error:
            plan.unknown.append((member, str(error)))
    return plan


def read_bundle(
    bundle: Bundle, plan: ReadPlan, readers: Mapping[str, Reader], progress: ReadProgress
) -> Iterator[Found | Note]:
    yield from _other_files(bundle, plan, readers)
    progress.total, numbered = sum(member.path.stat().st_size for member, _ in plan.chats), 0
    left_out = {key: LeftOut(key) for _, key in plan.chats}
    for member, key in plan.sidecars:
        if key in left_out:
            left_out[key].read_sidecar(bundle.source(member))
    is_alone, options, gave = len(plan.chats) == 1, bundle.options, set()

    def opened(member: Member, key: str) -> Source:
        source = bundle.source(member)
        source.on_progress, source.on_record = progress.report, left_out[key].read
        # The reader says whom the file names, also where a lead has named someone.
        source.options = {name: value for name, value in options.items() if name != "person"}
        return source

    def part(members: list[Member], index: int, key: str) -> Iterator[Candidate | Note]:
        start = index * LINES_PER_FILE
        try:
            source = opened(members[index], key)
            if index:
                # The first file has brought them.
                source.sidecars = list
            for item in readers[key].read(source):
                yield replace(item, line=start + item.line) if start else item
        except UnreadableFile as error:
            if len(members) == 1:
                raise
            yield Note(start, "skipped", f"{error} The file was not read past this fault.")
        finally:
            progress.earlier_files += members[index].path.stat().st_size

    def results(members: list[Member], key: str, before: int) -> Iterator[Found | Note]:
        nonlocal numbered
        reader = readers[key]
        normaliser, people = Normaliser(), _People(reader, options.get("person"))
        parts = [(str(member.folder), part(members, index, key)) for index, member in enumerate(members)]
        for item in _items(reader.join(parts) if reader.join else parts[0][1]):
            if isinstance(item, Note):
                yield item
                continue
            # Conversations without ids are numbered on from the file before.
            item = replace(item, position=before + item.position) if before else item
            numbered = max(numbered, item.position)
            gave.add(key)
            left_out[key].gave([item.data, item.person])
            yield from _finish(item, normaliser, people)

    for members, key in _read_together(plan, readers):
        before = numbered
        try:
            for result in checked(
                results(members, key, before), readers[key].guesses, options, is_alone=is_alone
            ):
                if isinstance(result, Doubt) and result.stops and not options.get("force"):
                    raise UnreadableFile(f"{result.message} {_HOW_TO_FORCE}")
                index, line = divmod(result.line, LINES_PER_FILE)
                if isinstance(result, Note) and not is_alone:
                    result = replace(result, message=_about(bundle, members[index], result.message))
                yield replace(result, line=line) if index else result
        except UnreadableFile as error:
            message = _about(bundle, members[0], str(error)) if len(members) == 1 else str(error)
            # A stray table among the chats is only reported. A file that fails halfway fails them all.
            if is_alone or numbered > before:
                raise UnreadableFile(message) from None
            yield Note(WHOLE_FILE, "skipped", message)
    for key, fields in left_out.items():
        if key in gave and (named := fields.message()):
            yield FieldsNote(
                WHOLE_FILE, "altered", f"{readers[key].title}: {named}" if len(left_out) > 1 else named
            )


def _read_together(plan: ReadPlan, readers: Mapping[str, Reader]) -> Iterable[tuple[list[Member], str]]:
    groups: dict[str | int, tuple[list[Member], str]] = {}
    for index, (member, key) in enumerate(plan.chats):
        groups.setdefault(key if readers[key].join else index, ([], key))[0].append(member)
    return groups.values()


def _items(items: Iterable[Candidate | Note]) -> Iterator[Candidate | Note]:
    """A value that the parser could just hold may be too deep for a reader to copy, compare or print."""
    line = WHOLE_FILE
    try:
        for item in items:
            line = item.line % LINES_PER_FILE
            yield item
    except RecursionError:
        place = f"after line {line}" if line else "near the start"
        raise UnreadableFile(f"A record {place} is nested too deeply.") from None


def _other_files(bundle: Bundle, plan: ReadPlan, readers: Mapping[str, Reader]) -> Iterator[Note]:
    for member, key in plan.sidecars[:_MAX_NAMED_FILES]:
        message = (
            f"The file holds no conversation itself. It goes with chats in the format {readers[key].title}."
        )
        yield Note(WHOLE_FILE, "kept", _about(bundle, member, message))
    for member, cause in plan.unknown[:_MAX_NAMED_FILES]:
        yield Note(WHOLE_FILE, "skipped", _about(bundle, member, cause))
    if more := len(plan.unknown[_MAX_NAMED_FILES:]):
        yield Note(WHOLE_FILE, "skipped", f"Further files that could not be read: {more:,}.")
    if bundle.left_out:
        message = f"Files not read as chats, such as images and account details: {bundle.left_out:,}."
        yield Note(WHOLE_FILE, "skipped", message)


class _People:
    """Gives each conversation of one file its contributor. `named` serves where the file names nobody."""

    def __init__(self, reader: Reader, named: str | None) -> None:
        self._reader, self._named, self._told = reader, named, False

    def add(self, found: Found, person: str | None) -> list[Found | Note]:
        record, given = found.record, found.record.get("contributor", {})
        if person and is_account(person):
            found, person = replace(found, account=person), self._named or person
        person = given.get("id") or person
        if not person and self._reader.has_person_in_meta:
            person = person_in_metadata(record)
        notes = []
        if self._named and person not in (None, self._named) and not self._told:
            self._told = True
            message = "Where the file itself names the person, that id was kept, and not the one given."
            notes.append(Note(found.line, "kept", message))
        if not given.get("id") and (person := person or self._named):
            contributor = {"answers": [], **given, "id": storable(person)}
            found = replace(
                found, record=record | {"contributor": contributor}, as_written=found.as_written or record
            )
        return [*notes, found]


def _finish(candidate: Candidate, normaliser: Normaliser, people: _People) -> list[Found | Note]:
    try:
        cleaned, alterations = clean(candidate)
        *notes, found = normaliser.normalise(cleaned)
        assert isinstance(found, Found)
        check_turn_lengths(found.record)
    except BadRecord as error:
        return [Note(candidate.line, "skipped", f"{error}, so the conversation was skipped.")]
    if candidate.as_written:
        with suppress(BadRecord):
            whole = Normaliser().normalise(clean(replace(candidate, data=candidate.as_written))[0])[-1]
            assert isinstance(whole, Found)
            found = replace(found, as_written=whole.record)
    return [*alterations, *notes, *people.add(found, candidate.person)]


def _about(bundle: Bundle, member: Member, message: str) -> str:
    name = bundle.inner_name(member)
    return f"{name}: {message}" if name else message
