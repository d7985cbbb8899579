from collections.abc import Callable
from datetime import date
from typing import Any

from django.db.models import QuerySet
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from accounts.models import AuditEvent, Project, User

# The apps above this one add theirs. Each gets the event and its target, inside the change's transaction.
LISTENERS: list[Callable[[AuditEvent, Any], None]] = []


def record(
    action: str, *, project: Project | None, actor: User | None, target: object = "", **details: Any
) -> None:
    """Call inside the change's transaction. `action` reads like "batch.opened". No chat text."""
    event = AuditEvent.objects.create(
        project=project, actor=actor, action=action, target=str(target)[:300], details=details
    )
    for listener in LISTENERS:
        listener(event, target)


def action_in_words(action: str) -> str:
    """Turns "member.role_changed" into "Member role changed", so that a new action needs no table."""
    return capfirst(action.replace(".", " ").replace("_", " "))


def details_in_words(details: dict[str, Any]) -> list[tuple[str, str]]:
    return [(action_in_words(name), _value_in_words(value)) for name, value in sorted(details.items())]


def _value_in_words(value: Any) -> str:
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    if value in (None, "", [], {}):
        return _("none")
    if isinstance(value, list):
        return ", ".join(map(_value_in_words, value))
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_value_in_words(inner)}" for name, inner in value.items())
    return str(value)


def find_events(
    project: Project,
    *,
    action: str = "",
    actor: int | None = None,
    search: str = "",
    since: date | None = None,
    until: date | None = None,
) -> QuerySet[AuditEvent]:
    """Newest first. Both days are included."""
    wanted = {
        "action": action,
        "actor": actor,
        "target__icontains": search,
        "created_at__date__gte": since,
        "created_at__date__lte": until,
    }
    events = project.audit_events.filter(**{lookup: value for lookup, value in wanted.items() if value})
    return events.select_related("actor").order_by("-pk")
