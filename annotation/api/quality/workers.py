"""REST for worker quality, standing and pause rules."""

from collections.abc import Callable
from typing import Any

import orjson
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, STAFF, signed_in
from annotation.http.access.batches import enrolments_for, visible_batch
from annotation.models.batches import Enrolment
from annotation.quality.workers import status
from annotation.quality.workers.report import QuestionReport, report_on
from annotation.quality.workers.rules import BOUNDS, set_rules
from annotation.quality.workers.status import MAX_REASON
from common.api.validation import StrictSerializer, validated


class WorkerShareSerializer(serializers.Serializer):
    value = serializers.FloatField(help_text="From 0 to 1.")
    low = serializers.FloatField(help_text="Of a 95% interval that allows for turns sharing a conversation.")
    high = serializers.FloatField()
    answers = serializers.IntegerField()
    conversations = serializers.IntegerField()


class WorkerConcernSerializer(serializers.Serializer):
    kind = serializers.CharField(help_text="`gold`, `agreement`, `pace` or `run`.")
    message = serializers.CharField()


class WorkerQuestionSerializer(serializers.Serializer):
    key = serializers.CharField()
    agreement = WorkerShareSerializer(allow_null=True)
    longest_run = serializers.IntegerField(source="run.answers", help_text="The same answer in a row.")
    run_value = serializers.SerializerMethodField()
    others_share = serializers.FloatField(
        source="run.others_share", allow_null=True, help_text="How often the others give that answer."
    )

    @extend_schema_field(serializers.JSONField)
    def get_run_value(self, question: QuestionReport) -> Any:
        return orjson.loads(question.run.value)


class WorkerStandingSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="enrolment.pk", help_text="The worker's id in this batch.")
    pseudonym = serializers.CharField(source="enrolment.annotator.pseudonym")
    standing = serializers.CharField(
        source="enrolment.standing", help_text="`active`, `paused` or `excluded`."
    )
    reason = serializers.CharField(source="enrolment.standing_reason")
    submitted = serializers.IntegerField(source="enrolment.submitted")


class WorkerQualitySerializer(WorkerStandingSerializer):
    gold = WorkerShareSerializer(allow_null=True)
    agreement = WorkerShareSerializer(source="figures.agreement", allow_null=True)
    seconds_per_turn = serializers.FloatField(source="figures.seconds_per_turn", allow_null=True)
    questions = WorkerQuestionSerializer(many=True)
    flags = WorkerConcernSerializer(many=True)
    computed_at = serializers.SerializerMethodField(help_text="Null until a large batch's first job is done.")
    is_stale = serializers.SerializerMethodField(help_text="The answers have changed since. Ask again later.")

    @extend_schema_field(serializers.DateTimeField(allow_null=True))
    def get_computed_at(self, _worker: object) -> Any:
        return serializers.DateTimeField().to_representation(self.context["freshness"].computed_at)

    def get_is_stale(self, _worker: object) -> bool:
        return bool(self.context["freshness"].is_stale)


class StandingReasonSerializer(StrictSerializer):
    reason = serializers.CharField(max_length=MAX_REASON, allow_blank=True, default="")


def _rule(name: str, help_text: str) -> dict[str, Any]:
    least, most = BOUNDS[name]
    return {
        "min_value": least,
        "max_value": most,
        "required": False,
        "allow_null": True,
        "help_text": help_text,
    }


class PauseRulesSerializer(StrictSerializer):
    """Null turns a rule off."""

    min_gold_accuracy = serializers.FloatField(**_rule("min_gold_accuracy", "A share, such as 0.7."))
    min_gold_answers = serializers.IntegerField(
        **_rule("min_gold_answers", "Before that applies. 10 by default.")
    )
    min_seconds_per_turn = serializers.FloatField(
        **_rule("min_seconds_per_turn", "The median of five items.")
    )
    max_run = serializers.IntegerField(**_rule("max_run", "The most times the same answer in a row."))


class BatchWorkerQuality(generics.ListAPIView):
    """Each worker's gold accuracy, agreement with the others, pace, runs and flags."""

    queryset = Enrolment.objects.none()
    serializer_class = WorkerQualitySerializer

    def list(self, request: Request, pk: int) -> Response:
        batch = visible_batch(request, pk, STAFF)
        page = self.paginate_queryset(batch.enrolments.all()) or []
        report = report_on(batch)
        workers = [report.by_enrolment[enrolment.pk] for enrolment in page]
        context = {"freshness": report.freshness}
        return self.get_paginated_response(self.get_serializer(workers, many=True, context=context).data)


class WorkerQuality(APIView):
    @extend_schema(responses=WorkerQualitySerializer)
    def get(self, request: Request, pk: int) -> Response:
        """One worker's figures and flags."""
        report = report_on(get_object_or_404(enrolments_for(signed_in(request), STAFF), pk=pk).batch)
        context = {"freshness": report.freshness}
        return Response(WorkerQualitySerializer(report.by_enrolment[pk], context=context).data)


class StandingChange(APIView):
    verb: Callable[..., None]

    @extend_schema(request=StandingReasonSerializer, responses=WorkerStandingSerializer)
    def post(self, request: Request, pk: int) -> Response:
        user = signed_in(request)
        enrolment = get_object_or_404(enrolments_for(user, LEADS), pk=pk)
        asked = validated(StandingReasonSerializer(data=request.data))
        self.verb(enrolment, reason=asked["reason"], actor=user)
        return Response(WorkerStandingSerializer({"enrolment": enrolment}).data)


class WorkerPause(StandingChange):
    """Hand this worker nothing new. Their answers still count."""

    verb = staticmethod(status.pause_worker)


class WorkerResume(StandingChange):
    """Let a paused worker carry on. The pause rules start afresh."""

    verb = staticmethod(status.resume_worker)


class WorkerExclude(StandingChange):
    """Leave this worker's answers out of every figure, and reopen their slots. Nothing is deleted."""

    verb = staticmethod(status.exclude_worker)


class WorkerReadmit(StandingChange):
    """Undo an exclusion. Answers whose slot has gone to someone else become surplus."""

    verb = staticmethod(status.readmit_worker)


class BatchPauseRules(APIView):
    @extend_schema(responses=PauseRulesSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The rules that pause a worker. All are off at first."""
        batch = visible_batch(request, pk, STAFF)
        return Response(PauseRulesSerializer(batch.pause_rules).data)

    @extend_schema(request=PauseRulesSerializer, responses=PauseRulesSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Change the rules that you name."""
        batch = visible_batch(request, pk, LEADS)
        asked = validated(PauseRulesSerializer(data=request.data))
        set_rules(batch, asked, actor=signed_in(request))
        return Response(PauseRulesSerializer(batch.pause_rules).data)


urlpatterns = [
    path("batches/<id:pk>/worker-quality/", BatchWorkerQuality.as_view(), name="batch_worker_quality"),
    path("batches/<id:pk>/pause-rules/", BatchPauseRules.as_view(), name="batch_pause_rules"),
    path("workers/<id:pk>/quality/", WorkerQuality.as_view(), name="worker_quality"),
    path("workers/<id:pk>/pause/", WorkerPause.as_view(), name="worker_pause"),
    path("workers/<id:pk>/resume/", WorkerResume.as_view(), name="worker_resume"),
    path("workers/<id:pk>/exclude/", WorkerExclude.as_view(), name="worker_exclude"),
    path("workers/<id:pk>/readmit/", WorkerReadmit.as_view(), name="worker_readmit"),
]
