"""Labelling over REST, with an annotator's token or a member's own."""

from typing import Any
from uuid import UUID

from django.http import Http404
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LABELLERS, visible
from accounts.models import User
from annotation.api.labelling.answers import AnswerSerializer
from annotation.http.access.assignments import find_assignment, scripts_enrolment
from annotation.labelling.assignments import enrolments, leases
from annotation.labelling.assignments.drafts import unless_erased
from annotation.labelling.assignments.reveal import reveal_next
from annotation.labelling.assignments.span_offsets import move_answers
from annotation.labelling.assignments.task import AnnotationTask, AnswersRefused
from annotation.models.assignments import MAX_REASON, Assignment, FlagKind
from annotation.models.batches import Batch, BatchState, Enrolment, Standing
from annotation.models.collections import is_collection
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine.size import check_size
from annotation.workflows import submit
from common.api.problems import MAX_ERRORS, problem_response
from common.api.validation import validated
from common.refusal import Refusal


class HasToken(BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:
        return request.auth is not None


class AskedSerializer(serializers.Serializer):
    turn = serializers.IntegerField(allow_null=True)
    questions = serializers.ListField(child=serializers.CharField())
    order = serializers.ListField(
        child=serializers.IntegerField(), required=False, help_text="Show the replies in this order."
    )


class ClaimSerializer(serializers.Serializer):
    id = serializers.UUIDField(help_text="The assignment.")
    scheme = serializers.CharField(help_text="The scheme's key.")
    scheme_version = serializers.IntegerField()
    questions = serializers.ListField(child=serializers.DictField(), help_text="As in a scheme file.")
    options = serializers.ListField(
        child=serializers.CharField(), help_text="The scheme's options that are on."
    )
    instructions = serializers.CharField(allow_blank=True)
    content_warning = serializers.CharField(allow_blank=True)
    asked = AskedSerializer(many=True, help_text="Where each question is asked now, before its condition.")
    has_hidden_turns = serializers.BooleanField(help_text="If so, send the answers to `reveal/` first.")
    conversation = serializers.DictField(help_text="As in Turnmark JSONL, cut to what a worker may see.")


class SubmissionSerializer(serializers.Serializer):
    answers = AnswerSerializer(many=True)


class OutcomeSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    state = serializers.CharField()
    is_surplus = serializers.BooleanField(help_text="Kept, but beyond the ratings that the batch wanted.")


class SkipSerializer(serializers.Serializer):
    reason = serializers.CharField(max_length=MAX_REASON)


class RaiseFlagSerializer(SkipSerializer):
    kind = serializers.ChoiceField(FlagKind.choices, default=FlagKind.OTHER)


def _enrolment(request: Request, batch_id: int) -> Enrolment:
    if isinstance(request.user, User):
        batch = get_object_or_404(visible(Batch.objects.all(), request.user, LABELLERS), pk=batch_id)
        return enrolments.enrol_member(batch, request.user)
    if (enrolment := scripts_enrolment(request, batch_id)) is None:
        raise Http404
    return enrolment


def _assignment(request: Request, pk: UUID) -> Assignment:
    if (assignment := find_assignment(request, pk)) is None:
        raise Http404
    return unless_erased(assignment)


def _answers(request: Request, assignment: Assignment) -> Any:
    """Their spans point into the text that the script was last sent, which may have been masked since."""
    check_size(request.body, scheme_of(assignment.enrolment.batch.scheme), assignment.turn_count)
    answers = request.data.get("answers") if isinstance(request.data, dict) else None
    return move_answers(answers, assignment.text_moves[assignment.sent_version :])


def item_response(assignment: Assignment) -> Response:
    if assignment.is_withheld:
        raise Refusal(_("This conversation is waiting for a privacy review. Claim another."))
    task = AnnotationTask.for_script(assignment).with_pending_masks()
    if assignment.sent_version != assignment.text_version:
        Assignment.objects.filter(pk=assignment.pk).update(sent_version=assignment.text_version)
    asked = [
        {"turn": index, "questions": [question.key for question in questions]}
        | ({"order": task.reply_orders[index]} if index in task.reply_orders else {})
        for index, questions in task.questions.items()
    ]
    return Response(
        {
            "id": assignment.pk,
            "scheme": task.scheme.key,
            "scheme_version": task.scheme.version,
            "questions": task.scheme.outline,
            "options": task.batch.options,
            "instructions": task.batch.instructions,
            "content_warning": task.content_warning,
            "asked": asked,
            "has_hidden_turns": task.has_hidden_turns,
            "conversation": task.conversation | {"turns": task.without_aftermath(task.turns)},
        }
    )


class WorkView(APIView):
    permission_classes = [HasToken]

    def handle_exception(self, exc: Exception) -> Any:
        if not isinstance(exc, AnswersRefused):
            return super().handle_exception(exc)
        errors = [
            {"turn": p.turn, "question": p.question, "detail": str(p)} for p in exc.problems[:MAX_ERRORS]
        ]
        return problem_response(
            422, " ".join(map(str, exc.problems[:5])), errors=errors, error_count=len(exc.problems)
        )


class Claim(WorkView):
    @extend_schema(request=None, responses={200: ClaimSerializer, 204: None})
    def post(self, request: Request, pk: int) -> Response:
        """Take the next item, or the one already held. 204: nothing is left. 409: shut, or stopped."""
        enrolment = _enrolment(request, pk)
        batch = enrolment.batch
        assignment = leases.claim(enrolment, by_script=True)
        if assignment is None:
            if is_collection(batch):
                raise Refusal(_("A collection has nothing to label. Make a batch from its dataset."))
            if enrolment.standing != Standing.ACTIVE:
                raise Refusal(leases.why_stopped(enrolment))
            if enrolments.must_take_part(enrolment):
                raise Refusal(_("A study's workers are given work through its link."))
            if batch.state in (BatchState.DRAFT, BatchState.PAUSED):
                raise Refusal(enrolments.why_shut(batch))
            return Response(status=204)
        return item_response(assignment)


class Reveal(WorkView):
    @extend_schema(request=SubmissionSerializer, responses=ClaimSerializer)
    def post(self, request: Request, pk: UUID) -> Response:
        """While `has_hidden_turns` is true: settle the answers so far, and get the next turns."""
        assignment = _assignment(request, pk)
        reveal_next(AnnotationTask.for_script(assignment), _answers(request, assignment))
        return item_response(assignment)


class Submit(WorkView):
    @extend_schema(request=SubmissionSerializer, responses=OutcomeSerializer)
    def post(self, request: Request, pk: UUID) -> Response:
        """Store the answers. Safe to repeat; changed answers are a revision. It claims nothing."""
        assignment = _assignment(request, pk)
        submit.submit(assignment, _answers(request, assignment))
        assignment.refresh_from_db(fields=["state"])
        return Response(OutcomeSerializer(assignment).data)


class Skip(WorkView):
    @extend_schema(request=SkipSerializer, responses=OutcomeSerializer)
    def post(self, request: Request, pk: UUID) -> Response:
        """Give the item back. It is not offered to this annotator again."""
        assignment = _assignment(request, pk)
        submit.skip(assignment, **validated(SkipSerializer(data=request.data)))
        return Response(OutcomeSerializer(assignment).data)


class RaiseFlag(WorkView):
    @extend_schema(request=RaiseFlagSerializer, responses={204: None})
    def post(self, request: Request, pk: UUID) -> Response:
        """Tell the lead that something is wrong. `personal_data` withdraws the item until it is reviewed."""
        assignment = _assignment(request, pk)
        submit.flag(assignment, **validated(RaiseFlagSerializer(data=request.data)))
        return Response(status=204)


urlpatterns = [
    path("batches/<id:pk>/claim/", Claim.as_view(), name="claim"),
    path("assignments/<uuid:pk>/reveal/", Reveal.as_view(), name="reveal"),
    path("assignments/<uuid:pk>/submit/", Submit.as_view(), name="submit"),
    path("assignments/<uuid:pk>/skip/", Skip.as_view(), name="skip"),
    path("assignments/<uuid:pk>/flag/", RaiseFlag.as_view(), name="flag"),
]
