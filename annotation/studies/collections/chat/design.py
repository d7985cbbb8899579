"""A role-play's conditions. A chat that has begun keeps the prompt and turns that it began with.

A new role-play starts with three, on the pattern of CRD (Tao et al. 2024).
"""

import tempfile
from pathlib import Path
from typing import Any, TypeVar

from django.core.files import File
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.models.chats import ChatCondition, ChatPersona, ChatScenario, ChatSetup, ChatState
from annotation.models.collections import Collection
from annotation.models.llm import Endpoint
from annotation.studies.collections.chat import budget
from annotation.studies.collections.chat.assignment import PATIENCE
from common.bounds import check_fields
from common.refusal import Refusal
from datasets.formats import character_cards
from datasets.formats.files.source import Source
from datasets.formats.records import UnreadableFile
from datasets.formats.storable_text import storable

MAX_CARD_BYTES = 20 * 2**20
LIMITS = ["least_turns", "most_turns", "token_limit", "spending_limit", "rating_question"]
AnyPart = ChatCondition | ChatPersona | ChatScenario
Part = TypeVar("Part", bound=AnyPart)
FIELDS: dict[type[AnyPart], list[str]] = {
    ChatCondition: [
        "name",
        "endpoint",
        "prompt",
        "persona",
        "temperature",
        "max_tokens",
        "seed",
        "is_active",
    ],
    ChatPersona: ["name", "text", "greeting"],
    ChatScenario: ["name", "text"],
}


def _record(action: str, setup: ChatSetup, actor: User, **details: Any) -> None:
    batch = setup.collection.study.batch
    audit.record(action, project=batch.project, actor=actor, target=batch, batch=batch.pk, **details)


def _set(row: ChatSetup | AnyPart, changes: dict[str, Any]) -> None:
    for name, value in changes.items():
        setattr(row, name, value)
    check_fields(row, changes if row.pk or isinstance(row, ChatSetup) else FIELDS[type(row)])


@transaction.atomic
def change_limits(setup: ChatSetup, *, actor: User, **changes: Any) -> ChatSetup:
    setup = budget.lock(setup.pk)
    before = setup.spending_limit
    _set(setup, changes)
    if setup.least_turns > setup.most_turns:
        raise Refusal(_("The fewest messages cannot be more than the most."))
    setup.is_used_up &= setup.spending_limit <= before
    setup.save()
    _record("chat.limits_changed", setup, actor, **{name: str(value) for name, value in changes.items()})
    return setup


@transaction.atomic
def save_part(part: Part, *, actor: User, **changes: Any) -> Part:
    """Adds or changes a condition, a persona or a scenario."""
    setup, is_new = budget.lock(part.setup_id), part.pk is None
    if not is_new:
        part.refresh_from_db()
    _set(part, changes)
    # Reports split by name.
    if type(part).objects.filter(setup=setup, name=part.name).exclude(pk=part.pk).exists():
        raise Refusal(_("The name “%(name)s” is taken. Choose another.") % {"name": part.name})
    if isinstance(part, ChatCondition):
        if part.endpoint and part.endpoint.project_id != setup.collection.study.batch.project_id:
            raise Refusal(_("Choose a model of this project."))
        if part.persona and part.persona.setup_id != setup.pk:
            raise Refusal(_("Choose a persona of this study."))
    part.save()
    _record(f"chat.{kind_of(part)}_{'added' if is_new else 'changed'}", setup, actor, name=part.name)
    return part


@transaction.atomic
def delete_part(part: AnyPart, *, actor: User) -> None:
    setup = budget.lock(part.setup_id)
    part.refresh_from_db()
    if isinstance(part, ChatCondition) and (part.spent or part.chats.filter(tried_by=None).exists()):
        raise Refusal(_("This condition has chats or spending. Stop assigning participants to it instead."))
    if isinstance(part, ChatPersona) and (user := setup.conditions.filter(persona=part).first()):
        raise Refusal(_("The condition “%(name)s” uses this persona. Change that first.") % {"name": user})
    _record(f"chat.{kind_of(part)}_deleted", setup, actor, name=part.name)
    part.delete()


def kind_of(part: AnyPart) -> str:
    return type(part).__name__.removeprefix("Chat").lower()


def import_card(setup: ChatSetup, file: "File[Any]", *, actor: User) -> ChatPersona:
    if file.size > MAX_CARD_BYTES:
        raise Refusal(_("A character card can be 20 MB at most."))
    with tempfile.NamedTemporaryFile() as copy:
        copy.write(file.read())
        copy.flush()
        try:
            card = character_cards.load(Source(Path(copy.name), file.name or ""))
        except UnreadableFile as error:
            raise Refusal(f"{file.name}: {error}") from None
    name = _clean(card["name"])[:100]
    task = character_cards.persona_of(card, name)
    more = task["attributes"]
    titles = ("scene", "example dialogue", "system prompt", "closing instructions")
    lines = [
        *task["lines"],
        *(entry.get("text", "") for entry in more.get("lore", ())),
        *(f"{title.capitalize()}: {more[title]}" for title in titles if title in more),
    ]
    text, greeting = _clean("\n".join(filter(None, lines))) or name, _clean(str(more.get("greeting", "")))
    return save_part(ChatPersona(setup=setup), actor=actor, name=name, text=text, greeting=greeting)


def _clean(text: str) -> str:
    """JSON can hold what a database cannot."""
    return storable(text, "").strip()


def conditions_with_counts(setup: ChatSetup) -> QuerySet[ChatCondition]:
    is_real = Q(chats__participation__isnull=False)
    is_recent = Q(chats__state=ChatState.OPEN, chats__active_at__gt=timezone.now() - PATIENCE)
    counts = {
        "assigned": Count("chats", filter=is_real),
        "under_way": Count("chats", filter=is_real & is_recent),
        "finished": Count("chats", filter=Q(chats__state=ChatState.STORED)),
    }
    return setup.conditions.select_related("endpoint", "persona").annotate(**counts).order_by("pk")


SCENARIO = (
    "You have a few minutes to talk with someone. Bring up whatever is on your mind, "
    "and answer as you would in real life."
)
IN_ROLE = "Talk as a person would, in one to three sentences, with no lists and no stage directions."
PERSONAS = {
    "Boss": (
        "You manage a small team at a furniture wholesaler, and you are talking to one of your staff.\n"
        "A stock report that they owe you is two days late, and you are short of time.\n"
        "You are blunt and hard to impress, but fair, and you give way to a good reason.",
        "Come in and sit down. I have ten minutes. Where are we with the stock report?",
    ),
    "Classmate": (
        "You are a second-year student who has just sat down beside someone before a statistics lecture.\n"
        "You missed last week's class, play in a band, and are looking for a partner for the term project.\n"
        "You are friendly and curious, and you share things about yourself as well as asking.",
        "Hi, is this seat free? Please tell me I didn't miss anything important last week.",
    ),
}


def set_up_chat(collection: Collection) -> None:
    setup = ChatSetup.objects.create(
        collection=collection, rating_question=_("How natural did the conversation feel?")
    )
    endpoints = Endpoint.objects.filter(project=collection.study.batch.project_id)
    endpoint = endpoints.first() if endpoints.count() == 1 else None
    setup.scenarios.create(name="Open conversation", text=SCENARIO)
    setup.conditions.create(name="No role", endpoint=endpoint)
    for name, (text, greeting) in PERSONAS.items():
        persona = setup.personas.create(name=name, text=text, greeting=greeting)
        setup.conditions.create(name=name, endpoint=endpoint, prompt=IN_ROLE, persona=persona)
