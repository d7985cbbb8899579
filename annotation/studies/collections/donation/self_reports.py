"""A donor's questionnaire and self-reports. They can be changed until the chats are given."""

from functools import cached_property
from typing import Any

from django.db import transaction
from django.utils import timezone

from annotation.labelling.assignments.drafts import Draft, NewerWorkExists
from annotation.labelling.assignments.task import AnnotationTask, AnswersRefused
from annotation.models.assignments import Assignment
from annotation.models.batches import Batch, Item
from annotation.models.collections import ANSWERABLE, ChatState, DonatedChat, DonationSettings, DonorProfile
from annotation.models.studies import Participation
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Scheme
from annotation.studies.collections.donation.display import masks_in
from annotation.studies.collections.donation.uploads import lock_at_work
from annotation.studies.collections.donation.work import DONATION
from annotation.studies.flow.progress import count_piece
from common.refusal import Refusal
from datasets.models import Conversation

# The link would show the chat with nothing masked.
_NEVER_ASKED = {"chat_shared_link"}
_CODING = {"tactic_code", "tactic_theme"}


class DonorTask(AnnotationTask):
    def __init__(self, batch: Batch, row: DonorProfile | DonatedChat) -> None:
        self.is_about_person = isinstance(row, DonorProfile)
        self.left_out = _NEVER_ASKED | (
            set() if DonationSettings.objects.get(pk=batch.pk).asks_method else _CODING
        )
        turns = row.turns if isinstance(row, DonatedChat) else []
        super().__init__(
            Batch(scheme=batch.scheme, options=batch.options),
            Item(conversation=Conversation(personas=[], meta={})),
            Assignment(
                id=row.pk,
                draft=row.draft or row.answers or [],
                revision=row.revision,
                turn_seconds=row.turn_seconds,
            ),
            [turn | {"masks": masks_in(turn["text"])} for turn in turns],
        )

    @cached_property
    def scheme(self) -> Scheme:
        whole = scheme_of(self.batch.scheme)
        fields = {name: getattr(whole, name) for name in Scheme.model_fields}
        fields["questions"] = [
            q.model_copy(update={"questions": [p for p in q.questions if p.key not in self.left_out]})
            for q in whole.questions
            if (q.about == "person") == self.is_about_person and q.key not in self.left_out
        ]
        return Scheme.model_construct(**fields)


Row = DonorProfile | DonatedChat


class MovedOn(Exception):
    """The questions are no longer open: a repeat, or a tab that is behind."""


def is_open(row: Row) -> bool:
    return isinstance(row, DonorProfile) or row.state in ANSWERABLE


def _take(participation: Participation, row: Row, draft: Draft) -> None:
    """Stores the draft by the rule of `Draft.follows`. Afterwards `row` is as stored, either way."""
    try:
        lock_at_work(participation)
        row.refresh_from_db()
    except (Refusal, DonatedChat.DoesNotExist):
        raise MovedOn from None
    if not is_open(row):
        raise MovedOn
    if row.revision >= draft.revision or (row.writer != draft.writer and row.revision != draft.base):
        raise NewerWorkExists
    row.draft, row.revision, row.writer = draft.answers, draft.revision, draft.writer
    row.turn_seconds = draft.seconds
    row.active_seconds = min(sum(draft.seconds.values()), (timezone.now() - row.created_at).total_seconds())
    row.save(update_fields=["draft", "revision", "writer", "turn_seconds", "active_seconds"])


@transaction.atomic
def save_answers(participation: Participation, row: Row, draft: Draft) -> None:
    """A change to submitted answers replaces them, since the page has said that it is saved."""
    _take(participation, row, draft)
    if row.answers is not None:
        try:
            _set_answers(row, DonorTask(participation.study.batch, row).accept(draft.answers))
        except AnswersRefused:
            _set_answers(row, None)


@transaction.atomic
def submit_answers(participation: Participation, row: Row, draft: Draft) -> None:
    _take(participation, row, draft)
    _set_answers(row, DonorTask(participation.study.batch, row).accept(draft.answers))
    # The work is done now, though the chats are given only at the end.
    done = participation.donated_chats.filter(state__in=(ChatState.READY, ChatState.GIVEN))
    turns = list(done.values_list("turn_count", flat=True))
    count_piece(
        participation, turns=sum(turns), pieces=len(turns), seconds=DONATION.seconds_spent(participation)
    )


def _set_answers(row: Row, answers: list[Any] | None) -> None:
    row.answers = answers
    row.save(update_fields=["answers"])
    if isinstance(row, DonatedChat):
        row.state = ChatState.REPORTING if answers is None else ChatState.READY
        row.save(update_fields=["state"])
