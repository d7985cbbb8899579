"""Adjudication and returned work over REST."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.views import APIView

from accounts.access import LABELLERS, STAFF, signed_in, visible
from accounts.models import User
from annotation.api.labelling.work import ClaimSerializer, WorkView, item_response
from annotation.http.access.assignments import assignments_of, enrolments_of
from annotation.http.access.batches import visible_batch
from annotation.labelling.assignments.drafts import unless_erased
from annotation.models.batches import Batch
from annotation.models.quality import Decision, Dispute, DisputeState
from annotation.quality.adjudication import leases
from annotation.quality.adjudication.counts import count_disputes
from annotation.quality.adjudication.decisions import settle, settle_linked
from annotation.quality.adjudication.dispute import DisputeCase, ValueRefused
from annotation.quality.adjudication.linked_questions import linked_case
from annotation.quality.adjudication.queue import refresh_queue
from annotation.quality.adjudication.records import MAX_NOTE, read_records
from annotation.quality.adjudication.returned_work import comments_for, comments_on, return_work
from annotation.schemes.catalogue import scheme_of
from common.api.pagination import Cursor
from common.api.validation import StrictSerializer, validated
from common.refusal import Refusal


class DisputeCountsSerializer(serializers.Serializer):
    questions = serializers.DictField(
        child=serializers.DictField(child=serializers.IntegerField()),
        help_text="By question: how many are `open`, `waiting`, `settled` and `moot`.",
    )
    unread = serializers.IntegerField(help_text="Items still to be compared. Ask again until it is 0.")


class DisputeFilterSerializer(StrictSerializer):
    question = serializers.CharField(required=False, default="", allow_blank=True, max_length=200)


class DisputeIdSerializer(StrictSerializer):
    dispute = serializers.IntegerField(min_value=1, max_value=2**63 - 1)


class DisputeReleaseSerializer(DisputeIdSerializer):
    skip = serializers.BooleanField(default=False, help_text="Do not offer it to me again.")


class DisputeSettlementSerializer(DisputeIdSerializer):
    version = serializers.CharField(help_text="As the dispute gave it.")
    rater = serializers.CharField(required=False, help_text="A letter: settle with that rater's answer.")
    value = serializers.JSONField(required=False, allow_null=True)
    ambiguous = serializers.BooleanField(default=False)
    linked = serializers.BooleanField(
        default=False, help_text="Settle all of `linked.questions`, with `linked.version`. `value` is by key."
    )
    note = serializers.CharField(required=False, allow_blank=True, max_length=MAX_NOTE)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("rater" in attrs) + ("value" in attrs) + attrs["ambiguous"] != 1:
            raise serializers.ValidationError("Give exactly one of `rater`, `value` and `ambiguous`.")
        return attrs


class DisputeReturnSerializer(DisputeIdSerializer):
    version = serializers.CharField(help_text="As the dispute gave it.")
    rater = serializers.CharField()
    comment = serializers.CharField(max_length=MAX_NOTE)


class DisputeRaterSerializer(serializers.Serializer):
    rater = serializers.CharField(source="letter")
    value = serializers.JSONField(allow_null=True)
    awaits_masking = serializers.BooleanField(source="is_held_back")
    is_returned = serializers.BooleanField()


class LinkedQuestionsSerializer(serializers.Serializer):
    questions = serializers.ListField(source="keys", child=serializers.CharField())
    version = serializers.CharField()
    answers = serializers.DictField(child=serializers.DictField(), help_text="By rater, then by question.")


class DisputeSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="dispute.pk")
    version = serializers.CharField(help_text="Send it with a decision or a return.")
    state = serializers.CharField(source="dispute.state")
    turn = serializers.IntegerField(source="dispute.turn", allow_null=True)
    question = serializers.CharField(source="dispute.question")
    disagreement = serializers.FloatField(source="dispute.disagreement")
    expires_at = serializers.DateTimeField(source="dispute.expires_at", allow_null=True)
    conversation = serializers.JSONField(help_text="As in the JSONL, without annotations.")
    answers = DisputeRaterSerializer(source="raters", many=True)
    linked = serializers.SerializerMethodField(help_text="Scores and the questions that go with them.")

    @extend_schema_field(LinkedQuestionsSerializer(allow_null=True))
    def get_linked(self, case: DisputeCase) -> Any:
        return LinkedQuestionsSerializer(linked).data if (linked := linked_case(case)) else None


class DecisionSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    dispute = serializers.IntegerField()
    conversation = serializers.CharField()
    turn = serializers.IntegerField(allow_null=True)
    question = serializers.CharField()
    method = serializers.CharField(help_text="`adjudicated` or `ambiguous`.")
    value = serializers.JSONField(allow_null=True)
    note = serializers.CharField()
    reviewer = serializers.CharField(allow_null=True)
    is_current = serializers.BooleanField(help_text="False once the decision has been changed.")
    is_in_force = serializers.BooleanField(help_text="Current, and its question is still asked.")
    ratings_changed = serializers.BooleanField()
    created_at = serializers.DateTimeField()


class DecisionPageSerializer(serializers.Serializer):
    next = serializers.URLField(allow_null=True)
    previous = serializers.URLField(allow_null=True)
    results = DecisionSerializer(many=True)


class ReturnedCommentSerializer(serializers.Serializer):
    assignment = serializers.UUIDField()
    turn = serializers.IntegerField(allow_null=True, help_text="From 0. Null for the whole conversation.")
    question = serializers.CharField()
    comment = serializers.CharField(source="text")


class ReturnedWorkSerializer(serializers.Serializer):
    results = ReturnedCommentSerializer(many=True)


class ReturnedToMe(WorkView):
    @extend_schema(responses=ReturnedWorkSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Reviewers' comments on your own work. Submitting the assignment again closes them."""
        own = enrolments_of(request).filter(batch=pk)
        if isinstance(request.user, User):
            get_object_or_404(visible(Batch.objects.all(), request.user, LABELLERS), pk=pk)
        else:
            get_object_or_404(own)
        comments = [comment for enrolment in own for comment in comments_for(enrolment)]
        return Response(ReturnedWorkSerializer({"results": comments}).data)


