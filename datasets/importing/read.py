"""The first half of an import: the file becomes hidden conversations that hold nothing but an Original.

With masking off there is no second half, and they are stored whole.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from typing import Any

from django.utils.translation import gettext as _

from common.refusal import Refusal
from datasets import formats
from datasets.chunks import in_chunks
from datasets.formats import Found, Note, UnreadableFile
from datasets.hashes import Hashes, is_unique_id
from datasets.importing.ahead import Ahead
from datasets.importing.erased import ErasedFilter, ErasureVerdict
from datasets.importing.fingerprints import Fingerprinter, content, hasher_of
from datasets.importing.lookups import conversations_with, indexed_step
from datasets.importing.mask import with_given_masks
from datasets.importing.owners import link_accounts
from datasets.importing.report import ReportLine, first_reasons, write_kept_out, write_report
from datasets.importing.store import first_review, stage_originals, store_new
from datasets.lifecycle import lock_texts_of
from datasets.models import Conversation, MaskingMode, NoteKind, Upload
from datasets.records import load_records, record_size
from datasets.storage import StoredFile, local_path
from jobs.runner import Run


@dataclass(frozen=True, slots=True)
class _Arrival:
    found: Found
    fingerprint: str
    labels: str
    hashes: Hashes
    account_hash: str
    verdict: ErasureVerdict
    # Among the file's readable conversations, from 1.
    number: int


def read_upload(upload: Upload, run: Run, on_progress: Callable[[float], None]) -> None:
    if not upload.file:
        raise Refusal(_("%(name)s is no longer on the server. Add it again.") % {"name": upload.name})
    others = [StoredFile(stored_name, name) for stored_name, name in upload.companions]
    with local_path([StoredFile(upload.file.name or "", upload.name), *others]) as (file, *sidecars):
        _read(upload, file, sidecars, run, on_progress)


def _read(
    upload: Upload, file: StoredFile, others: list[StoredFile], run: Run, on_progress: Callable[[float], None]
) -> None:
    path, chosen = file.path, upload.format or None
    sidecars = [(other, other.name) for other in others]
    on_progress(0)
    try:
        key = chosen or formats.detect(path, name=upload.name, options=upload.options, sidecars=sidecars)
    except UnreadableFile as error:
        raise Refusal(str(error)) from None
    ahead: Ahead[_Arrival | Note] = Ahead(on_progress)
    items = formats.read(
        path,
        name=upload.name,
        format=chosen,
        options=upload.options,
        sidecars=sidecars,
        on_progress=lambda done, size: ahead.note(done / (size or 1)),
    )
    faults: list[UnreadableFile] = []
    with closing(items), ahead:
        counts = _stage_all(upload, run, _until_fault(items, faults), key, ahead)
    if faults:
        raise Refusal(str(faults[0]))
    if not counts.total():
        message = _("%(name)s: No conversation could be read.") % {"name": upload.name}
        raise Refusal(" ".join([message, *first_reasons(upload)]))
    upload.is_read, upload.duplicate_count, upload.kept_out_count = (
        True,
        counts["duplicate"],
        counts["kept out"],
    )
    # Only now: a second try would take it for the lead's choice, and an archive can hold several formats.
    upload.format = key
    with run.step():
        upload.save(update_fields=["is_read", "duplicate_count", "kept_out_count", "format"])


def _stage_all(
    upload: Upload, run: Run, items: Iterable[Found | Note], format: str, ahead: Ahead[_Arrival | Note]
) -> Counter[str]:
    """How many conversations were new, duplicates, and kept out by an erasure."""
    prints, hasher = Fingerprinter(upload.dataset.salt, format), hasher_of(upload.dataset.project_id)
    erased, numbers = ErasedFilter(upload, format), count(1)

    def arrival(found: Found) -> _Arrival:
        fingerprint, hashes = prints.conversation(found), hasher.of(found.record, has_own_id=found.has_own_id)
        verdict = erased.judge(found, fingerprint)
        # An account's id may be made from a chat's, and is then no more unique than that.
        account = hasher.name(found.account) if found.account and is_unique_id(found.record["id"]) else ""
        labels = prints.labels(found.record)
        return _Arrival(found, fingerprint, labels, hashes, account, verdict, next(numbers))

    read = (item if isinstance(item, Note) else arrival(item) for item in items)
    counts: Counter[str] = Counter()
    for chunk in ahead.through(in_chunks(read, turns=_turn_count, size=_size)):
        arrivals = [item for item in chunk if isinstance(item, _Arrival)]
        with indexed_step(run):
            lock_texts_of([upload.dataset_id])
            fresh, duplicates = _set_duplicates_apart(upload, arrivals)
            kept_out = [item for item in fresh if item.verdict.is_kept_out]
            fresh = [item for item in fresh if not item.verdict.is_kept_out]
            _stage(upload, fresh)
            _link_owners(upload, [item for item in arrivals if item.account_hash])
            notes: list[ReportLine] = [
                (item.line, item.kind, item.message) for item in chunk if isinstance(item, Note)
            ]
            notes += [
                (item.found.line, NoteKind.KEPT, item.verdict.message)
                for item in fresh
                if item.verdict.message
            ]
            write_report(upload, [*notes, *duplicates])
            write_kept_out(
                upload, [(item.found.line, _why_kept_out(item), item.fingerprint) for item in kept_out]
            )
            # The commit checks every turn's conversation, which takes as long as reading a chunk.
            ahead.start_next()
        counts.update({"new": len(fresh), "duplicate": len(duplicates), "kept out": len(kept_out)})
    return counts


def _link_owners(upload: Upload, arrivals: list[_Arrival]) -> None:
    """Duplicates count too: they are what two exports share."""
    link_accounts(upload, ((item.account_hash, item.hashes.id_hash) for item in arrivals), is_name=False)
    named = (item for item in arrivals if not item.verdict.is_kept_out)
    link_accounts(upload, ((item.account_hash, item.hashes.person_hash) for item in named), is_name=True)


def _why_kept_out(item: _Arrival) -> str:
    # A JSON file may have all its conversations on one line.
    place = _("It is conversation %(number)d of those read from the file.") % {"number": item.number}
    return f"{item.verdict.message} {place}" if item.number > item.found.line else item.verdict.message


def _until_fault(items: Iterable[Found | Note], faults: list[UnreadableFile]) -> Iterator[Found | Note]:
    """Ends quietly, so that the notes made before the fault still reach the report."""
    try:
        yield from items
    except UnreadableFile as error:
        faults.append(error)


def _turn_count(item: _Arrival | Note) -> int:
    return len(item.found.record["turns"]) if isinstance(item, _Arrival) else 0


def _size(item: _Arrival | Note) -> int:
    return record_size(item.found.record) if isinstance(item, _Arrival) else 0


def _set_duplicates_apart(
    upload: Upload, arrivals: list[_Arrival]
) -> tuple[list[_Arrival], list[ReportLine]]:
    same = conversations_with(upload.dataset, "fingerprint", [item.fingerprint for item in arrivals])
    stored = list(same.values_list("fingerprint", "labels_fingerprint", "pk", "person_hash"))
    labels = {fingerprint: of_labels for fingerprint, of_labels, _pk, _person in stored}
    _learn_people(arrivals, {fingerprint: pk for fingerprint, _labels, pk, person in stored if not person})
    labels |= _exported_copies(upload, [item for item in arrivals if item.fingerprint not in labels])
    fresh: list[_Arrival] = []
    report: list[ReportLine] = []
    for item in arrivals:
        if item.fingerprint not in labels:
            if not item.verdict.is_kept_out:
                labels[item.fingerprint] = item.labels
            fresh.append(item)
        elif item.labels in ("", labels[item.fingerprint]):
            report.append(
                (item.found.line, NoteKind.DUPLICATE, _("The conversation is already in the dataset."))
            )
        else:
            message = _(
                "The conversation is already in the dataset, but this copy has different labels, which were "
                "not imported. To keep them, import it into another dataset or give it another id."
            )
            report.append((item.found.line, NoteKind.SKIPPED, message))
    return fresh, report


def _learn_people(arrivals: list[_Arrival], nameless: dict[str, int]) -> None:
    """A duplicate may name the person, where the import that stored it did not."""
    theirs: defaultdict[str, list[int]] = defaultdict(list)
    for item in arrivals:
        if item.hashes.person_hash and item.fingerprint in nameless:
            theirs[item.hashes.person_hash].append(nameless[item.fingerprint])
    for person, pks in theirs.items():
        Conversation.objects.filter(pk__in=pks).update(person_hash=person)


def _exported_copies(upload: Upload, arrivals: list[_Arrival]) -> dict[str, str]:
    """The stored labels' fingerprint for each arrival that equals a conversation as it is after masking."""
    by_id: defaultdict[str, list[_Arrival]] = defaultdict(list)
    for item in arrivals:
        if item.found.has_own_id:
            by_id[item.found.record["id"]].append(item)
    labels = dict(
        conversations_with(upload.dataset, "name", list(by_id)).values_list("pk", "labels_fingerprint")
    )
    if not labels:
        return {}
    return {
        item.fingerprint: labels[pk]
        for pk, stored in load_records(Conversation.objects.filter(pk__in=list(labels)))
        for item in by_id[stored["id"]]
        if content(stored) in map(content, filter(None, (item.found.record, item.found.as_written)))
    }


def _stage(upload: Upload, arrivals: list[_Arrival]) -> None:
    common = {"dataset_id": upload.dataset_id, "upload_id": upload.pk, "review": first_review(upload.dataset)}
    blank = Conversation(**common)
    values = {field.attname: getattr(blank, field.attname) for field in Conversation._meta.concrete_fields}
    arrived = [(_conversation(item, values), item.found.record) for item in arrivals]
    if upload.masking == MaskingMode.OFF:
        store_new(upload, [(each, with_given_masks(each, record)) for each, record in arrived])
    else:
        stage_originals(upload, arrived)


def _conversation(item: _Arrival, blank: dict[str, Any]) -> Conversation:
    """`blank` has every field, in order. Django builds a model much faster from positional values."""
    values = blank | {
        "has_own_id": item.found.has_own_id,
        "line": item.found.line,
        "fingerprint": item.fingerprint,
        "labels_fingerprint": item.labels,
        "turn_count": len(item.found.record["turns"]),
    }
    values["id_hash"], values["text_hash"], values["person_hash"] = item.hashes
    return Conversation(*values.values())  # type: ignore[misc]
