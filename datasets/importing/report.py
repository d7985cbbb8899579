"""The import report: a line for each row that was skipped or altered, and a summary."""

from collections.abc import Iterable

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from datasets.bulk import insert_rows
from datasets.models import NoteKind, Upload, UploadNote
from jobs.models import JobState

# The line of the file, a NoteKind and the message.
ReportLine = tuple[int, str, str]

_REASONS_IN_ERROR = 3


def write_report(upload: Upload, lines: Iterable[ReportLine]) -> None:
    if rows := [(upload.pk, line, str(kind), message) for line, kind, message in lines]:
        insert_rows(UploadNote, ("upload_id", "line", "kind", "message"), rows)


def report_of(upload: Upload) -> QuerySet[UploadNote]:
    return upload.notes.order_by("line", "pk")


def as_sentence(note: UploadNote) -> str:
    if not note.line:
        return note.message
    return _("Line %(line)s: %(message)s") % {"line": note.line, "message": note.message}


def first_reasons(upload: Upload) -> list[str]:
    reasons = report_of(upload).filter(Q(kind=NoteKind.SKIPPED) | Q(line=0))
    return [as_sentence(note) for note in reasons[:_REASONS_IN_ERROR]]


def summarise(upload: Upload) -> str:
    """What the import came to, in a sentence or two."""
    job = upload.job
    if job and not job.is_finished:
        return _("Nothing from this file shows until all of it is imported.")
    if job and job.state == JobState.CANCELLED:
        return _("The import was cancelled. Nothing was added.")
    if job and job.state == JobState.FAILED:
        return _("%(error)s Nothing was added.") % {"error": job.error}
    added, turns, duplicates = upload.conversation_count, upload.turn_count, upload.duplicate_count
    if not added:
        return _("Nothing was added: every conversation that could be read is already in the dataset.")
    summary = _("Added %(conversations)s with %(turns)s.") % {
        "conversations": ngettext("%s conversation", "%s conversations", added) % intcomma(added),
        "turns": ngettext("%s turn", "%s turns", turns) % intcomma(turns),
    }
    if duplicates:
        already = ngettext("%s was already in the dataset.", "%s were already in the dataset.", duplicates)
        summary += " " + already % intcomma(duplicates)
    return summary