class Reopen(WorkView):
    @extend_schema(request=None, responses=ClaimSerializer)
    def post(self, request: Request, pk: UUID) -> Response:
        """A returned item, as a claim gives it and with today's masks. 409 if it is not returned."""
        assignment = unless_erased(get_object_or_404(assignments_of(request), pk=pk))
        if not comments_on(assignment):
            raise Refusal(_("No reviewer is waiting for you to look at this again."))
        return item_response(assignment)


def _named(shape: type[Serializer], request: Request, pk: int) -> tuple[Dispute, dict[str, Any]]:
    batch, asked = visible_batch(request, pk, STAFF), validated(shape(data=request.data))
    return get_object_or_404(leases.disputes_in(batch), pk=asked.pop("dispute")), asked


def _described(batch: Batch, decisions: Iterable[Decision]) -> Any:
    records = read_records(decisions, scheme_of(batch.scheme).leaves)
    rows = [
        {
            **vars(decision),
            **vars(records[decision.pk]),
            "dispute": decision.dispute_id,
            "conversation": decision.dispute.conversation.name,
            "turn": decision.dispute.turn,
            "question": decision.dispute.question,
            "reviewer": decision.reviewer and decision.reviewer.email,
            "is_in_force": decision.is_current and decision.dispute.state == DisputeState.SETTLED,
            "ratings_changed": decision.basis != decision.dispute.basis,
        }
        for decision in decisions
    ]
    return DecisionSerializer(rows, many=True).data


