"""What a verb calls to put a change in its project's feed."""

from collections.abc import Iterable

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.models import Project
from annotation.answers.models import Annotation
from annotation.feeds.models import Change

TYPES = {
    "import.done": _("A file has been imported and masked"),
    "dataset.deleted": _("A dataset was deleted"),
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
    announce_each(project, type, [ids])


def announce_each(project: Project | int, type: str, each: Iterable[dict[str, int | None]]) -> None:
    project_id = project if isinstance(project, int) else project.pk
    Change.objects.bulk_create([_change(project_id, type, ids) for ids in each], batch_size=500)


def announce_annotations(type: str, annotations: QuerySet[Annotation]) -> None:
    """One change for each that is current."""
    rows = annotations.filter(is_current=True).order_by("pk")
    columns = rows.values_list("conversation__dataset__project", "pk", "conversation", "batch")
    changes = [
        _change(project_id, type, {"annotation": pk, "conversation": conversation, "batch": batch})
        for project_id, pk, conversation, batch in columns
    ]
    Change.objects.bulk_create(changes, batch_size=500)


def _change(project_id: int, type: str, ids: dict[str, int | None]) -> Change:
    if type not in TYPES:
        raise ValueError(f"{type} is not listed in TYPES.")
    if not all(value is None or isinstance(value, int) for value in ids.values()):
        raise TypeError("A change holds ids only.")
    return Change(project_id=project_id, type=type, ids=ids)
