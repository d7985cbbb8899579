"""One item as a worker gets it: the conversation cut to what they may see, and the questions on it."""

import random
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

from annotation.labelling.answers.free_text import takes_text, texts_in
from annotation.labelling.assignments.reply_positions import as_number, as_position, with_replies
from annotation.labelling.assignments.statements import turns_before
from annotation.models.assignments import Assignment, AssignmentState
from annotation.models.batches import Batch, Item
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Problem, Question, Scheme, check_answers
from annotation.schemes.engine.answers import is_on, questions_at
from annotation.schemes.engine.questions import TIE
from annotation.schemes.engine.values import Place
from datasets.content_warnings import warning_of
from datasets.formats.alternatives import count_unprobed, probe_of, reply_numbers
from datasets.formats.records import (
    PERSONA_KEYS,
    AlternativeRecord,
    AnswerRecord,
    ConversationRecord,
    MaskRecord,
    TurnRecord,
)
from datasets.hooks import apply_pending_masks
from datasets.masking.tokens import USER_CONTENT

# Past a window's end, for questions about what happened next: the next prompt and its reply.
LOOK_AHEAD = 2
_NO_END = 2**31 - 1


class AnswersRefused(Exception):
    def __init__(self, problems: list[Problem]) -> None:
        super().__init__(f"{len(problems)} answers are missing or do not fit")
        self.problems = problems


