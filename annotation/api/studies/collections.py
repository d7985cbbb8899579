"""REST for making a collection and reading its state. Its id is its batch's, and its study's."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, STAFF, membership_or_404, signed_in
from annotation.http.access.studies import collection_or_404
from annotation.models.batches import Batch
from annotation.models.collections import Collection, CollectionMode
from annotation.studies.collections.contributions import retry_storing
from annotation.studies.collections.services import create_collection, intake_of
from annotation.studies.flow.modes import work_of
from common.api.validation import StrictSerializer, validated
from common.bounds import bounds
from datasets.models import MaskingMode


class NewCollectionSerializer(StrictSerializer):
    project = serializers.IntegerField(min_value=0, max_value=2**62)
    way = serializers.ChoiceField(CollectionMode.choices)
    name = serializers.CharField(**bounds(Batch, "name"))
    instructions = serializers.CharField(required=False, allow_blank=True, **bounds(Batch, "instructions"))
    dataset = serializers.IntegerField(
        min_value=0, max_value=2**62, required=False, help_text="Without it, a new dataset is made."
    )
    masking = serializers.ChoiceField(MaskingMode.choices, required=False, help_text="For a new dataset.")
    requires_review = serializers.BooleanField(required=False, help_text="For a new dataset.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        for name in ("masking", "requires_review"):
            if "dataset" in attrs and attrs.get(name):
                raise serializers.ValidationError({name: "A dataset that exists keeps its own setting."})
        return attrs


class IntakeSerializer(serializers.Serializer):
    conversations = serializers.IntegerField()
    turns = serializers.IntegerField()
    in_review = serializers.IntegerField(help_text="Of the conversations, those held for a privacy review.")
    contributors = serializers.IntegerField()
    being_masked = serializers.IntegerField()
    failed = serializers.IntegerField(help_text="Kept, and stored once `retry/` succeeds.")
    failure = serializers.CharField(help_text="Why the latest of those failed.")
    withdrew = serializers.IntegerField()
    left_out = serializers.IntegerField(help_text="Conversations whose submission does not count.")


class CollectionSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="pk", help_text="Also the id of its batch.")
    project = serializers.IntegerField(source="study.batch.project_id")
    dataset = serializers.IntegerField(source="study.batch.dataset_id")
    name = serializers.CharField(source="study.batch.name")
    way = serializers.ChoiceField(CollectionMode.choices)
    state = serializers.CharField(source="study.batch.state")
    pause_reason = serializers.CharField(
        source="study.batch.pause_reason", help_text="Why Turnmark paused it, if it did."
    )
    problems = serializers.SerializerMethodField()
    intake = serializers.SerializerMethodField()

    def get_problems(self, collection: Collection) -> list[str]:
        return work_of(collection.way).problems(collection)

    @extend_schema_field(IntakeSerializer)
    def get_intake(self, collection: Collection) -> Any:
        return IntakeSerializer(intake_of(collection)).data


class Collections(APIView):
    @extend_schema(request=NewCollectionSerializer, responses={201: CollectionSerializer})
    def post(self, request: Request) -> Response:
        """Make a draft collection. Set its study up and open it by the batch's calls."""
        fields = validated(NewCollectionSerializer(data=request.data))
        project = membership_or_404(request, fields.pop("project"), LEADS).project
        if "dataset" in fields:
            fields["dataset"] = get_object_or_404(project.datasets, pk=fields["dataset"])
        collection = create_collection(project, actor=signed_in(request), **fields)
        return Response(CollectionSerializer(collection).data, status=201)


class OneCollection(APIView):
    @extend_schema(responses=CollectionSerializer)
    def get(self, request: Request, pk: int) -> Response:
        collection = collection_or_404(request, pk, STAFF)
        return Response(CollectionSerializer(collection).data)


class Retry(APIView):
    @extend_schema(request=None, responses={202: CollectionSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Mask again the conversations whose masking failed."""
        collection = collection_or_404(request, pk, LEADS)
        retry_storing(collection, actor=signed_in(request))
        return Response(CollectionSerializer(collection).data, status=202)


urlpatterns = [
    path("collections/", Collections.as_view(), name="collections"),
    path("collections/<id:pk>/", OneCollection.as_view(), name="collection"),
    path("collections/<id:pk>/retry/", Retry.as_view(), name="collection_retry"),
]
