"""Saving and deleting a project's own schemes. A version that is in use is never changed."""

from dataclasses import dataclass
from typing import Literal

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import Project, User
from annotation.models.schemes import SchemeVersion
from annotation.schemes.catalogue import lock_schemes, newest_own, scheme_of, source_of
from annotation.schemes.diff import Change, differences
from annotation.schemes.engine import Scheme
from annotation.schemes.engine.builtin import builtin_schemes
from common.refusal import Refusal
from datasets.models import Conversation

Outcome = Literal["created", "replaced", "new_version", "unchanged"]


@dataclass(frozen=True)
class SavePlan:
    """What a save does. `scheme` has the version that it gets."""

    outcome: Outcome
    scheme: Scheme
    changes: list[Change]
    current: SchemeVersion | None = None


def is_in_use(row: SchemeVersion) -> bool:
    """Imported labels that name no version are read with the newest one, so they use it too."""
    if row.batches(manager="all_objects").exists():
        return True
    conversations = Conversation.objects.filter(dataset__project=row.project_id)
    version = Q(annotations__scheme_version=row.version) | Q(annotations__scheme_version=None)
    return (
        conversations.filter(version, annotations__scheme=row.key).exists()
        or conversations.filter(resolutions__scheme=row.key).exists()
    )


def can_delete(project: Project, key: str) -> bool:
    rows = project.schemes.filter(key=key, is_own=True)
    return bool(rows) and not any(map(is_in_use, rows))


def why_key_is_taken(project: Project, key: str) -> str:
    if key.lower() in builtin_schemes():
        return _("A built-in scheme has the key “%s”. Choose another.") % key
    if project.schemes.filter(key__iexact=key).exists():
        return _("This project already has a scheme with the key “%s”. Choose another.") % key
    return ""


def plan_creation(project: Project, scheme: Scheme) -> SavePlan:
    """Keeps a file's version, so that labels exported with it still find their scheme."""
    if reason := why_key_is_taken(project, scheme.key):
        raise Refusal(reason)
    return SavePlan("created", scheme, [])


def plan_update(project: Project, scheme: Scheme) -> SavePlan:
    current = _own_or_refuse(project, scheme.key)
    changes = differences(scheme_of(current), scheme)
    if not changes:
        return SavePlan("unchanged", scheme_of(current), [], current)
    is_used = is_in_use(current)
    numbered = Scheme.model_validate(scheme.as_data() | {"version": current.version + is_used})
    return SavePlan("new_version" if is_used else "replaced", numbered, changes, current)


@transaction.atomic
def create_scheme(project: Project, scheme: Scheme, *, actor: User | None) -> SavePlan:
    lock_schemes(project)
    return _carry_out(project, plan_creation(project, scheme), actor)


@transaction.atomic
def update_scheme(project: Project, scheme: Scheme, *, actor: User | None) -> SavePlan:
    lock_schemes(project)
    return _carry_out(project, plan_update(project, scheme), actor)


def _carry_out(project: Project, plan: SavePlan, actor: User | None) -> SavePlan:
    if plan.outcome == "unchanged":
        return plan
    scheme = plan.scheme
    fields = {"source": source_of(scheme), "is_own": True, "created_by": actor, "created_at": timezone.now()}
    project.schemes.update_or_create(key=scheme.key, version=scheme.version, defaults=fields)
    action = {"created": "scheme.created", "replaced": "scheme.changed", "new_version": "scheme.version_made"}
    audit.record(
        action[plan.outcome],
        project=project,
        actor=actor,
        target=scheme.title,
        key=scheme.key,
        version=scheme.version,
    )
    return plan


@transaction.atomic
def delete_scheme(project: Project, key: str, *, actor: User | None) -> None:
    lock_schemes(project)
    title = scheme_of(_own_or_refuse(project, key)).title
    if not can_delete(project, key):
        raise Refusal(_("A batch or stored answers use this scheme, so it cannot be deleted."))
    project.schemes.filter(key=key, is_own=True).delete()
    audit.record("scheme.deleted", project=project, actor=actor, target=title, key=key)


def _own_or_refuse(project: Project, key: str) -> SchemeVersion:
    if row := newest_own(project, key):
        return row
    if key in builtin_schemes():
        raise Refusal(_("A built-in scheme cannot be changed or deleted. Make a copy with another key."))
    raise Refusal(_("This scheme has been deleted."))
