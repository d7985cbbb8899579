"""Review over REST. Replies give places and numbers, and never a conversation's text."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, signed_in
from annotation.api.privacy.review_actions import ReviewActionSerializer, act
from annotation.privacy.remask import start_remasking
from annotation.privacy.review.conversation import ReviewedConversation
from annotation.privacy.review.fields import fields_of
from annotation.privacy.review.masked_text import can_undo
from annotation.privacy.review.queue import conversations_to_review, counts_of, datasets_to_review, queue_of
from annotation.privacy.review.services import take_back
from common.api.validation import validated
from datasets.access import dataset_or_404
from datasets.models import Conversation
from jobs.api import JobSerializer

QUEUE_HEAD = 100


class ReviewQueueSerializer(serializers.Serializer):
    flagged = serializers.IntegerField()
    needed = serializers.IntegerField(help_text="Waiting for review.")
    optional = serializers.IntegerField(help_text="Not reviewed, and not held back.")
    done = serializers.IntegerField()
    queue = serializers.ListField(child=serializers.IntegerField(), help_text="The next 100, in order.")


class ReviewedMaskSerializer(serializers.Serializer):
    turn = serializers.IntegerField()
    reply = serializers.IntegerField()
    mask = serializers.IntegerField()
    start = serializers.IntegerField()
    end = serializers.IntegerField()
    token = serializers.CharField()
    entity = serializers.IntegerField(required=False)
    origin = serializers.CharField(required=False)
    confidence = serializers.FloatField(required=False)
    can_undo = serializers.BooleanField()


class ReviewCaseSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    review = serializers.CharField(help_text="`flagged`, `needed`, `optional` or `done`.")
    version = serializers.CharField(help_text="Send it with the next action.")
    masks = ReviewedMaskSerializer(many=True)
    field_labels = serializers.ListField(child=serializers.CharField(), help_text="For `mask_field`.")
    job = serializers.IntegerField(allow_null=True, help_text="Started by an action done everywhere.")
    places = serializers.IntegerField(
        help_text="How many `mask_text` or `undo_mask` changed in this conversation."
    )


def _state(pk: int, job: int | None = None, places: int = 0) -> Response:
    case = ReviewedConversation(get_object_or_404(Conversation, pk=pk))
    state: dict[str, Any] = {
        "id": pk,
        "review": case.conversation.review,
        "version": case.version,
        "job": job,
        "places": places,
    }
    state["field_labels"] = [field.label for field in fields_of(case)]
    state["masks"] = [
        mask | {"turn": text.turn, "reply": text.reply, "mask": place, "can_undo": can_undo(mask)}
        for text in case.texts
        for place, mask in enumerate(text.masks)
    ]
    return Response(ReviewCaseSerializer(state).data)


class ReviewQueue(APIView):
    @extend_schema(responses=ReviewQueueSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """What is left to review. Needs the privacy grant."""
        dataset = get_object_or_404(datasets_to_review(signed_in(request)), pk=pk)
        queue = list(queue_of(dataset).values_list("pk", flat=True)[:QUEUE_HEAD])
        return Response(vars(counts_of(dataset)) | {"queue": queue})


class TakeBack(APIView):
    @extend_schema(request=None, responses=ReviewCaseSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Reverse your last review action in this dataset."""
        dataset = get_object_or_404(datasets_to_review(signed_in(request)), pk=pk)
        return _state(take_back(dataset, actor=signed_in(request)).pk)


class ReviewCase(APIView):
    @extend_schema(responses=ReviewCaseSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """A conversation's masks, without what they hide. Needs the privacy grant."""
        return _state(get_object_or_404(conversations_to_review(signed_in(request)), pk=pk).pk)

    @extend_schema(request=ReviewActionSerializer, responses=ReviewCaseSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Accept, undo or add masks, or accept the conversation."""
        conversation = get_object_or_404(conversations_to_review(signed_in(request)), pk=pk)
        asked = validated(ReviewActionSerializer(data=request.data))
        places, job = act(conversation, asked, actor=signed_in(request))
        return _state(pk, job.pk if job else None, places)


class MaskAgain(APIView):
    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Add the masks that today's detectors and settings find. Gives the job. 409 if masking is off."""
        dataset = dataset_or_404(request, pk, LEADS)
        return Response(JobSerializer(start_remasking(dataset, actor=signed_in(request))).data, status=202)


urlpatterns = [
    path("datasets/<id:pk>/review/", ReviewQueue.as_view(), name="review_queue"),
    path("datasets/<id:pk>/review/take-back/", TakeBack.as_view(), name="review_take_back"),
    path("datasets/<id:pk>/mask-again/", MaskAgain.as_view(), name="mask_again"),
    path("conversations/<id:pk>/review/", ReviewCase.as_view(), name="review"),
]
