"""A chat's arrival, its masking by a job, and its removal."""

import hmac
from collections.abc import Collection
from functools import partial
from typing import Annotated, Any, Literal
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from annotation.labelling.answers.masks import LONGEST_KNOWN
from annotation.models.collections import ChatState, DonatedChat, DonationSettings
from annotation.models.studies import Participation, Step
from annotation.privacy.erasure.vacuum import vacuum_on_commit
from annotation.studies.flow import transitions
from common.bulk import as_json
from common.refusal import Refusal
from datasets.formats.storable_text import storable
from datasets.importing.mask import take_out_secrets
from datasets.importing.name_model import prepare_model
from datasets.masking import mask_conversation
from datasets.policy import policy_of
from jobs.kinds import JobKind
from jobs.models import JobState
from jobs.queue import start_job
from jobs.runner import Run

MOST_TURNS = 400
MOST_CHARACTERS = 400_000


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid")

    role: Literal["user", "assistant"]
    text: str


class UploadedChat(BaseModel):
    """There is no place here for a title, a time or an id."""

    model_config = ConfigDict(extra="forbid")

    source: Literal["chatgpt", "claude", "gemini", "open_webui", "paste"]
    turns: Annotated[list[Message], Field(min_length=1)]


def lock_at_work(participation: Participation) -> None:
    """So that nothing is written after a withdrawal has deleted what waited."""
    transitions.lock(participation)
    if participation.step != Step.WORK or participation.ended_at:
        raise Refusal(_("Your part in this study is over. Reload the page."))


def _read(data: Any) -> tuple[str, list[dict[str, Any]]]:
    try:
        chat = UploadedChat.model_validate(data)
    except ValidationError:
        raise Refusal(_("The chat could not be read. Reload the page and choose it again.")) from None
    turns = [{"role": turn.role, "text": storable(turn.text)} for turn in chat.turns if turn.text.strip()]
    if {turn["role"] for turn in turns} != {"user", "assistant"}:
        raise Refusal(_("A chat needs at least one message of yours and one reply."))
    if len(turns) > MOST_TURNS or sum(len(turn["text"]) for turn in turns) > MOST_CHARACTERS:
        message = _("A chat can have up to %(turns)d messages and %(size)s characters. Paste a part of it.")
        raise Refusal(message % {"turns": MOST_TURNS, "size": f"{MOST_CHARACTERS:,}"})
    return chat.source, turns


@transaction.atomic
def upload_chat(participation: Participation, data: Any) -> DonatedChat:
    """It goes no further until `confirm_sent`. The same chat again changes nothing."""
    source, turns = _read(data)
    lock_at_work(participation)
    salt = participation.study.batch.dataset.salt
    digest = hmac.digest(salt.encode(), as_json(turns).encode(), "sha256").hex()
    chats = participation.donated_chats
    if earlier := chats.filter(digest=digest).first():
        return earlier
    most = DonationSettings.objects.get(pk=participation.study_id).most
    if chats.count() >= most:
        raise Refusal(_("This study takes no more chats from you than %(most)d.") % {"most": most})
    return chats.create(
        state=ChatState.SENDING, source=source, digest=digest, turns=turns, turn_count=len(turns)
    )


@transaction.atomic
def confirm_sent(participation: Participation, ids: Collection[UUID]) -> list[DonatedChat]:
    """Takes these chats and deletes any other that was being sent. With no ids, it takes back a failed send.

    A browser cannot tell a chat that never arrived from one whose answer was lost, so a send has two steps.
    """
    lock_at_work(participation)
    if participation.donated_chats.filter(state=ChatState.SENDING).exclude(pk__in=ids).delete()[0]:
        vacuum_on_commit()
    chats = list(participation.donated_chats.filter(pk__in=ids))
    for chat in chats:
        if chat.state == ChatState.SENDING:
            _queue_masking(chat)
    return chats


def chats_of(participation: Participation) -> QuerySet[DonatedChat]:
    return participation.donated_chats.exclude(state=ChatState.SENDING).order_by("created_at")


def _queue_masking(chat: DonatedChat) -> None:
    project = chat.participation.study.batch.project
    chat.job = start_job(MASK_DONATION.name, project=project, actor=None, chat=str(chat.pk))
    chat.state = ChatState.MASKING
    chat.save(update_fields=["job", "state"])


def has_failed(chat: DonatedChat) -> bool:
    stopped = (JobState.FAILED, JobState.CANCELLED)
    return chat.state == ChatState.MASKING and (chat.job is None or chat.job.state in stopped)


@transaction.atomic
def mask_again(participation: Participation, chat: DonatedChat) -> None:
    lock_at_work(participation)
    if (fresh := participation.donated_chats.filter(pk=chat.pk).first()) and has_failed(fresh):
        _queue_masking(fresh)


def _mask(run: Run) -> None:
    waiting = DonatedChat.objects.filter(pk=run.params["chat"], state=ChatState.MASKING)
    if (chat := waiting.first()) is None:
        return
    dataset = chat.participation.study.batch.dataset
    record: Any = {"id": "chat", "meta": {}, "personas": [], "annotations": []}
    record["turns"] = [turn | {"speaker": None, "alternatives": [], "meta": {}} for turn in chat.turns]
    prepare_model(run, dataset.masking)
    report = partial(run.report, 0.3, _("Looking for personal details"))
    masked = mask_conversation(
        record, mode=dataset.masking, policy=policy_of(dataset), keep_hidden=True, check=report
    )
    hidden = {was for each in take_out_secrets(masked).hidden.values() for was in each}
    words = sorted(was for was in hidden if len(was) <= LONGEST_KNOWN)
    with run.last_step():
        waiting.update(turns=masked["turns"], masked_words=words, state=ChatState.CHECKING)


MASK_DONATION = JobKind("mask_donation", _mask, "bulk")
