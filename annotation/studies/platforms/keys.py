"""Storing, trying and removing a project's Prolific token."""

import re
from datetime import datetime

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.audit import record
from accounts.models import Project, User
from annotation.models.pay import PlatformKey
from annotation.studies.platforms.prolific import Client, ProlificError, client_for
from common.encryption import encrypt
from common.refusal import Refusal

# Someone is waiting for the page.
IMPATIENT = {"timeout": 8, "tries": 2}


def _read(token: str) -> str:
    token = token.strip().removeprefix("Token ")
    if not re.fullmatch(r"[!-~]{8,1000}", token):
        raise Refusal(_("That is not a token. Paste it alone, as one long word with no spaces."))
    return token


@transaction.atomic
def store_token(project: Project, token: str, *, actor: User) -> None:
    PlatformKey.objects.update_or_create(project=project, defaults={"sealed": encrypt(_read(token))})
    record("prolific_token.stored", project=project, actor=actor)


def try_and_store_token(project: Project, token: str, *, actor: User) -> str:
    """One that Prolific refuses never replaces the stored one. Gives why it could not be tried, if so."""
    untried = ""
    try:
        Client(_read(token), timeout=IMPATIENT["timeout"], tries=IMPATIENT["tries"]).check_token()
    except ProlificError as error:
        if error.status == 401:
            raise Refusal(_("Prolific does not accept this token, so it was not saved.")) from None
        untried = str(error)
    store_token(project, token, actor=actor)
    return untried


def try_token(project: Project) -> None:
    client_for(project, **IMPATIENT).check_token()


@transaction.atomic
def remove_token(project: Project, *, actor: User) -> None:
    if PlatformKey.objects.filter(project=project).delete()[0]:
        record("prolific_token.removed", project=project, actor=actor)


def saved_at(project: Project) -> datetime | None:
    return PlatformKey.objects.filter(project=project).values_list("saved_at", flat=True).first()
