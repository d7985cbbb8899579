"""The job that builds a release: one zip, from one snapshot."""

import hashlib
import json
import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from tempfile import TemporaryFile
from typing import Any, BinaryIO
from zipfile import ZipFile

from django.conf import settings
from django.core.files import File
from django.db import transaction
from django.db.models import Q
from django.utils import translation
from django.utils.translation import gettext as _

from accounts.access import EXPORT_READERS
from annotation.exports.contents import Contents
from annotation.models.releases import Release
from annotation.releases import citation, documents
from annotation.releases.croissant import croissant
from annotation.releases.details import Details
from annotation.releases.disclosure import fields_section
from annotation.releases.fields import AllowList
from annotation.releases.final_scan import LastScan, scan_mode
from annotation.releases.generalisation import Selection
from annotation.releases.lifecycle import publish, record
from annotation.releases.tables import Tables
from annotation.schemes.engine.yaml_format import write_yaml
from annotation.studies.platforms.confirmation import refuse_while_unconfirmed
from common.bulk import among
from common.refusal import Refusal
from datasets.chunks import in_chunks
from datasets.concurrency_keys import changes_to_masks
from datasets.formats import jsonl
from datasets.formats.files.folders import Folder, Member
from datasets.formats.records import ConversationRecord
from datasets.importing.name_model import prepare_model
from datasets.lifecycle import lock_texts_of
from datasets.stores import store
from datasets.stores.deletion import delete_now
from jobs.kinds import JobKind
from jobs.models import Job
from jobs.runner import Run

FORMAT_VERSION = 1
_READING_SHARE = 0.2


def build_release(run: Run) -> None:
    release = Release.objects.filter(job=run.job).first()
    if release is None:
        raise _gone()
    _delete_attempts(run.job, run.job.attempt - 1)
    dataset = release.source_dataset
    prepare_model(run, dataset.masking)
    with transaction.atomic():
        lock_texts_of([dataset.pk])
        contents = Contents(release.subject, release.details)
        Release.objects.filter(pk=release.pk).update(held=contents.held)
    contents.take(lambda done, stage: run.report(done * _READING_SHARE, stage))
    builder = _Builder(release, contents, run)
    with contents, TemporaryFile("w+b", dir=settings.DATA_DIR) as draft:
        # Again, since someone may have arrived while the job waited.
        refuse_while_unconfirmed(release.subject)
        if not contents.conversation_count:
            raise Refusal(_("There is nothing to release: no conversation is imported and past its review."))
        # Not compressed: builds of zlib differ in their output, and a file can be served from its place.
        with translation.override("en"), Folder(draft, compress=False) as folder:
            manifest = builder.fill(folder)
        members = _locate(draft, folder.members)
        draft.seek(0)
        sha256 = hashlib.file_digest(draft, "sha256").hexdigest()
        size = draft.tell()
        name = store.save(_stored_name(run.job, run.job.attempt), File(draft))
    scan = builder.scan
    with run.last_step(otherwise=lambda: delete_now(name)):
        built = {"file": name, "size": size, "sha256": sha256, "manifest": manifest, "members": members}
        row = Release.objects.filter(pk=release.pk, withdrawn_at=None)
        if not row.update(**built, findings=scan.findings, finding_count=scan.count):
            raise _gone()
        if scan.count:
            record("release.held", release, None, findings=scan.count)
        else:
            publish(row.get(), actor=run.job.created_by)


