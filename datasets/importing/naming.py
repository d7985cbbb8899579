"""Gives each imported conversation an id that no other in its dataset has."""

from django.utils.translation import gettext as _

from datasets.importing.lookups import conversations_with
from datasets.importing.report import ReportLine
from datasets.label_store import Imported
from datasets.models import NoteKind, Upload

_NUMBERED = ("", *(f"~{number}" for number in range(2, 10)))


def name_conversations(upload: Upload, masked: Imported) -> list[ReportLine]:
    """Sets `name` on each conversation, unsaved, and reports those whose own id was taken."""
    taken: set[str] = set()
    waiting = list(masked)
    for suffix in _NUMBERED:
        wanted = [record["id"] + suffix for _conversation, record in waiting]
        taken.update(conversations_with(upload.dataset, "name", wanted).values_list("name", flat=True))
        unlucky = []
        for (conversation, record), name in zip(waiting, wanted, strict=True):
            if name in taken:
                unlucky.append((conversation, record))
            else:
                conversation.name = name
                taken.add(name)
        if not (waiting := unlucky):
            break
    # Counting on would cost a query for each file that ever used the id.
    for conversation, record in waiting:
        conversation.name = f"{record['id']}~{conversation.fingerprint}"
    return _report(upload, masked)


def _report(upload: Upload, masked: Imported) -> list[ReportLine]:
    renamed = [
        (conversation, record["id"]) for conversation, record in masked if conversation.name != record["id"]
    ]
    message = _("A different conversation has the id “%(id)s”, so this one was given “%(new)s”.")
    lines: list[ReportLine] = [
        (conversation.line or 0, NoteKind.ALTERED, message % {"id": id, "new": conversation.name})
        for conversation, id in renamed
        if conversation.has_own_id
    ]
    # Nobody relies on an id that the file did not give, so one line serves for them all.
    numbered = [conversation for conversation, _id in renamed if not conversation.has_own_id]
    once = _(
        "Conversations without an id were numbered, with a suffix such as “~2” where the number was taken."
    )
    if numbered and not upload.notes.filter(message=once).exists():
        lines.append((numbered[0].line or 0, NoteKind.KEPT, once))
    return lines
