"""The last check. A job masks all that a participant would give, and only what they then saw is given."""

import hashlib
from dataclasses import dataclass
from functools import partial
from typing import Self

import orjson
from django.db import transaction
from django.utils.translation import gettext as _

from annotation.models.collections import ChatState, DonatedChat, DonationSettings, DonorProfile
from annotation.models.studies import Participation, Step
from annotation.studies.collections.contributions import store_collected
from annotation.studies.collections.donation.records import masked_records
from annotation.studies.collections.donation.redaction import (
    MOST_HIDINGS,
    check_words,
    hashes_of_hidden,
    typed_in,
)
from annotation.studies.collections.donation.uploads import chats_of, confirm_sent, lock_at_work
from annotation.studies.flow import transitions
from annotation.studies.flow.progress import finish_work
from common.refusal import Refusal
from datasets.importing.name_model import prepare_model
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, JobState
from jobs.queue import start_job
from jobs.runner import Run


@dataclass
class Preview:
    profile: DonorProfile
    chats: list[DonatedChat]

    @classmethod
    def of(cls, participation: Participation) -> Self:
        profile = DonorProfile.objects.select_related("preview_job").get(participation=participation)
        return cls(profile, list(chats_of(participation)))

    @property
    def ready(self) -> list[DonatedChat]:
        """The others, if it can be given, were given singly under release 0.1.0."""
        return [chat for chat in self.chats if chat.state == ChatState.READY]

    @property
    def digest(self) -> str:
        chats = [[chat.pk.hex, chat.state, chat.version, chat.answers] for chat in self.chats]
        made_from = [self.profile.answers, self.profile.hidden_words, self.profile.hidden_hashes, chats]
        return hashlib.sha256(orjson.dumps(made_from, option=orjson.OPT_SORT_KEYS)).hexdigest()

    @property
    def is_made(self) -> bool:
        return self.profile.preview is not None and self.profile.preview_digest == self.digest

    @property
    def has_failed(self) -> bool:
        job = self.profile.preview_job
        return job is not None and job.state in (JobState.FAILED, JobState.CANCELLED)

    def check_complete(self) -> None:
        if self.profile.answers is None:
            raise Refusal(_("Answer the questions about you first."))
        if any(chat.state not in (ChatState.READY, ChatState.GIVEN) for chat in self.chats):
            raise Refusal(_("A chat is still waiting. Answer its questions or drop it, and then go on."))
        least = DonationSettings.objects.get(pk=self.profile.participation.study_id).least
        if len(self.chats) < least:
            message = _("You have brought %(count)d, and this study needs at least %(least)d.")
            raise Refusal(message % {"count": len(self.chats), "least": least})


@transaction.atomic
def open_preview(participation: Participation, *, retry: bool = False) -> Preview:
    """Starts its job where there is none for the chats and answers as they now stand."""
    lock_at_work(participation)
    preview = Preview.of(participation)
    preview.check_complete()
    profile, job = preview.profile, preview.profile.preview_job
    is_asked = job is not None and (job.state in UNFINISHED or (preview.has_failed and not retry))
    if not preview.is_made and not (is_asked and profile.preview_digest == preview.digest):
        project = participation.study.batch.project
        profile.preview, profile.preview_digest = None, preview.digest
        profile.preview_job = start_job(
            PREVIEW_DONATION.name, project=project, actor=None, participation=participation.pk
        )
        profile.save(update_fields=["preview", "preview_digest", "preview_job"])
    return preview


def _make(run: Run) -> None:
    participation = Participation.objects.filter(pk=run.params["participation"], ended_at=None).first()
    if participation is None:
        return
    preview = Preview.of(participation)
    if preview.profile.preview_digest != preview.digest:
        return
    prepare_model(run, participation.study.batch.dataset.masking)
    check = partial(run.report, 0.3, _("Looking for personal details"))
    is_first = len(preview.ready) == len(preview.chats)
    records = masked_records(preview.profile, preview.ready, is_first=is_first, check=check)
    with run.last_step():
        # Whatever deletes their chats takes this lock, and clears the digest.
        transitions.lock(participation)
        DonorProfile.objects.filter(pk=preview.profile.pk, preview_digest=preview.digest).update(
            preview=records
        )


@transaction.atomic
def hide_everywhere(participation: Participation, words: str) -> None:
    lock_at_work(participation)
    check_words(words)
    profile = DonorProfile.objects.get(participation=participation)
    if len(profile.hidden_words) >= MOST_HIDINGS:
        raise Refusal(_("You have hidden as many phrases as can be. Change an answer, or drop a chat."))
    if words not in profile.hidden_words:
        profile.hidden_words.append(words)
        profile.save(update_fields=["hidden_words"])


@transaction.atomic
def undo_hiding_everywhere(participation: Participation, words: str) -> None:
    lock_at_work(participation)
    profile = DonorProfile.objects.get(participation=participation)
    profile.hidden_words = [each for each in profile.hidden_words if each != words]
    profile.save(update_fields=["hidden_words"])


@transaction.atomic
def give_and_finish(participation: Participation, *, seen: str) -> None:
    """The first time that anyone else can see the chats. `seen` is the digest of the preview shown."""
    confirm_sent(participation, ())
    preview = Preview.of(participation)
    preview.check_complete()
    if not preview.is_made or seen != preview.digest:
        raise Refusal(_("Your chats or answers have changed, so nothing was given. Check them again."))
    for record in preview.profile.preview or ():
        store_collected(participation.study.collection, record, [participation])
    profile, chats = preview.profile, preview.ready
    masked = [words for chat in chats for words in chat.masked_words]
    hashes = hashes_of_hidden(profile, chats, [*profile.hidden_words, *typed_in(chats), *masked])
    participation.donated_chats.update(
        state=ChatState.GIVEN, turns=[], masked_words=[], hidings=[], draft=[], answers=None
    )
    finish_work(participation)
    if participation.step == Step.SURVEY:
        DonorProfile.objects.filter(pk=profile.pk).update(hidden_hashes=hashes)


PREVIEW_DONATION = JobKind("preview_donation", _make, "bulk")
