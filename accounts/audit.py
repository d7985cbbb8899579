from typing import Any

from accounts.models import AuditEvent, Project, User


def record(
    action: str, *, project: Project | None, actor: User | None, target: object = "", **details: Any
) -> None:
    """Call inside the change's transaction. `action` reads like "batch.opened". No chat text."""
    AuditEvent.objects.create(
        project=project, actor=actor, action=action, target=str(target)[:300], details=details
    )
