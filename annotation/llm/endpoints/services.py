"""Adding, changing and removing a project's endpoints, and finding what uses one."""

from typing import Any, NamedTuple

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts import audit
from accounts.access import LEADS, visible
from accounts.models import Project, User
from annotation.llm.endpoints.transport import completions_url
from annotation.models.chats import ChatCondition
from annotation.models.llm import Endpoint, ModelRun
from common import encryption, outbound
from common.bounds import check_fields
from common.refusal import Refusal


class Use(NamedTuple):
    name: str
    url: str


def uses_of(endpoint: Endpoint) -> list[Use]:
    """Closed studies and finished runs too, since they can be reopened or resumed."""
    uses = []
    conditions = ChatCondition.objects.filter(endpoint=endpoint).order_by("setup", "pk")
    for condition in conditions.select_related("setup__collection__study__batch"):
        collection = condition.setup.collection
        names = {"condition": condition, "study": collection.study.batch}
        name = _("The condition “%(condition)s” of the study “%(study)s”") % names
        uses.append(Use(name, collection.settings_address))
    for run in ModelRun.objects.filter(endpoint=endpoint).select_related("batch").order_by("pk"):
        name = _("Run %(number)d of the batch “%(batch)s”") % {"number": run.pk, "batch": run.batch}
        uses.append(Use(name, run.get_absolute_url()))
    for probe in endpoint.probes.select_related("dataset").order_by("pk"):
        name = _("Probe %(number)d of the dataset “%(name)s”") % {"number": probe.pk, "name": probe.dataset}
        uses.append(Use(name, probe.get_absolute_url()))
    return uses


_PRICES = ("input_price", "output_price")


def endpoints_for(user: User) -> QuerySet[Endpoint]:
    return visible(Endpoint.objects.select_related("project"), user, LEADS)


@transaction.atomic
def add_endpoint(project: Project, *, actor: User | None, key: str = "", **fields: Any) -> Endpoint:
    endpoint = Endpoint(project=project, **fields | checked_prices(fields))
    endpoint.base_url = checked_address(endpoint.base_url)
    endpoint.sealed_key = _encrypted(key)
    _save(endpoint, fields)
    audit.record("endpoint.added", project=project, actor=actor, target=endpoint, address=endpoint.base_url)
    return endpoint


@transaction.atomic
def change_endpoint(
    endpoint: Endpoint, *, actor: User | None, key: str | None = None, **fields: Any
) -> Endpoint:
    """A `key` of None keeps the stored one, and an empty one removes it."""
    endpoint = Endpoint.objects.select_for_update(no_key=True).get(pk=endpoint.pk)
    is_repriced = bool(fields.keys() & {*_PRICES, "is_free"})
    if is_repriced:
        fields |= checked_prices(fields, endpoint)
    changes = {name: value for name, value in fields.items() if getattr(endpoint, name) != value}
    if "base_url" in changes:
        changes["base_url"] = checked_address(changes["base_url"])
        has_moved = completions_url(changes["base_url"]) != completions_url(endpoint.base_url)
        if has_moved and endpoint.has_key and key is None:
            raise Refusal(_("The stored key is never sent to a new address. Enter it again, or remove it."))
        # A key at another address may well be billed.
        if has_moved and key and endpoint.is_free and not is_repriced:
            raise Refusal(_("Give both prices at the new address, or mark the model as free there too."))
    if key is not None:
        changes["sealed_key"] = _encrypted(key)
    if changes.keys() & {"base_url", "model"}:
        endpoint.learnt = {}
    for name, value in changes.items():
        setattr(endpoint, name, value)
    if changes:
        _save(endpoint, changes)
        details = {"address": endpoint.base_url, "changed": sorted(changes)}
        audit.record("endpoint.changed", project=endpoint.project, actor=actor, target=endpoint, **details)
    return endpoint


@transaction.atomic
def remove_endpoint(endpoint: Endpoint, *, actor: User | None, confirm: bool = False) -> None:
    if (uses := uses_of(endpoint)) and not confirm:
        words = _("This model is in use. %(uses)s. Confirm to remove it all the same.")
        raise Refusal(words % {"uses": ". ".join(use.name for use in uses)})
    audit.record("endpoint.removed", project=endpoint.project, actor=actor, target=endpoint)
    endpoint.delete()


def checked_prices(fields: dict[str, Any], stored: Endpoint | None = None) -> dict[str, Any]:
    """Both prices or else free: at a price of 0 that nobody meant, a spending limit would do nothing."""
    if fields.get("is_free", all(fields.get(name) == 0 for name in _PRICES)):
        if any(fields.get(name) for name in _PRICES):
            raise Refusal(_("A free model has no prices. Clear them, or do not mark it as free."))
        return dict.fromkeys(_PRICES, 0) | {"is_free": True}
    kept = stored if stored and stored.is_priced and not stored.is_free else None
    prices = {name: fields.get(name, getattr(kept, name, None)) for name in _PRICES}
    if None not in prices.values() and any(prices.values()):
        return prices | {"is_free": False}
    if stored and stored.is_free and "is_free" not in fields and not any(prices.values()):
        return {}
    raise Refusal(_("Give both prices, or mark the model as free. Spending limits rest on them."))


def checked_address(text: str) -> str:
    if "?" in text or "#" in text:
        raise Refusal(_("The address must not hold a ? or a #. A key goes in its own field."))
    return outbound.checked_url(text)


def _encrypted(key: str) -> str:
    key = key.strip()
    if not all("!" <= character <= "~" for character in key):
        raise Refusal(_("The key holds a space or an unusual character. Copy it again."))
    return encryption.encrypt(key) if key else ""


def _save(endpoint: Endpoint, changes: dict[str, Any]) -> None:
    check_fields(endpoint, changes)
    if endpoint.context_size and endpoint.thinking_tokens >= endpoint.context_size:
        raise Refusal(_("The room for thinking must be smaller than the context size, which includes it."))
    try:
        with transaction.atomic():
            endpoint.save()
    except IntegrityError:
        raise Refusal(_("The project already has a model of that name.")) from None
