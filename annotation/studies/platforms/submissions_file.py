"""Prolific's own file of a study's submissions. Its demographics are never read or kept."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import NamedTemporaryFile

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Count, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.models.studies import CONFIRMED, DENIED, Participation, Platform, Study, Verification
from annotation.models.submission_status import SubmissionStatus
from annotation.studies.platforms.prolific import Submission
from annotation.studies.platforms.statuses import UNDER_WAY, read_status
from annotation.studies.platforms.sync import note_missing, note_submission
from common.refusal import Refusal
from datasets.formats.files import csv_reader
from datasets.formats.files.source import Source
from datasets.formats.records import UnreadableFile
from datasets.formats.storable_text import storable

MAX_BYTES = 20 * 2**20
# Today's titles, and then those of older files.
COLUMNS = {
    "submission": ("submissionid", "sessionid"),
    "participant": ("participantid",),
    "status": ("status",),
}
CODE_COLUMNS = ("completioncode", "enteredcode")
TIME_COLUMNS = ("startedat", "completedat", "reviewedat", "starteddatetime", "completeddatetime")
USABLE_ID = re.compile(r"[\w-]{1,254}")
STUDY_IN_NAME = re.compile(r"prolific_\w*export_([0-9a-f]{24})", re.IGNORECASE)
UNSETTLED = ("", *UNDER_WAY, SubmissionStatus.AWAITING_REVIEW, SubmissionStatus.UNKNOWN)


@dataclass(frozen=True)
class Listing:
    submissions: list[Submission]
    newest: datetime | None


@dataclass(frozen=True)
class Checked:
    rows: int
    confirmed: int
    unknown: int
    left_out: int
    unchecked: int


def read_file(path: Path) -> Listing:
    found: dict[str, Submission] = {}
    times: list[datetime] = []
    for number, row in _rows(path):
        submission = _submission(number, row)
        if found.setdefault(submission.id, submission) != submission:
            words = _("Row %(row)d: this submission is in the file twice, and the rows differ.")
            raise Refusal(words % {"row": number})
        times += [_time(row[column]) for column in TIME_COLUMNS if row.get(column)]
    if not found:
        raise Refusal(_("The file lists no submission."))
    return Listing(list(found.values()), max(times, default=None))


def _time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        # A spreadsheet rewrote it, so the file may be of any age.
        return datetime.fromtimestamp(0, UTC)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _is_header(cells: list[str]) -> bool:
    titles = set(map(csv_reader.column_key, cells))
    return all(titles.intersection(spellings) for spellings in COLUMNS.values())


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    try:
        source = Source(path, path.name)
        if (header := csv_reader.find_header(source, _is_header)) is None:
            raise Refusal(
                _(
                    "This is not a CSV file with the columns “Submission id”, “Participant id” and “Status”. "
                    "Upload the one that Prolific gives on the study's submissions page."
                )
            )
        titles = list(map(csv_reader.column_key, header.cells))
        for row in csv_reader.read_rows(source, header, lambda cells: len(cells) == len(titles)):
            if row.is_broken:
                raise Refusal(_("Row %(row)d: its quotation marks do not pair up.") % {"row": row.number})
            if not row.above_header and "".join(row.cells).strip() and not _is_header(row.cells):
                # Backwards, so that the first of two columns with one title wins.
                cells = reversed(list(zip(titles, row.cells, strict=False)))
                yield row.number, {title: cell.strip() for title, cell in cells}
    except UnreadableFile as error:
        raise Refusal(str(error)) from None


def _submission(number: int, row: dict[str, str]) -> Submission:
    def cell(spellings: tuple[str, ...]) -> str:
        return next((row[title] for title in spellings if title in row), "")

    id, participant, status = map(cell, COLUMNS.values())
    if not USABLE_ID.fullmatch(id) or not USABLE_ID.fullmatch(participant):
        words = _("Row %(row)d: its submission id or participant id is missing or damaged.")
        raise Refusal(words % {"row": number})
    if read_status(status) == SubmissionStatus.UNKNOWN and status.upper() != SubmissionStatus.UNKNOWN:
        words = _("Row %(row)d: “%(status)s” is not one of Prolific's statuses.")
        raise Refusal(words % {"row": number, "status": status[:40]})
    code = storable(cell(CODE_COLUMNS), "")[:254]
    return Submission(id, participant, "", read_status(status), code, False, ())


def check_against_file(study: Study, file: UploadedFile, *, is_complete: bool, actor: User) -> Checked:
    """`is_complete`: the lead says that the file is this study's, and newer than its last arrival."""
    if study.platform != Platform.PROLIFIC:
        raise Refusal(_("This study does not recruit on Prolific."))
    if (file.size or 0) > MAX_BYTES:
        raise Refusal(_("The file is larger than 20 MB, which Prolific's is not."))
    with NamedTemporaryFile(dir=settings.DATA_DIR) as copy:
        copy.writelines(file.chunks())
        copy.flush()
        listing = read_file(Path(copy.name))
    ours = set(study.participations.values_list("submission_id", flat=True))
    listed = {each.id for each in listing.submissions}
    if not (is_ours := bool(listed & ours)):
        _refuse_another_study(study, file.name or "", listed)
    reports = {each.submission_id: each for each in study.platform_submissions.all()}
    # A transaction for each, since on SQLite a long one would hold up every autosave.
    for found in listing.submissions:
        if report := reports.get(found.id):
            # An older file must not undo a return, nor an approval, which is final.
            is_older = found.status in UNSETTLED and report.status not in UNSETTLED
            is_older |= report.status == SubmissionStatus.APPROVED
            found = replace(
                found,
                status=report.status if is_older else found.status,
                entered_code=found.entered_code or report.entered_code,
                is_return_requested=report.is_return_requested,
            )
        note_submission(study, found, source=Verification.FILE, actor=actor)
    # The file says nothing of those who came after it was made.
    if is_complete or is_ours:
        until = timezone.now() if is_complete else listing.newest or timezone.now()
        # A lead's word gives way to the file, but what Prolific has confirmed does not.
        unchecked = study.participations.filter(verification__in=["", Verification.VOUCHED])
        for participation in list(unchecked.filter(started_at__lt=until).order_by("pk")):
            note_missing(participation, actor=actor)
    return _summary(study, len(listed), actor)


def _refuse_another_study(study: Study, name: str, listed: set[str]) -> None:
    named = STUDY_IN_NAME.search(name)
    others = Participation.objects.filter(study__batch__project=study.batch.project_id).exclude(study=study)
    if listed.intersection(others.values_list("submission_id", flat=True)) or (
        named and study.platform_study_id and named[1].lower() != study.platform_study_id.lower()
    ):
        raise Refusal(_("This file belongs to another study, so nothing was changed."))


@transaction.atomic
def _summary(study: Study, rows: int, actor: User) -> Checked:
    counts = study.participations.aggregate(
        confirmed=Count("pk", filter=Q(verification__in=CONFIRMED)),
        unknown=Count("pk", filter=Q(verification__in=DENIED)),
        unchecked=Count("pk", filter=Q(verification="")),
        out=Count("pk", filter=~Q(left_out="")),
    )
    checked = Checked(rows=rows, left_out=counts.pop("out"), **counts)
    batch = study.batch
    details = asdict(checked) | {"batch": batch.pk}
    audit.record("submissions.file_checked", project=batch.project, actor=actor, target=batch, **details)
    return checked
