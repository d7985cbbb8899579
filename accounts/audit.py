from typing import Any

from accounts.models import AuditEvent, Project, User


def record(
    action: str, *, project: Project | None, actor: User | None, target: object = "", **details: Any
) -> None:
    """Call inside the transaction of the change. `action` reads like "batch.opened"; details hold no chat text."""
    AuditEvent.objects.create(
        project=project, actor=actor, action=action, target=str(target)[:300], details=details
    )