class _Builder:
    def __init__(self, release: Release, contents: Contents, run: Run) -> None:
        self.scan = LastScan(contents.dataset)
        self._release, self._contents, self._run = release, contents, run
        self._sources: Counter[str] = Counter()
        self._script_answers = 0
        self._scheme_keys: set[str] = set()
        self._details = Details(**release.details)
        self._allowed = AllowList(contents.dataset)
        self._selection = Selection(self._details.fields or (), self._details.coarsen)
        self._turn_count = self._annotation_count = self._resolution_count = 0

    def fill(self, folder: Folder) -> dict[str, Any]:
        """Writes every file, and gives the manifest."""
        release, details = self._release, self._details
        # First, while the record is still as the snapshot saw it.
        methods = documents.methods(release)
        uniqueness = self._selection.count_people(self._allowed, self._rows(_("Counting the people")))
        with Tables() as tables:
            with folder.open("data/conversations.jsonl", edition=str(release)) as file:
                jsonl.write(self._records(tables), file)
            parts = tables.move_into(folder)
        schemes, counts = self._contents.schemes, self._counts()
        unknown = sorted(self._scheme_keys - {scheme.key for scheme in schemes})
        included = sorted(self._selection.included)
        fields = fields_section(details, included, uniqueness)
        texts = {
            "README.md": documents.card(release, parts, folder.members),
            "DATASHEET.md": documents.datasheet(release, counts, self._sources, methods, fields),
            "CODEBOOK.md": documents.codebook(schemes, unknown),
            **{f"schemes/{scheme.key}-{scheme.version}.yaml": write_yaml(scheme) for scheme in schemes},
            "LICENSE.txt": citation.licence_file(release),
            "CITATION.cff": citation.citation_file(release),
            "CITATION.bib": citation.bibtex(release),
        }
        for path, text in texts.items():
            # The first two are there to be published, and the third only looks like a handle.
            self.scan.read_document(path, text, spared=(details.contact, details.doi, "@misc{"))
            folder.add(path, text)
        sums = {member.path: member.sha256 for member in folder.members}
        folder.add("croissant.json", _json(croissant(release, parts, sums)))
        listed = sorted(folder.members, key=lambda member: member.path)
        folder.add("SHA256SUMS", "".join(f"{member.sha256}  {member.path}\n" for member in listed))
        manifest = {
            "format": "turnmark-release",
            "format_version": FORMAT_VERSION,
            "name": release.name,
            "version": release.version,
            "licence": details.licence,
            "labels": details.labels,
            "splits": details.splits,
            "seed": details.seed,
            "fields": included,
            "coarsen": details.coarsen,
            **({"uniqueness": asdict(uniqueness)} if uniqueness else {}),
            "counts": counts,
            "scan": {"mode": scan_mode(self._contents.dataset), "findings": self.scan.count},
            "files": [asdict(member) for member in sorted(folder.members, key=lambda member: member.path)],
        }
        folder.add("manifest.json", _json(manifest))
        return manifest

    def _rows(self, stage: str = "") -> Iterator[tuple[int, ConversationRecord]]:
        """The snapshot's records, each with its pk. With a stage, that is reported as they are read."""
        conversations = self._contents.dataset.conversations
        for chunk in in_chunks(self._contents, turns=lambda record: len(record["turns"])):
            if stage:
                self._run.report(_READING_SHARE, stage, timed=True)
            names = [record["id"] for record in chunk]
            pks = dict(conversations.filter(among("name", names)).values_list("name", "pk"))
            if len(pks) < len(chunk):
                # Only an erasure or a new mask takes a name away, and both withdraw the release.
                raise _gone()
            yield from ((pks[record["id"]], record) for record in chunk)

    def _records(self, tables: Tables) -> Iterator[ConversationRecord]:
        stage = _("Writing the files and scanning for personal data")
        for done, (pk, whole) in enumerate(self._rows()):
            conversation = self._allowed.apply(pk, whole, self._selection.choose)
            share = done / self._contents.conversation_count
            report = partial(
                self._run.report, _READING_SHARE + (1 - _READING_SHARE) * share, stage, timed=True
            )
            report()
            self.scan.read_record(conversation, report, pk)
            tables.add(conversation)
            self._turn_count += len(conversation["turns"])
            self._annotation_count += len(conversation["annotations"])
            self._resolution_count += len(conversation.get("resolutions", ()))
            for item in conversation["annotations"]:
                self._sources[item["source"]] += len(item["answers"])
                if item.get("meta", {}).get("script") is True:
                    self._script_answers += len(item["answers"])
                self._scheme_keys.add(item["scheme"])
            yield conversation

    def _counts(self) -> dict[str, int]:
        contents = self._contents
        return {
            "conversations": contents.conversation_count,
            **{f"conversations_in_{split}": count for split, count in contents.split_counts.items()},
            "conversations_left_out_for_review": contents.left_out_count,
            "turns": self._turn_count,
            "annotations": self._annotation_count,
            "answers": self._sources.total(),
            **({"answers_given_by_scripts": self._script_answers} if self._script_answers else {}),
            "resolved_labels": self._resolution_count,
        }


def _locate(file: BinaryIO, members: list[Member]) -> dict[str, dict[str, Any]]:
    """Where each file's bytes begin: after a local header of 30 bytes, its name and its extra field."""
    located = {}
    with ZipFile(file) as archive:
        for member in members:
            start = archive.getinfo(member.path).header_offset
            file.seek(start + 26)
            offset = start + 30 + sum(struct.unpack("<HH", file.read(4)))
            located[member.path] = {"offset": offset, "size": member.size, "sha256": member.sha256}
    return located


def _json(data: dict[str, Any]) -> str:
    return json.dumps(data, indent=2) + "\n"


def _stored_name(job: Job, attempt: int) -> str:
    return f"releases/{job.pk}-{attempt}"


def _delete_attempts(job: Job, last_attempt: int) -> None:
    for attempt in range(1, last_attempt + 1):
        delete_now(_stored_name(job, attempt))


def _clean_up(job: Job) -> None:
    _delete_attempts(job, job.attempt)


def _waits_for(job: Job) -> Q:
    return changes_to_masks(Release.objects.filter(job=job).values_list("dataset", flat=True).first())


def _gone() -> Refusal:
    return Refusal(_("The release was deleted or withdrawn before it was built."))


RELEASE_JOB = JobKind(
    "release", build_release, "bulk", clean_up=_clean_up, watchers=EXPORT_READERS, waits_for=_waits_for
)
