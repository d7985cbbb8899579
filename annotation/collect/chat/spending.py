"""A call is charged the most that it can cost before it is made, and put right after.

So chats that run at once cannot pass the limit together, and a call whose worker died stays paid for.
"""

from decimal import Decimal

from django.db.models import F, Sum

from annotation.collect.chat.models import ChatCondition, ChatSetup


def lock(pk: int) -> ChatSetup:
    return ChatSetup.objects.select_for_update(no_key=True).get(pk=pk)


def spent_by(setup: ChatSetup) -> Decimal:
    return setup.conditions.aggregate(all=Sum("spent"))["all"] or Decimal(0)


def is_used_up(setup: ChatSetup) -> bool:
    return setup.is_used_up or spent_by(setup) > setup.spending_limit


def reserve(setup: ChatSetup, condition: ChatCondition, amount: Decimal) -> bool:
    """Call with the set-up locked."""
    if spent_by(setup) + amount > setup.spending_limit:
        ChatSetup.objects.filter(pk=setup.pk).update(is_used_up=True)
        return False
    ChatCondition.objects.filter(pk=condition.pk).update(spent=F("spent") + amount)
    return True


def settle(condition: ChatCondition, *, reserved: Decimal, cost: Decimal, tokens: int, failure: str) -> None:
    ChatCondition.objects.filter(pk=condition.pk).update(
        spent=F("spent") + (cost - reserved), tokens=F("tokens") + tokens, last_failure=failure
    )
