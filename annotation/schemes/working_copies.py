"""The editor's working copies: opening, autosaving, discarding and publishing them."""

import hashlib
import json
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import Project, User
from annotation.models.schemes import WorkingCopy
from annotation.schemes import services
from annotation.schemes.catalogue import lock_schemes, newest_own, scheme_of, source_of
from annotation.schemes.engine import Scheme
from annotation.schemes.engine.parser import ParsedScheme, read_scheme
from annotation.schemes.engine.rules import Fault
from annotation.schemes.engine.yaml_format import read_yaml
from annotation.schemes.services import why_key_is_taken
from common.refusal import Refusal


class Overtaken(Refusal):
    """Another tab or lead has changed the copy since this one last saw it."""

    def __init__(self, copy: WorkingCopy) -> None:
        who = copy.updated_by or _("Someone")
        super().__init__(_("%s has changed this scheme in another tab or browser.") % who)
        self.revision = copy.revision


@dataclass(frozen=True)
class Edit:
    """The whole scheme as one tab has it: its forms' data, or YAML if that was edited last."""

    data: dict[str, Any]
    yaml: str | None = None


def read_copy(copy: WorkingCopy) -> ParsedScheme:
    """Also holds the key against the project's other schemes."""
    reading = read_scheme(copy.data) if copy.yaml is None else read_yaml(copy.yaml)
    key = reading.data.get("key")
    if not key or any(fault.path == ("key",) for fault in reading.faults):
        return reading
    if is_of_a_saved_scheme(copy):
        reason = _("A saved scheme keeps its key, and this one's is “%s”.") % copy.key * (key != copy.key)
    else:
        reason = why_key_is_taken(copy.project, key)
    return (
        replace(reading, scheme=None, faults=[Fault(("key",), reason), *reading.faults])
        if reason
        else reading
    )


def is_of_a_saved_scheme(copy: WorkingCopy) -> bool:
    return newest_own(copy.project, copy.key) is not None


def free_key(project: Project, wanted: str) -> str:
    keys = (wanted if number == 1 else f"{wanted[:54]}-{number}" for number in count(1))
    return next(key for key in keys if not why_key_is_taken(project, key))


def _apply(copy: WorkingCopy, edit: Edit) -> None:
    reading = read_scheme(edit.data) if edit.yaml is None else read_yaml(edit.yaml)
    # While the YAML is beyond the forms, they keep the last data that they could show.
    data = read_scheme(edit.data).data if edit.yaml is not None and reading.is_misshapen else reading.data
    copy.content = json.dumps({"data": data, "yaml": edit.yaml})
    # The preview has no use for the key or the title, so it does not wait for them.
    if not reading.is_misshapen and (scheme := reading.scheme or _nameless(reading.data)):
        copy.last_good = source_of(scheme)


def _nameless(data: dict[str, Any]) -> Scheme | None:
    return read_scheme(data | {"key": "preview", "title": _("Preview")}).scheme


def start_copy(project: Project, edit: Edit, *, actor: User) -> WorkingCopy:
    """A working copy of a scheme that is not saved yet."""
    copy = WorkingCopy(project=project, updated_by=actor)
    _apply(copy, edit)
    copy.save()
    return copy


def copy_scheme(project: Project, scheme: Scheme, *, actor: User) -> WorkingCopy:
    names = {
        "key": free_key(project, f"{scheme.key[:49]}-copy"),
        "title": _("%s (copy)") % scheme.title[:180],
    }
    return start_copy(project, Edit(scheme.as_data() | names | {"version": 1}), actor=actor)


@transaction.atomic
def open_copy(project: Project, key: str, *, actor: User) -> WorkingCopy:
    """The one working copy of a saved scheme, with whatever was left unsaved in it."""
    lock_schemes(project)
    row = newest_own(project, key)
    if row is None:
        raise Refusal(_("This scheme has been deleted."))
    copy = project.working_copies.select_for_update().filter(key=key).first()
    copy = copy or WorkingCopy(project=project, key=key, has_changes=False)
    if not copy.has_changes and copy.base != row.source:
        _apply(copy, Edit(scheme_of(row).as_data()))
        copy.base, copy.updated_by, copy.tab = row.source, actor, ""
        copy.revision += 1
        copy.save()
    return copy


@transaction.atomic
def autosave(pk: int, edit: Edit, *, seen: int, tab: str, sequence: int, actor: User) -> WorkingCopy:
    """Stores the edit if its tab has `seen` the stored revision, or wrote that revision itself."""
    copy = WorkingCopy.objects.select_for_update().get(pk=pk)
    if copy.tab == tab:
        if sequence <= copy.sequence:
            return copy
    elif copy.revision != seen:
        raise Overtaken(copy)
    _apply(copy, edit)
    copy.tab, copy.sequence, copy.updated_by, copy.has_changes = tab, sequence, actor, True
    copy.revision += 1
    copy.save()
    return copy


@transaction.atomic
def discard_copy(pk: int, *, seen: int, actor: User) -> None:
    copy = WorkingCopy.objects.select_for_update().filter(pk=pk).first()
    if copy is None:
        return
    if copy.revision != seen:
        raise Overtaken(copy)
    if copy.has_changes:
        audit.record("scheme.changes_discarded", project=copy.project, actor=actor, target=copy.title)
    copy.delete()


class NeedsReview(Exception):
    """The lead has not yet seen what this save would do."""


@dataclass(frozen=True)
class Review:
    plan: services.SavePlan
    # The scheme was saved by other means after this copy was opened.
    is_stale: bool
    # Names what was shown, so that agreeing to it cannot agree to anything else.
    token: str

    @property
    def is_needed(self) -> bool:
        return self.plan.outcome == "new_version" or (self.is_stale and self.plan.outcome == "replaced")


def review_copy(copy: WorkingCopy) -> Review:
    scheme = read_copy(copy).scheme
    if scheme is None:
        raise Refusal(_("The scheme was not saved. Mend its problems first."))
    plan = (services.plan_update if is_of_a_saved_scheme(copy) else services.plan_creation)(
        copy.project, scheme
    )
    current = plan.current.source if plan.current else ""
    token = hashlib.sha256(f"{copy.revision} {plan.outcome} {current}".encode()).hexdigest()
    return Review(plan, current != copy.base, token)


@transaction.atomic
def save_copy(copy: WorkingCopy, *, seen: int, reviewed: str = "", actor: User) -> services.SavePlan:
    lock_schemes(copy.project)
    copy = WorkingCopy.objects.select_for_update().get(pk=copy.pk)
    if copy.revision != seen:
        raise Overtaken(copy)
    review = review_copy(copy)
    if review.is_needed and reviewed != review.token:
        raise NeedsReview
    save = services.create_scheme if review.plan.outcome == "created" else services.update_scheme
    plan = save(copy.project, review.plan.scheme, actor=actor)
    copy.delete()
    return plan
