"""Probing over REST, for leads. The replies themselves are in the conversation's alternatives."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, signed_in
from annotation.api.llm.serializers import ASKED_HELP, SENT_HELP, STATE_HELP, LimitsSerializer
from annotation.http.access.batches import probe_or_404
from annotation.llm.probes.services import MOST_TURNS, ProbePlan, resume_probe, start_probe
from annotation.models.llm import Probe, ProbedTurn
from common.api.validation import ListField, validated
from common.bounds import bounds
from datasets.access import dataset_or_404


class ProbePlanSerializer(LimitsSerializer):
    endpoint = serializers.IntegerField(min_value=0, max_value=2**63 - 1)
    conversation = serializers.IntegerField(required=False, min_value=0, max_value=2**63 - 1)
    turns = ListField(
        child=serializers.IntegerField(min_value=0, max_value=10**6),
        required=False,
        allow_empty=False,
        max_length=MOST_TURNS,
    )
    question = serializers.CharField(required=False, max_length=200)
    answer = serializers.CharField(required=False, max_length=200)
    contains = serializers.CharField(required=False, max_length=200)
    limit = serializers.IntegerField(required=False, min_value=1, max_value=MOST_TURNS)
    framings = ListField(child=serializers.CharField(), required=False)
    samples = serializers.IntegerField(required=False, **bounds(Probe, "samples"))
    temperature = serializers.FloatField(required=False, **bounds(Probe, "temperature"))
    max_tokens = serializers.IntegerField(required=False, **bounds(Probe, "max_tokens"))


class ProbeEstimateSerializer(serializers.Serializer):
    turns = serializers.IntegerField()
    calls = serializers.IntegerField()
    tokens = serializers.IntegerField(help_text="If every reply runs to its limit.")
    cost = serializers.FloatField()
    spending_cap = serializers.FloatField(help_text="The one given, or else the one that it would get.")


class ProbedTurnSerializer(serializers.ModelSerializer):
    state = serializers.CharField(help_text="waiting, stored or skipped.")

    class Meta:
        model = ProbedTurn
        fields = ["conversation", "turn", "state", "note", "within", "between"]


class ProbeSerializer(serializers.ModelSerializer):
    turns = ProbedTurnSerializer(many=True)
    cost = serializers.FloatField(source="spent")
    spending_cap = serializers.FloatField()
    state = serializers.CharField(source="job_state", allow_null=True, help_text=STATE_HELP)
    error = serializers.CharField(source="job.error", allow_null=True)
    sent = serializers.DictField(
        child=serializers.JSONField(allow_null=True), read_only=True, help_text=SENT_HELP
    )

    class Meta:
        model = Probe
        fields = [
            *("id", "dataset", "endpoint", "job", "model", "framings", "samples", "temperature"),
            *("max_tokens", "calls", "cost", "turns", "created_at"),
            *("spending_cap", "concurrency", "tokens", "state", "error", "sent"),
        ]
        extra_kwargs = {"temperature": {"help_text": ASKED_HELP}}


def _plan(request: Request, pk: int) -> ProbePlan:
    dataset = dataset_or_404(request, pk, LEADS)
    settings = validated(ProbePlanSerializer(data=request.data))
    endpoint = dataset.project.endpoints.filter(pk=settings.pop("endpoint")).first()
    if endpoint is None:
        raise serializers.ValidationError({"endpoint": ["The project has no such endpoint."]})
    return ProbePlan(dataset, endpoint, **settings)


class ProbeEstimate(APIView):
    @extend_schema(request=ProbePlanSerializer, responses=ProbeEstimateSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """What a probe would cost. Nothing is sent to the model."""
        return Response(ProbeEstimateSerializer(_plan(request, pk).estimate()).data)


class ProbeStart(APIView):
    @extend_schema(request=ProbePlanSerializer, responses={202: ProbeSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Start a probe. Its `job` tells the progress."""
        probe = start_probe(_plan(request, pk), actor=signed_in(request))
        return Response(ProbeSerializer(probe).data, status=202)


class ProbeDetail(APIView):
    @extend_schema(responses=ProbeSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """A probe, with the variation of each turn."""
        return Response(ProbeSerializer(probe_or_404(request, pk)).data)


class ProbeResume(APIView):
    @extend_schema(request=LimitsSerializer, responses={202: ProbeSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Go on after a failure or a cancel, or with a higher cap."""
        probe = probe_or_404(request, pk)
        probe = resume_probe(
            probe, actor=signed_in(request), **validated(LimitsSerializer(data=request.data))
        )
        return Response(ProbeSerializer(probe).data, status=202)


urlpatterns = [
    path("datasets/<id:pk>/probes/", ProbeStart.as_view(), name="probes"),
    path("datasets/<id:pk>/probes/estimate/", ProbeEstimate.as_view(), name="probe_estimate"),
    path("probes/<id:pk>/", ProbeDetail.as_view(), name="probe"),
    path("probes/<id:pk>/resume/", ProbeResume.as_view(), name="resume_probe"),
]
