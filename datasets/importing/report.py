"""The import report: a line for each row that was skipped or altered, and a summary."""

import re
from collections.abc import Iterable, Sequence

from django.contrib.humanize.templatetags.humanize import intcomma
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.bulk import among, insert_rows
from datasets.models import Conversation, NoteKind, Upload, UploadNote
from jobs.models import JobState

# The line of the file, a NoteKind and the message.
ReportLine = tuple[int, str, str]

_REASONS_IN_ERROR = 3
_INNER_FILE = re.compile(r"[^“:]+\.[A-Za-z]{2,7}: ")


def write_report(upload: Upload, lines: Iterable[ReportLine]) -> None:
    if rows := [(upload.pk, line, str(kind), message) for line, kind, message in lines]:
        insert_rows(UploadNote, ("upload_id", "line", "kind", "message"), rows)


def write_kept_out(upload: Upload, lines: Iterable[tuple[int, str, str]]) -> None:
    """Each has a line, a message and the fingerprint by which a lead can let the conversation in."""
    if rows := [(upload.pk, str(NoteKind.SKIPPED), *line) for line in lines]:
        insert_rows(UploadNote, ("upload_id", "kind", "line", "message", "fingerprint"), rows)


def forget_in_reports(dataset_id: int, conversations: Sequence[Conversation]) -> None:
    """Takes out all that a report may hold of them: their ids, and the names of their files in an archive.

    The rest stays, since a line of a file may hold many conversations.
    """
    notes = UploadNote.objects.filter(upload__dataset=dataset_id)
    quoted = [f"“{each.name}”" for each in conversations]
    lines = notes.filter(message__contains="“").values_list("pk", "message").iterator()
    doomed = [pk for pk, message in lines if any(name in message for name in quoted)]
    UploadNote.objects.filter(among("pk", doomed)).delete()
    places = {(each.upload_id, each.line) for each in conversations}
    for note in notes.filter(line__in={line for _upload, line in places}, message__contains=": "):
        if (note.upload_id, note.line) in places and (name := _INNER_FILE.match(note.message)):
            note.message = note.message[name.end() :]
            note.save(update_fields=["message"])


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
    kept_out, erased = upload.kept_out_count, upload.erased_count
    if not (added or kept_out or erased):
        return _("Nothing was added: every conversation that could be read is already in the dataset.")
    if added:
        summary = _("Added %(conversations)s with %(turns)s.") % {
            "conversations": ngettext("%s conversation", "%s conversations", added) % intcomma(added),
            "turns": ngettext("%s turn", "%s turns", turns) % intcomma(turns),
        }
    elif erased:
        summary = _("All that it added has been erased, and with that the file's name and its report.")
    else:
        summary = _("Nothing was added.")
    others = [
        (
            erased if added else 0,
            ngettext(
                "%s more was added and has been erased.", "%s more were added and have been erased.", erased
            ),
        ),
        (
            duplicates,
            ngettext("%s was already in the dataset.", "%s were already in the dataset.", duplicates),
        ),
        (
            kept_out,
            ngettext(
                "%s was skipped because of an erasure.", "%s were skipped because of an erasure.", kept_out
            ),
        ),
    ]
    return " ".join([summary, *(sentence % intcomma(count) for count, sentence in others if count)])
