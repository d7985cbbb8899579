from typing import Any

import orjson
from django.db.models import F, QuerySet
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_view
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, STAFF, signed_in
from annotation.http.access.batches import visible_batch
from annotation.models.answers import Resolution
from annotation.models.batches import Batch
from annotation.models.quality import LOW_CONFIDENCE, Method
from annotation.quality.consensus.resolutions import refresh_consensus, set_method
from annotation.quality.consensus.selectors import standing, with_tally
from common.api.validation import StrictSerializer, validated
from datasets.models import Conversation


class ConsensusMethodSerializer(StrictSerializer):
    method = serializers.ChoiceField(Method.choices, help_text="For choices, yes or no, and multiple choice.")


class ResolvedLabelSerializer(serializers.Serializer):
    value = serializers.JSONField()
    count = serializers.IntegerField()
    share = serializers.FloatField(allow_null=True, help_text="Of the question's `resolved`.")


class QuestionConsensusSerializer(serializers.Serializer):
    units = serializers.IntegerField(help_text="Turns or conversations: `resolved` + `ambiguous` + `open`.")
    resolved = serializers.IntegerField()
    adjudicated = serializers.IntegerField(help_text="Of `resolved`.")
    single = serializers.IntegerField(help_text="Of `resolved`: one rater's answer.")
    low_confidence = serializers.IntegerField(help_text=f"Of `resolved`: below {LOW_CONFIDENCE}.")
    ambiguous = serializers.IntegerField()
    open = serializers.DictField(child=serializers.IntegerField(), help_text="By reason, such as `tie`.")
    labels = ResolvedLabelSerializer(many=True)


class ConsensusSerializer(ConsensusMethodSerializer):
    computed_at = serializers.DateTimeField(allow_null=True)
    is_fresh = serializers.BooleanField()
    job = serializers.IntegerField(allow_null=True, help_text="The latest job of a batch that is not fresh.")
    questions = serializers.DictField(child=QuestionConsensusSerializer())


class ResolutionFilterSerializer(serializers.Serializer):
    question = serializers.CharField(required=False, max_length=200, help_text="Only this question's.")
    method = serializers.CharField(required=False, max_length=200, help_text="Only those of this method.")


class VoteSerializer(serializers.Serializer):
    value = serializers.JSONField()
    count = serializers.IntegerField()


class ResolutionSerializer(serializers.ModelSerializer):
    conversation_name = serializers.CharField(source="name", help_text="Its `id` in files and exports.")
    value = serializers.SerializerMethodField("parse_value")
    raters = serializers.SerializerMethodField()
    votes = serializers.SerializerMethodField()

    class Meta:
        model = Resolution
        fields = [
            "conversation",
            "conversation_name",
            "scheme",
            "turn",
            "question",
            "value",
            "method",
            "confidence",
            "raters",
            "votes",
        ]
        read_only_fields = fields

    @extend_schema_field(OpenApiTypes.ANY)
    def parse_value(self, resolution: Resolution) -> Any:
        return orjson.loads(resolution.value)

    def get_raters(self, resolution: Any) -> int:
        return orjson.loads(resolution.tally).get("raters", 0)

    @extend_schema_field(VoteSerializer(many=True))
    def get_votes(self, resolution: Any) -> Any:
        return orjson.loads(resolution.tally).get("votes", [])


class BatchConsensus(APIView):
    @extend_schema(responses=ConsensusSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """What each question's votes come to. A large batch gives its last figures and a `job`."""
        return self._summary(visible_batch(request, pk, STAFF))

    @extend_schema(request=ConsensusMethodSerializer, responses=ConsensusSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Change the method. For leads."""
        batch = visible_batch(request, pk, LEADS)
        asked = validated(ConsensusMethodSerializer(data=request.data))
        set_method(batch, asked["method"], actor=signed_in(request))
        return self._summary(batch, insist=True)

    def _summary(self, batch: Batch, *, insist: bool = False) -> Response:
        consensus, job = refresh_consensus(batch, actor=signed_in(self.request), insist=insist)
        figures = {
            "method": consensus.method,
            "computed_at": consensus.computed_at,
            "is_fresh": job is None,
            "job": job and job.pk,
            "questions": orjson.loads(consensus.summary),
        }
        return Response(ConsensusSerializer(figures).data)


@extend_schema_view(get=extend_schema(parameters=[ResolutionFilterSerializer]))
class BatchResolutions(generics.ListAPIView):
    """The resolutions that stand. For a large batch, first wait until its consensus `is_fresh`."""

    queryset = Resolution.objects.none()
    serializer_class = ResolutionSerializer

    def get_queryset(self) -> QuerySet[Resolution]:
        batch = visible_batch(self.request, self.kwargs["pk"], STAFF)
        filters = validated(ResolutionFilterSerializer(data=self.request.query_params))
        # Rows that were replaced between two pages would come twice.
        if "cursor" not in self.request.query_params:
            refresh_consensus(batch, actor=signed_in(self.request))
        released = Conversation.objects.released().filter(dataset=batch.dataset_id).values("pk")
        rows = Resolution.objects.filter(batch=batch, conversation__in=released, **filters)
        return with_tally(standing(rows)).annotate(name=F("conversation__name"))


urlpatterns = [
    path("batches/<id:pk>/consensus/", BatchConsensus.as_view(), name="batch_consensus"),
    path("batches/<id:pk>/resolutions/", BatchResolutions.as_view(), name="batch_resolutions"),
]
