"""The end of a chat: its text goes to masking or is deleted, and the participant gets their code."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.models.chats import ChatState, Ending, Exchange, LiveChat
from annotation.models.collections import is_left_after_close
from annotation.models.studies import Participation
from annotation.studies.collections.chat import messages
from annotation.studies.collections.contributions import store_collected
from annotation.studies.flow import transitions
from annotation.studies.flow.progress import count_piece, finish_work
from common.refusal import Refusal

RATINGS = range(1, 8)
ABANDONED_AFTER = timedelta(hours=24)
TRIAL_LASTS = timedelta(hours=1)


@transaction.atomic
def finish_chat(participation: Participation, *, rating: int | None = None) -> None:
    if rating is not None and rating not in RATINGS:
        raise Refusal(_("Choose a rating from 1 to 7, or none."))
    transitions.lock(participation)
    chat = _locked_chat(participation)
    if chat and chat.state == ChatState.OPEN:
        last = chat.exchanges.order_by("number").last()
        if not chat.ending and last and last.is_under_way:
            raise Refusal(_("Your partner is still writing. You can finish once the reply has come."))
        chat.ending = messages.way_out(chat, last)
        if not chat.ending:
            raise Refusal(_("It is too soon to finish. Send a few more messages."))
        chat.rating = rating if chat.script["rating_question"] else None
        messages.note_activity(chat)
        _close(chat, participation)
    finish_work(participation)


@transaction.atomic
def leave_chat(participation: Participation) -> None:
    """For one who never pressed Finish. A chat that they could have finished is kept, and counts for pay."""
    transitions.lock(participation)
    chat = _locked_chat(participation)
    if chat and chat.state == ChatState.OPEN:
        could_finish = messages.way_out(chat, chat.exchanges.order_by("number").last())
        chat.ending = chat.ending or (Ending.LEFT if could_finish == Ending.PARTICIPANT else could_finish)
        _close(chat, participation)


@transaction.atomic
def drop_chat(participation: Participation) -> None:
    if chat := _locked_chat(participation):
        chat.state, chat.rating = ChatState.DROPPED, None
        chat.save()
        chat.exchanges.all().delete()


def close_abandoned_chats() -> None:
    now = timezone.now()
    chats = LiveChat.objects.filter(state=ChatState.OPEN)
    chats.filter(participation=None, active_at__lt=now - TRIAL_LASTS).delete()
    abandoned = chats.filter(Q(active_at__lt=now - ABANDONED_AFTER) | is_left_after_close("active_at"))
    for participation in Participation.objects.filter(live_chat__in=abandoned)[:100]:
        leave_chat(participation)


def _locked_chat(participation: Participation) -> LiveChat | None:
    return LiveChat.objects.select_for_update(no_key=True).filter(participation=participation).first()


def _close(chat: LiveChat, participation: Participation) -> None:
    exchanges = list(chat.exchanges.order_by("number"))
    is_kept = bool(chat.ending) and any(each.is_done for each in exchanges)
    chat.state = ChatState.STORED if is_kept else ChatState.DROPPED
    chat.save()
    if is_kept:
        store_collected(chat.condition.setup.collection, _record(chat, exchanges), [participation])
    if chat.ending:
        turns = sum(1 + each.is_done for each in exchanges)
        # A chat with no reply earns their time, and not the completion code.
        count_piece(participation, turns=turns if is_kept else 0, seconds=chat.seconds, pieces=int(is_kept))
    chat.exchanges.all().delete()


def _record(chat: LiveChat, exchanges: list[Exchange]) -> dict[str, Any]:
    script, persona = chat.script, chat.script["persona"]
    partner = {"role": "assistant", "speaker": persona["name"] if persona else None}
    turns = [partner | {"text": script["greeting"], "meta": {"greeting": True}}] if script["greeting"] else []
    for each in exchanges:
        turns.append({"role": "user", "text": each.message})
        if each.is_done:
            turns.append(partner | {"text": each.reply, "meta": each.meta})
    # The prompt is not a turn, since those who label the chat would then see its condition.
    meta = {
        "condition": script["condition"],
        "persona": persona and persona["name"],
        "scenario": script["scenario"] and script["scenario"]["name"],
        "model": exchanges[0].meta["model"],
        "system_prompt": script["system"],
        "ending": str(chat.ending),
        "rating": chat.rating,
    }
    personas = []
    if persona:
        lines = [line for line in persona["text"].splitlines() if line.strip()]
        personas.append({"speaker": persona["name"], "kind": "character", "explicit": True, "lines": lines})
    return {
        "id": f"live-{chat.pk}",
        "meta": {name: value for name, value in meta.items() if value not in (None, "")},
        "personas": personas,
        "turns": turns,
    }