class DisputeCounts(APIView):
    @extend_schema(responses=DisputeCountsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """How many disputes are open and settled."""
        batch = visible_batch(request, pk, STAFF)
        return Response({"unread": refresh_queue(batch), "questions": count_disputes(batch)})


class ClaimDispute(APIView):
    @extend_schema(request=DisputeFilterSerializer, responses={200: DisputeSerializer, 204: None})
    def post(self, request: Request, pk: int) -> Response:
        """The dispute that you hold, or else the most disputed one that is free."""
        batch, question = (
            visible_batch(request, pk, STAFF),
            validated(DisputeFilterSerializer(data=request.data))["question"],
        )
        if question and question not in scheme_of(batch.scheme).leaves:
            raise ValidationError({"question": ["The batch's scheme has no such question."]})
        dispute = leases.claim_dispute(batch, reviewer=signed_in(request), question=question)
        return Response(DisputeSerializer(DisputeCase(dispute)).data) if dispute else Response(status=204)


class OpenDispute(APIView):
    @extend_schema(request=DisputeIdSerializer, responses=DisputeSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """One dispute by its id, such as a settled one that you mean to change. It takes no lease."""
        dispute, _ = _named(DisputeIdSerializer, request, pk)
        return Response(DisputeSerializer(DisputeCase(dispute)).data)


class SettleDispute(APIView):
    @extend_schema(request=DisputeSettlementSerializer, responses=DecisionSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Settle a dispute, or change its decision. It claims nothing."""
        dispute, asked = _named(DisputeSettlementSerializer, request, pk)
        verb = settle_linked if asked.pop("linked") else settle
        try:
            decision = verb(dispute, reviewer=signed_in(request), **asked)
        except ValueRefused as refused:
            raise ValidationError({"rater" if "rater" in asked else "value": [str(refused)]}) from None
        return Response(_described(dispute.batch, Decision.objects.filter(pk=decision.pk))[0])


class ReleaseDispute(APIView):
    @extend_schema(request=DisputeReleaseSerializer, responses={204: None})
    def post(self, request: Request, pk: int) -> Response:
        """Give a dispute back to the queue."""
        dispute, asked = _named(DisputeReleaseSerializer, request, pk)
        leases.release_dispute(dispute, reviewer=signed_in(request), **asked)
        return Response(status=204)


class ReturnWork(APIView):
    @extend_schema(request=DisputeReturnSerializer, responses={204: None})
    def post(self, request: Request, pk: int) -> Response:
        """Send one rater's work back with a comment."""
        dispute, asked = _named(DisputeReturnSerializer, request, pk)
        try:
            return_work(dispute, reviewer=signed_in(request), **asked)
        except ValueRefused as refused:
            raise ValidationError({"rater": [str(refused)]}) from None
        return Response(status=204)


class Decisions(APIView):
    @extend_schema(
        parameters=[OpenApiParameter("cursor"), OpenApiParameter("limit", int)],
        responses=DecisionPageSerializer,
    )
    def get(self, request: Request, pk: int) -> Response:
        """Every decision, oldest first, with those that were changed later."""
        batch, cursor = visible_batch(request, pk, STAFF), Cursor()
        refresh_queue(batch)
        decisions = Decision.objects.filter(dispute__in=leases.disputes_in(batch))
        page = cursor.paginate_queryset(
            decisions.select_related("dispute__conversation", "reviewer"), request
        )
        return cursor.get_paginated_response(_described(batch, page or []))


urlpatterns = [
    path("batches/<id:pk>/adjudication/", DisputeCounts.as_view(), name="dispute_counts"),
    path("batches/<id:pk>/adjudication/claim/", ClaimDispute.as_view(), name="claim_dispute"),
    path("batches/<id:pk>/adjudication/open/", OpenDispute.as_view(), name="open_dispute"),
    path("batches/<id:pk>/adjudication/settle/", SettleDispute.as_view(), name="settle_dispute"),
    path("batches/<id:pk>/adjudication/release/", ReleaseDispute.as_view(), name="release_dispute"),
    path("batches/<id:pk>/adjudication/return/", ReturnWork.as_view(), name="return_work"),
    path("batches/<id:pk>/adjudication/decisions/", Decisions.as_view(), name="decisions"),
    path("batches/<id:pk>/returned/", ReturnedToMe.as_view(), name="returned"),
    path("assignments/<uuid:pk>/reopen/", Reopen.as_view(), name="reopen"),
]