@dataclass
class AnnotationTask:
    """The page, REST and a model's prompt all draw on this alone."""

    batch: Batch
    item: Item
    # Unsaved in a preview.
    assignment: Assignment
    sample_turns: list[TurnRecord] | None = None
    # Whether each choice among replies is settled before later turns, which would give the chat's own away.
    is_blind: bool = True
    # Set when the turns are read.
    _awaits_masks = False

    @classmethod
    def of(cls, assignment: Assignment) -> Self:
        return cls(assignment.enrolment.batch, assignment.item, assignment)

    @classmethod
    def for_script(cls, assignment: Assignment) -> Self:
        """A script is told which reply the chat had, so only people behind one can choose blind."""
        enrolment = assignment.enrolment
        return cls(enrolment.batch, assignment.item, assignment, is_blind=enrolment.annotator.relays_people)

    def with_pending_masks(self) -> Self:
        """The task to hand out. Costs no query unless Mask everywhere has yet to reach its conversation."""
        if not (self._all_turns and self._awaits_masks):
            return self
        apply_pending_masks(self.item.conversation_id)
        # Masking moves the spans of a draft, and changes personas and metadata too.
        self.item.conversation.refresh_from_db()
        if not self.assignment._state.adding:
            self.assignment.refresh_from_db()
        return replace(self)

    @cached_property
    def scheme(self) -> Scheme:
        return scheme_of(self.batch.scheme)

    @cached_property
    def turns(self) -> list[TurnRecord]:
        """Those shown so far. They end at the first open choice among replies or, with reveal, question."""
        for index in range(max(self.item.start, self.assignment.locked_turns), self._end):
            if self._stops_at(index):
                return self._all_turns[: index + 1]
        return self._all_turns

    @cached_property
    def has_hidden_turns(self) -> bool:
        """Whether another step follows. After the last choice among replies, only if it has questions."""
        last = len(self.turns) - 1
        if last in self._stops and last >= self.assignment.locked_turns and self._stops_at(last):
            return last != self._stops[-1] or self._asks_after_choices
        return len(self.turns) < len(self._all_turns)

    @cached_property
    def choice_turns(self) -> list[int]:
        """The item's turns that ask for a choice among replies which can be made blind."""
        keys = {q.key for q in self.scheme.questions if q.picks_a_reply} & self.scheme.comparisons
        return [
            index
            for index in (range(self.item.start, self._end) if keys else ())
            if self._all_turns[index]["alternatives"] and any(q.key in keys for q in self._asked_at(index))
        ]

    @cached_property
    def _stops(self) -> list[int]:
        return self.choice_turns if self.is_blind and self.sample_turns is None else []

    def _stops_at(self, index: int) -> bool:
        if index in self._stops:
            # Work that was submitted in one piece opens at its last step.
            is_last_step = index == self._stops[-1] and not self._asks_after_choices
            return is_last_step or self.assignment.state != AssignmentState.SUBMITTED
        return self.batch.reveal and any(
            question.key not in self.scheme.forward_looking for question in self._asked_at(index)
        )

    @cached_property
    def _asks_after_choices(self) -> bool:
        closing = (q for q in self._asked_at(None) if q.key not in self._elsewhere)
        return any(closing) or any(
            index > self.choice_turns[-1] or self.waits(index, question.key)
            for index in range(self.item.start, self._end)
            for question in self._asked_at(index)
        )

    def without_aftermath(self, turns: list[TurnRecord]) -> list[TurnRecord]:
        """For an item that is sent in one piece. It ends at its last choice, if nothing is asked after."""
        if not self.choice_turns or self._asks_after_choices:
            return turns
        return turns[: self.choice_turns[-1] + 1]

    @property
    def asked_turns(self) -> range:
        """The other turns that are shown are context."""
        return range(self.item.start, min(self._end, len(self.turns)))

    @cached_property
    def personas(self) -> list[dict[str, Any]]:
        stored = self.item.conversation.personas
        return [{key: value for key, value in each.items() if key in PERSONA_KEYS} for each in stored]

    @cached_property
    def conversation(self) -> ConversationRecord:
        return {
            "id": self.item.alias.hex,
            "meta": self._listed(self.item.conversation.meta),
            "personas": self.personas,
            "turns": self.turns,
            "annotations": [],
        }

    @property
    def own_warning(self) -> str:
        return warning_of(self.item.conversation.meta)

    @property
    def content_warning(self) -> str:
        return " ".join(filter(None, [self.own_warning, self.batch.content_warning]))

    @cached_property
    def questions(self) -> dict[int | None, list[Question]]:
        """What is asked now, by turn, with None for the whole conversation."""
        places = [Place(self.turns, index, self.personas) for index in [*self.asked_turns, None]]
        asked = {
            place.index: [q for q in self._asked(place) if not self._is_put_off(place.index, q.key)]
            for place in places
        }
        return {index: questions for index, questions in asked.items() if questions}

    @cached_property
    def reply_orders(self) -> dict[int, list[int]]:
        """Where the worker picks among replies: their shuffled order, 0 being the turn's own text."""
        orders: dict[int, list[int]] = {}
        if not self._picks_a_reply:
            return orders
        for index, questions in self.questions.items():
            if index is None or not (turn := self.turns[index])["alternatives"]:
                continue
            if any(question.picks_a_reply for question in questions):
                numbers = [0, *reply_numbers(turn["role"], (other["meta"] for other in turn["alternatives"]))]
                orders[index] = random.Random(f"{self.assignment.pk} {index}").sample(numbers, len(numbers))
        return orders

    @property
    def conditions(self) -> dict[str, Any]:
        """What an annotation records of how the item was shown."""
        conditions: dict[str, Any] = {}
        if self.item.start or self.item.end is not None:
            conditions["window"] = [self.item.start, self._end]
        if self.reply_orders:
            conditions["order"] = {str(index): order for index, order in self.reply_orders.items()}
        if self._stops and not self._was_read_as_context():
            conditions["blind"] = True
        if self.batch.reveal:
            conditions["reveal"] = True
        if run := self.batch.suggesting_run_id or self.assignment.suggested_by:
            conditions["suggestions"] = run
        return conditions

    def _was_read_as_context(self) -> bool:
        """Whether the worker has had a later window, which shows these turns with the chat's replies."""
        if self.item.end is None or self.assignment._state.adding:
            return False
        return Assignment.objects.filter(
            enrolment=self.assignment.enrolment_id,
            item__conversation=self.item.conversation_id,
            item__start__gt=self.item.start,
            claimed_at__lte=self.assignment.claimed_at,
        ).exists()

    def is_locked(self, answer: Any) -> bool:
        return (
            isinstance(answer, dict)
            and isinstance(turn := answer.get("turn"), int | float)
            and turn < self.assignment.locked_turns
            and not self.waits(turn, str(answer.get("question")))
        )

    def waits(self, turn: float | None, key: str) -> bool:
        """Whether a question is left for the last step, and so is never settled."""
        if key in self.scheme.forward_looking:
            return True
        if key in self.scheme.comparisons:
            return False
        return turn in self._stops if self.batch.reveal else bool(self.choice_turns)

    def hides_own_reply(self, index: int) -> bool:
        """Until the choice is settled, or a question is asked that is about the chat's own reply."""
        return (
            index in self.reply_orders
            and index >= self.assignment.locked_turns
            and all(question.key in self.scheme.comparisons for question in self.questions[index])
        )

    def with_positions(self, answers: list[Any]) -> list[Any]:
        """For the page, where a reply's number would tell the chat's own."""
        return with_replies(answers, self.scheme, self.reply_orders, as_position)

    def with_numbers(self, answers: list[Any]) -> list[Any]:
        return with_replies(answers, self.scheme, self.reply_orders, as_number)

    def with_locked(self, answers: list[Any]) -> list[Any]:
        """The answers, with those on settled turns as they were settled."""
        if not self.assignment.locked_turns:
            return answers
        # 0.1.0 may have settled a choice among edited prompts, which is no longer asked.
        compared = {index for index, turn in enumerate(self.turns) if turn["alternatives"]}
        settled = [
            answer
            for answer in self.assignment.locked_answers
            if str(answer.get("question")) not in self.scheme.comparisons or answer["turn"] in compared
        ]
        return [*settled, *(answer for answer in answers if not self.is_locked(answer))]

    def accept(self, answers: Any) -> list[AnswerRecord]:
        """The answers in their stored form. Locked ones may be left out or repeated, but not changed."""
        if is_list := isinstance(answers, list):
            answers = self.with_numbers(answers)
        checked = check_answers(
            self.scheme,
            self.turns,
            self.with_locked(answers) if is_list else answers,
            personas=self.personas,
            options=self.batch.options,
            places={*self.asked_turns, None},
            excused=self._excused,
        )
        checked.problems = [
            p for p in checked.problems if p.kind != "missing" or not self._is_put_off(p.turn, p.question)
        ]
        checked.problems += self._replies_not_offered(checked.answers)
        if is_list and self.assignment.locked_turns:
            checked.problems += self._changes_to_locked(answers)
        if checked.problems:
            raise AnswersRefused(checked.problems)
        return checked.answers

    def _replies_not_offered(self, answers: list[AnswerRecord]) -> list[Problem]:
        offered = with_replies(
            answers,
            self.scheme,
            self.reply_orders,
            lambda value, order: value if value in [*order, TIE] else None,
        )
        return [
            Problem(answer["turn"], answer["question"], "must be one of the replies that are offered")
            for answer, kept in zip(answers, offered, strict=True)
            if answer != kept and not self.is_locked(answer)
        ]

    def _is_put_off(self, turn: int | None, key: str) -> bool:
        return key in self._excused or (self.has_hidden_turns and self.waits(turn, key))

    def _changes_to_locked(self, answers: list[Any]) -> list[Problem]:
        repeated = [answer for answer in answers if self.is_locked(answer)]
        checked = check_answers(self.scheme, self.turns, repeated, personas=self.personas, partial=True)
        locked: list[AnswerRecord] = self.assignment.locked_answers
        settled = {(answer["turn"], answer["question"]): answer["value"] for answer in locked}
        # After a submit or a close, settled free text is masked, and a repeat of it no longer matches.
        is_masked = self.assignment.finished_at or USER_CONTENT in texts_in(self.scheme, locked)
        return checked.problems + [
            Problem(answer["turn"], answer["question"], "was settled when the next turn was shown")
            for answer in checked.answers
            if settled.get((answer["turn"], answer["question"])) != answer["value"]
            and not (is_masked and takes_text(self.scheme.leaves.get(answer["question"])))
        ]

    @cached_property
    def _excused(self) -> set[str]:
        """Questions that wait for a later step, or that belong to another item."""
        if not self.has_hidden_turns:
            return self._elsewhere
        return {q.key for q in self.scheme.questions if not q.is_about_turns} | self.scheme.forward_looking

    @cached_property
    def _elsewhere(self) -> set[str]:
        elsewhere = {"conversation": self.item.end is not None, "person": not self.assignment.asks_person}
        return {question.key for question in self.scheme.questions if elsewhere.get(question.about)}

    def _asked_at(self, index: int | None) -> list[Question]:
        return self._asked(Place(self._all_turns, index, self.personas))

    def _asked(self, place: Place) -> list[Question]:
        return [
            question for question in questions_at(self.scheme, place) if is_on(question, self.batch.options)
        ]

    @property
    def _end(self) -> int:
        return len(self._all_turns) if self.item.end is None else self.item.end

    @cached_property
    def _all_turns(self) -> list[TurnRecord]:
        if self.sample_turns is not None:
            return [
                turn | {"alternatives": self._offered(turn["role"], turn["alternatives"])}
                for turn in self.sample_turns
            ]
        end = _NO_END
        if self.item.end is not None:
            forward = (q for q in self.scheme.questions if q.key in self.scheme.forward_looking)
            looks_ahead = any(is_on(question, self.batch.options) for question in forward)
            end = self.item.end + LOOK_AHEAD * looks_ahead
        rows, self._awaits_masks = turns_before(self.item.conversation_id, end)
        return [
            {
                "role": role,
                "text": text,
                "speaker": speaker,
                "alternatives": self._offered(role, alternatives),
                "meta": self._listed(meta),
                "masks": _bare(masks),
            }
            for role, text, speaker, alternatives, meta, masks in rows
        ]

    def _offered(self, role: str, alternatives: list[Any]) -> list[AlternativeRecord]:
        """Only replies, and only if the scheme asks about them. An empty place keeps later ones' numbers."""
        if not alternatives or not self._asks_about_replies:
            return []
        metas = [other["meta"] for other in alternatives]
        # A probe must not change the candidates of a choice among replies, or their order.
        numbers = reply_numbers(role, metas[: count_unprobed(metas)] if self._picks_a_reply else metas)
        return [
            {
                "text": other["text"],
                "meta": self._listed(other["meta"]) | _probe_meta(other["meta"]),
                "masks": _bare(other.get("masks", [])),
            }
            if number in numbers
            else {"text": "", "meta": {"left_out": True}, "masks": []}
            for number, other in enumerate(alternatives[: max(numbers, default=0)], 1)
        ]

    @cached_property
    def _picks_a_reply(self) -> bool:
        return any(q.picks_a_reply and is_on(q, self.batch.options) for q in self.scheme.questions)

    @cached_property
    def _asks_about_replies(self) -> bool:
        asked = (question for question in self.scheme.questions if is_on(question, self.batch.options))
        parts = (part for question in asked for part in [question, *question.questions])
        return self.scheme.compares_replies or any("alternatives" in part.all_needs for part in parts)

    def _listed(self, meta: dict[str, Any]) -> dict[str, Any]:
        # A model's name or a study's condition would bias the worker.
        return {key: meta[key] for key in self.batch.visible_meta if key in meta}


def _probe_meta(meta: dict[str, Any]) -> dict[str, Any]:
    return {"probe": probe} if (probe := probe_of(meta)) else {}


def _bare(masks: list[MaskRecord]) -> list[MaskRecord]:
    shown = ("start", "end", "token", "kind", "entity")
    return [cast(MaskRecord, {key: value for key, value in mask.items() if key in shown}) for mask in masks]
