"""Adding, testing, changing and removing a project's endpoints."""

from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import ProtectedError, QuerySet, RestrictedError
from django.utils.translation import gettext as _

from accounts import audit, outbound, vault
from accounts.access import LEADS, visible
from accounts.models import Project, User
from accounts.refusal import Refusal
from annotation.endpoints.client import Reply, complete, completions_url
from annotation.endpoints.models import Endpoint


def endpoints_for(user: User) -> QuerySet[Endpoint]:
    return visible(Endpoint.objects.select_related("project"), user, LEADS)


@transaction.atomic
def add_endpoint(project: Project, *, actor: User | None, key: str = "", **fields: Any) -> Endpoint:
    endpoint = Endpoint(project=project, **fields)
    endpoint.base_url = checked_address(endpoint.base_url)
    endpoint.sealed_key = _sealed(key)
    _save(endpoint)
    audit.record("endpoint.added", project=project, actor=actor, target=endpoint, address=endpoint.base_url)
    return endpoint


@transaction.atomic
def change_endpoint(
    endpoint: Endpoint, *, actor: User | None, key: str | None = None, **fields: Any
) -> Endpoint:
    """A `key` of None keeps the stored one, and an empty one removes it."""
    endpoint = Endpoint.objects.select_for_update(no_key=True).get(pk=endpoint.pk)
    changes = {name: value for name, value in fields.items() if getattr(endpoint, name) != value}
    if "base_url" in changes:
        changes["base_url"] = checked_address(changes["base_url"])
        has_moved = completions_url(changes["base_url"]) != completions_url(endpoint.base_url)
        if has_moved and endpoint.has_key and key is None:
            raise Refusal(_("The stored key is never sent to a new address. Enter it again, or remove it."))
    if key is not None:
        changes["sealed_key"] = _sealed(key)
    for name, value in changes.items():
        setattr(endpoint, name, value)
    if changes:
        _save(endpoint)
        details = {"address": endpoint.base_url, "changed": sorted(changes)}
        audit.record("endpoint.changed", project=endpoint.project, actor=actor, target=endpoint, **details)
    return endpoint


@transaction.atomic
def remove_endpoint(endpoint: Endpoint, *, actor: User | None) -> None:
    audit.record("endpoint.removed", project=endpoint.project, actor=actor, target=endpoint)
    try:
        endpoint.delete()
    except (ProtectedError, RestrictedError):
        raise Refusal(_("A study or a job uses this model, so it stays. You can remove its key.")) from None


def try_endpoint(endpoint: Endpoint) -> Reply:
    greeting = [{"role": "user", "content": "Say hello in three words."}]
    return complete(endpoint, greeting, temperature=1, max_tokens=64, timeout=20)


def checked_address(text: str) -> str:
    if "?" in text or "#" in text:
        raise Refusal(_("The address must not hold a ? or a #. A key goes in its own field."))
    return outbound.checked_url(text)


def _sealed(key: str) -> str:
    key = key.strip()
    if not all("!" <= character <= "~" for character in key):
        raise Refusal(_("The key holds a space or an unusual character. Copy it again."))
    return vault.seal(key) if key else ""


def _save(endpoint: Endpoint) -> None:
    try:
        with transaction.atomic():
            endpoint.save()
    except IntegrityError:
        raise Refusal(_("The project already has a model of that name.")) from None
