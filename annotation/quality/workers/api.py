"""REST for worker quality, standing and pause rules."""

from collections.abc import Callable

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, STAFF, signed_in
from accounts.api.strict import validated
from annotation.batches.access import batches_for, enrolments_for
from annotation.batches.models import Enrolment
from annotation.quality.workers import serializers as shapes
from annotation.quality.workers import standing
from annotation.quality.workers.report import report_on
from annotation.quality.workers.rules import set_rules


class BatchWorkerQuality(generics.ListAPIView):
    """Each worker's gold accuracy, agreement with the others, pace, runs and flags."""

    queryset = Enrolment.objects.none()
    serializer_class = shapes.WorkerQualitySerializer

    def list(self, request: Request, pk: int) -> Response:
        batch = get_object_or_404(batches_for(signed_in(request), STAFF), pk=pk)
        page = self.paginate_queryset(batch.enrolments.all()) or []
        report = report_on(batch)
        workers = [report.by_enrolment[enrolment.pk] for enrolment in page]
        context = {"freshness": report.freshness}
        return self.get_paginated_response(self.get_serializer(workers, many=True, context=context).data)


class WorkerQuality(APIView):
    @extend_schema(responses=shapes.WorkerQualitySerializer)
    def get(self, request: Request, pk: int) -> Response:
        """One worker's figures and flags."""
        report = report_on(get_object_or_404(enrolments_for(signed_in(request), STAFF), pk=pk).batch)
        context = {"freshness": report.freshness}
        return Response(shapes.WorkerQualitySerializer(report.by_enrolment[pk], context=context).data)


class StandingChange(APIView):
    verb: Callable[..., None]

    @extend_schema(request=shapes.StandingReasonSerializer, responses=shapes.WorkerStandingSerializer)
    def post(self, request: Request, pk: int) -> Response:
        user = signed_in(request)
        enrolment = get_object_or_404(enrolments_for(user, LEADS), pk=pk)
        asked = validated(shapes.StandingReasonSerializer(data=request.data))
        self.verb(enrolment, reason=asked["reason"], actor=user)
        return Response(shapes.WorkerStandingSerializer({"enrolment": enrolment}).data)


class WorkerPause(StandingChange):
    """Hand this worker nothing new. Their answers still count."""

    verb = staticmethod(standing.pause_worker)


class WorkerResume(StandingChange):
    """Let a paused worker carry on. The pause rules start afresh."""

    verb = staticmethod(standing.resume_worker)


class WorkerExclude(StandingChange):
    """Leave this worker's answers out of every figure, and reopen their slots. Nothing is deleted."""

    verb = staticmethod(standing.exclude_worker)


class WorkerReadmit(StandingChange):
    """Undo an exclusion. Answers whose slot has gone to someone else become surplus."""

    verb = staticmethod(standing.readmit_worker)


class BatchPauseRules(APIView):
    @extend_schema(responses=shapes.PauseRulesSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The rules that pause a worker. All are off at first."""
        batch = get_object_or_404(batches_for(signed_in(request), STAFF), pk=pk)
        return Response(shapes.PauseRulesSerializer(batch.pause_rules).data)

    @extend_schema(request=shapes.PauseRulesSerializer, responses=shapes.PauseRulesSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Change the rules that you name."""
        batch = get_object_or_404(batches_for(signed_in(request), LEADS), pk=pk)
        asked = validated(shapes.PauseRulesSerializer(data=request.data))
        set_rules(batch, asked, actor=signed_in(request))
        return Response(shapes.PauseRulesSerializer(batch.pause_rules).data)


urlpatterns = [
    path("batches/<id:pk>/worker-quality/", BatchWorkerQuality.as_view(), name="batch_worker_quality"),
    path("batches/<id:pk>/pause-rules/", BatchPauseRules.as_view(), name="batch_pause_rules"),
    path("workers/<id:pk>/quality/", WorkerQuality.as_view(), name="worker_quality"),
    path("workers/<id:pk>/pause/", WorkerPause.as_view(), name="worker_pause"),
    path("workers/<id:pk>/resume/", WorkerResume.as_view(), name="worker_resume"),
    path("workers/<id:pk>/exclude/", WorkerExclude.as_view(), name="worker_exclude"),
    path("workers/<id:pk>/readmit/", WorkerReadmit.as_view(), name="worker_readmit"),
]
