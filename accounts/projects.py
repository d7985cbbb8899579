from django.db import transaction

from accounts import audit
from accounts.models import Membership, Project, Role, User
from common.bounds import check_fields


def _checked_name(name: str) -> str:
    name = name.strip()
    check_fields(Project(name=name), ["name"])
    return name


@transaction.atomic
def create_project(*, name: str, creator: User) -> Project:
    """The creator becomes its lead, with the privacy grant."""
    project = Project.objects.create(name=_checked_name(name))
    Membership.objects.create(project=project, user=creator, role=Role.LEAD, privacy=True)
    audit.record("project.created", project=project, actor=creator, target=project.name)
    return project


@transaction.atomic
def rename_project(project: Project, *, name: str, actor: User) -> None:
    before, project.name = project.name, _checked_name(name)
    if project.name != before:
        project.save(update_fields=["name"])
        audit.record("project.renamed", project=project, actor=actor, target=project.name, before=before)
