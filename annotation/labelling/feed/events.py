"""What a verb calls to put a change in its project's feed."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.models import AuditEvent, Project
from annotation.models.answers import Annotation
from annotation.models.feed import Change
from datasets.models import Conversation

TYPES = {
    "import.done": _("A file has been imported and masked"),
    "dataset.deleted": _("A dataset was deleted"),
    "conversation.changed": _("A conversation's masks or text changed, or it was withheld"),
    "conversation.erased": _("A conversation was erased"),
    "batch.created": _("A batch was made"),
    "batch.opened": _("A batch was opened"),
    "batch.paused": _("A batch was paused"),
    "batch.closed": _("A batch was closed"),
    "batch.pilot_done": _("A pilot has all its ratings"),
    "batch.done": _("A batch has all its ratings"),
    "batch.deleted": _("A batch was deleted"),
    "annotation.submitted": _("Answers were submitted"),
    "annotation.revised": _("Answers were replaced by a revision"),
    "annotation.excluded": _("Answers stopped counting"),
    "annotation.readmitted": _("An exclusion was undone"),
    "annotation.changed": _("Free text was masked or erased, or a gold answer became a rating"),
    "annotation.erased": _("Answers were erased"),
    "export.done": _("An export is ready"),
    "export.withdrawn": _("An export was withdrawn"),
    "release.published": _("A release is ready"),
    "release.withdrawn": _("A release was withdrawn"),
}


def announce(project: Project | int, type: str, **ids: int | None) -> None:
    """Call inside the change's transaction. It takes no lock."""
    _change(project if isinstance(project, int) else project.pk, type, ids).save()


def announce_annotations(type: str, annotations: QuerySet[Annotation]) -> None:
    """One change for each that is current."""
    rows = annotations.filter(is_current=True).order_by("pk")
    columns = rows.values_list("conversation__dataset__project", "pk", "conversation", "batch")
    changes = [
        _change(project_id, type, {"annotation": pk, "conversation": conversation, "batch": batch})
        for project_id, pk, conversation, batch in columns
    ]
    Change.objects.bulk_create(changes, batch_size=500)


def announce_audited(event: AuditEvent, target: Any) -> None:
    """Passes on what the audit log is told anyway, also by the app below this one."""
    project_id, action, details = event.project_id, event.action, event.details
    if project_id is None:
        return
    if action == "dataset.file_imported":
        announce(project_id, "import.done", dataset=target.pk, upload=details["upload"])
    elif action == "dataset.deleted":
        announce(project_id, action, dataset=target.pk)
    elif action == "export.withdrawn":
        announce(project_id, action, export=details["export"])
    elif action.startswith("batch.") and action in TYPES:
        announce(project_id, action, batch=details["batch"])


def announce_conversations(type: str, ids: Sequence[int]) -> None:
    for start in range(0, len(ids), 500):
        rows = Conversation.objects.filter(pk__in=ids[start : start + 500]).order_by("pk")
        Change.objects.bulk_create(
            _change(project_id, type, {"conversation": pk, "dataset": dataset})
            for project_id, pk, dataset in rows.values_list("dataset__project", "pk", "dataset")
        )


def _change(project_id: int, type: str, ids: dict[str, int | None]) -> Change:
    if type not in TYPES:
        raise ValueError(f"{type} is not listed in TYPES.")
    if not all(value is None or isinstance(value, int) for value in ids.values()):
        raise TypeError("A change holds ids only.")
    return Change(project_id=project_id, type=type, ids=ids)
