"""A batch's or a dataset's conversations with their labels, as they were at one moment."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from io import BytesIO
from tempfile import TemporaryFile
from typing import Any, BinaryIO, Self
from weakref import finalize

import orjson
from django.conf import settings
from django.utils.translation import gettext as _

from annotation.exports.annotations import answers_of, ratings_of
from annotation.exports.encoding import as_list, encode_annotations, encode_turns
from annotation.exports.id_ranges import as_runs
from annotation.exports.options import Options
from annotation.exports.resolutions import Resolver, imported_resolutions
from annotation.exports.snapshot import read_at_one_moment
from annotation.exports.splits import Splitter
from annotation.labelling.answers.pending_text import mask_annotations
from annotation.models.answers import Annotation
from annotation.models.batches import Batch, BatchState, Item
from annotation.quality.consensus.resolutions import resolve_batch
from annotation.schemes.catalogue import find_scheme, source_of
from annotation.schemes.engine import Scheme
from common.bulk import among
from datasets.chunks import CHUNK_CONVERSATIONS, in_chunks
from datasets.formats import jsonl
from datasets.formats.records import ConversationRecord
from datasets.formats.writer import SPLITS, WriteOptions
from datasets.models import WITHHELD, Conversation, Dataset
from datasets.records import load_records

# Takes the share done and the stage's name, as `Run.report` does.
Report = Callable[[float, str], None]


class Contents:
    """Iterate as often as needed, also in step: the records are always the same, and are yours to change.

        with transaction.atomic():
            lock_texts_of([dataset.pk])
            contents = Contents(batch, Options(labels="both", splits=(80, 10, 10)))
            ...  # store `contents.held`, so that a withdrawal finds whatever is built from it
        with contents.take(run.report):  # outside any transaction
            for record in contents: ...

    The counts and `schemes` are known after `take`, which the first iteration calls if nobody has.
    """

    def __init__(self, subject: Batch | Dataset, options: Options | Mapping[str, Any] | None = None) -> None:
        self.options = Options.of(options)
        self.dataset = subject.dataset if isinstance(subject, Batch) else subject
        self._batch_id = subject.pk if isinstance(subject, Batch) else None
        self._title = subject.name
        ready = Conversation.objects.counted().filter(dataset=self.dataset)
        if self._batch_id:
            items = Item.objects.filter(batch=self._batch_id, is_gold=False)
            ready = Conversation.objects.counted().filter(pk__in=items.values("conversation"))
        # Fixed now, at 8 bytes each, so that an import that ends meanwhile is left out whole.
        self._ids = array("q", ready.released().order_by("pk").values_list("pk", flat=True).iterator())
        self.held = as_runs(self._ids)
        self.expected_count = len(self._ids)
        self._withheld_count = ready.filter(review__in=WITHHELD).count()
        self._spool: BinaryIO | None = None
        self._start_counting()

    def _start_counting(self) -> None:
        self.conversation_count = self.annotation_count = self.answer_count = self.resolution_count = 0
        self.split_counts = Counter(dict.fromkeys(SPLITS if self.options.splits else (), 0))
        self._schemes: set[tuple[str, int | None]] = set()
        # By a record's number and an annotation's place in it, the pk of one that is still to be masked.
        self._late: dict[int, dict[int, int]] = defaultdict(dict)
        self._late_answers: dict[int, list[bytes]] = {}

    @property
    def left_out_count(self) -> int:
        """Those that wait for a privacy review."""
        return self._withheld_count + self.expected_count - self.conversation_count

    @property
    def schemes(self) -> list[Scheme]:
        """Those of the project that the labels follow, by key and then version."""
        found = (find_scheme(self.dataset.project, key, version) for key, version in self._schemes)
        distinct = {(scheme.key, scheme.version): scheme for scheme in found if scheme}
        return [distinct[key] for key in sorted(distinct)]

    def write_options(self, **given: Any) -> WriteOptions:
        """What a writer should be told. `given` adds to it, such as a release's licence."""
        known: dict[str, Any] = {
            "labels": self.options.labels,
            "splits": bool(self.options.splits),
            "title": self._title,
            "schemes": [orjson.loads(source_of(scheme)) for scheme in self.take().schemes],
            "scratch": settings.DATA_DIR,
        }
        return WriteOptions(**known | given)

    def take(self, report: Report = lambda done, stage: None) -> Self:
        """Copies the records to a file, so that the database's snapshot is held no longer than that takes."""
        if self._spool is not None:
            return self
        self._start_counting()
        self._catch_up(report)
        # It has no name, so a killed worker leaves nothing. It is not in /tmp, which may be memory.
        spool = TemporaryFile("w+b", dir=settings.DATA_DIR)  # noqa: SIM115 - it outlives this call
        finalize(self, spool.close)
        stage = _("Reading the labels")
        read_at_one_moment(
            self._copy(spool), lambda: report(self.conversation_count / max(self.expected_count, 1), stage)
        )
        for places in self._late.values():
            late = Annotation.objects.filter(pk__in=places.values())
            mask_annotations(late)
            self._late_answers |= answers_of(late)
        self._spool = spool
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._spool is not None:
            self._spool.close()

    def __iter__(self) -> Iterator[ConversationRecord]:
        return map(orjson.loads, self.lines())

    def lines(self) -> Iterator[bytes]:
        """The records as Turnmark JSONL, which is how they are kept."""
        spool = self.take()._spool
        assert spool is not None
        offset = number = 0
        while True:
            spool.seek(offset)
            if not (lines := spool.readlines(2**16)):
                return
            offset = spool.tell()
            for line in lines:
                yield self._with_late_answers(line, self._late[number]) if number in self._late else line
                number += 1

    def as_file(self) -> BinaryIO | None:
        """All the lines, where none is still to be changed. It is closed with the contents."""
        return None if self.take()._late else self._spool

    def _with_late_answers(self, line: bytes, places: dict[int, int]) -> bytes:
        record, whole = orjson.loads(line), BytesIO()
        for place, pk in places.items():
            record["annotations"][place]["answers"] = as_list(self._late_answers.get(pk, ()))
        jsonl.write([record], whole)
        return whole.getvalue()

    def _batches(self) -> list[Batch]:
        batches = self.dataset.batches.select_related("scheme").order_by("pk")
        return list(batches.filter(pk=self._batch_id) if self._batch_id else batches)

    def _catch_up(self, report: Report) -> None:
        """The work that writes, and so cannot be done in the snapshot."""
        for batch in self._batches():
            if self.options.has_raw:
                waiting = Annotation.objects.current().filter(batch=batch)
                mask_annotations(waiting, lambda done: report(0, _("Masking answers")))
            # Stored for the next export. An open batch's could be out of date again before it was read.
            if self.options.has_resolved and batch.state != BatchState.OPEN:
                resolve_batch(batch, on_progress=lambda done: report(0, _("Counting the votes")))

    def _copy(self, spool: BinaryIO) -> Iterator[None]:
        options, batches = self.options, self._batches()
        self._schemes |= {(batch.scheme.key, batch.scheme.version) for batch in batches}
        is_named = options.names_batch or not self._batch_id
        resolvers = [Resolver(batch, is_named=is_named) for batch in batches if options.has_resolved]
        splitter = Splitter(options.splits, options.seed) if options.splits else None
        if splitter:
            # The whole dataset, so that all its batches agree on where a conversation belongs.
            yield from splitter.group(load_records(self.dataset.conversations.all()))
        for chunk in in_chunks(self._unlabelled(), turns=lambda row: len(row[1]["turns"])):
            records: dict[int, Any] = dict(chunk)
            if options.has_resolved:
                self._add_resolutions(records, resolvers)
            if options.has_raw:
                self._add_annotations(records)
            for pk, record in records.items():
                if splitter:
                    record["split"] = splitter.split_of(pk)
                    self.split_counts[record["split"]] += 1
                record["turns"] = encode_turns(record["turns"])
                record["annotations"] = encode_annotations(record["annotations"])
            jsonl.write(records.values(), spool)
            self.conversation_count += len(records)
            yield

    def _unlabelled(self) -> Iterator[tuple[int, ConversationRecord]]:
        for start in range(0, len(self._ids), CHUNK_CONVERSATIONS):
            ids = self._ids[start : start + CHUNK_CONVERSATIONS].tolist()
            yield from load_records(Conversation.objects.released().filter(among("pk", ids)))

    def _add_annotations(self, records: dict[int, Any]) -> None:
        ratings = list(ratings_of(list(records), self._batch_id, self.options))
        numbers = {pk: number for number, pk in enumerate(records, self.conversation_count)}
        for rating in ratings:
            annotations, record = records[rating.conversation]["annotations"], rating.record
            self.answer_count += rating.answer_count
            self._schemes.add((record["scheme"], record.get("scheme_version")))
            if rating.awaits_masking:
                # Submitted a moment before the snapshot. Its text must not reach the file as it is.
                self._late[numbers[rating.conversation]][len(annotations)] = rating.pk
                record["answers"] = []
            annotations.append(record)
        self.annotation_count += len(ratings)

    def _add_resolutions(self, records: dict[int, Any], resolvers: list[Resolver]) -> None:
        ids = list(records)
        settled: dict[int, list[bytes]] = defaultdict(list)
        for resolver in resolvers:
            for pk, encoded in resolver.resolve(ids):
                settled[pk] += encoded
                self.resolution_count += len(encoded)
        for pk, resolution in () if self._batch_id else imported_resolutions(ids):
            records[pk].setdefault("resolutions", []).append(resolution)
            self._schemes.add((str(resolution.get("scheme", "")), None))
            self.resolution_count += 1
        for pk, encoded in settled.items():
            if "resolutions" in records[pk]:
                records[pk]["resolutions"] += map(orjson.loads, encoded)
            else:
                records[pk]["resolutions"] = as_list(encoded)
