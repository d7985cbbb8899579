"""Storing, trying and removing a project's Prolific token."""

import re
from datetime import datetime

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.audit import record
from accounts.models import Project, User
from accounts.refusal import Refusal
from accounts.vault import seal
from annotation.crowd.platforms.models import PlatformKey
from annotation.crowd.platforms.prolific import client_for

# Someone is waiting for the page.
IMPATIENT = {"timeout": 8, "tries": 2}


@transaction.atomic
def store_token(project: Project, token: str, *, actor: User) -> None:
    token = token.strip().removeprefix("Token ")
    if not re.fullmatch(r"[!-~]{8,1000}", token):
        raise Refusal(_("That is not a token. Paste it alone, as one long word with no spaces."))
    PlatformKey.objects.update_or_create(project=project, defaults={"sealed": seal(token)})
    record("prolific_token.stored", project=project, actor=actor)


def try_token(project: Project) -> None:
    client_for(project, **IMPATIENT).check_token()


@transaction.atomic
def remove_token(project: Project, *, actor: User) -> None:
    if PlatformKey.objects.filter(project=project).delete()[0]:
        record("prolific_token.removed", project=project, actor=actor)


def saved_at(project: Project) -> datetime | None:
    return PlatformKey.objects.filter(project=project).values_list("saved_at", flat=True).first()
