"""What a chat sends to its model, and whether a condition can send it."""

from collections.abc import Iterable
from typing import Any

from django.db.models.functions import Length
from django.utils.translation import gettext as _

from annotation.llm.endpoints import client
from annotation.models.chats import ChatCondition, ChatScenario, ChatSetup, Exchange


def script_for(condition: ChatCondition, scenario: ChatScenario | None) -> dict[str, Any]:
    persona = condition.persona
    parts = [
        condition.prompt,
        persona and f"You play {persona.name}. Stay in character.\n{persona.text}",
        scenario and f"The person you are talking to was told this:\n{scenario.text}",
    ]
    return {
        "condition": condition.name,
        "system": "\n\n".join(part for part in parts if part),
        "persona": persona and {"name": persona.name, "text": persona.text},
        "greeting": persona.greeting if persona else "",
        "scenario": scenario and {"name": scenario.name, "text": scenario.text},
        "sampling": {name: getattr(condition, name) for name in ("temperature", "max_tokens", "seed")},
        "rating_question": condition.setup.rating_question,
    }


def messages_of(script: dict[str, Any], exchanges: Iterable[Exchange]) -> list[dict[str, str]]:
    system = script["system"]
    # Not as a turn: many chat templates refuse a conversation that the assistant opens.
    if greeting := script["greeting"]:
        system += f"\n\nYou opened the conversation by saying:\n{greeting}"
    messages = [{"role": "system", "content": system}] if system else []
    for each in exchanges:
        messages.append({"role": "user", "content": each.message})
        if each.is_done:
            messages.append({"role": "assistant", "content": each.reply})
    return messages


def unusable_conditions(setup: ChatSetup) -> list[str]:
    """What to mend in each active condition that could not answer even a first "Hello"."""
    scenario = setup.scenarios.order_by(Length("text")).last()
    active = setup.conditions.filter(is_active=True).select_related("endpoint", "persona").order_by("pk")
    if not active:
        return [_("Add a condition, or turn one on.")]
    return [words % {"name": each.name} for each in active if (words := _fault_of(each, scenario))]


def _fault_of(condition: ChatCondition, scenario: ChatScenario | None) -> str:
    if (endpoint := condition.endpoint) is None:
        return _("Choose a model for the condition “%(name)s”.")
    if not endpoint.is_priced:
        return _("Enter the prices of the model in the condition “%(name)s”, or mark the model as free.")
    messages = messages_of(script_for(condition, scenario), [Exchange(message="Hello")])
    if client.most_usage(endpoint, messages, condition.max_tokens).total_tokens > condition.setup.token_limit:
        return _("Raise the tokens for one chat: a first reply in the condition “%(name)s” could pass them.")
    needed = client.estimate_prompt(messages) + client.reply_limit(endpoint, condition.max_tokens)
    if endpoint.context_size and needed > endpoint.context_size:
        return _("Shorten the prompt or the reply of the condition “%(name)s”, to fit its model's context.")
    return ""
