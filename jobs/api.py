from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, signed_in, visible
from jobs.estimates import waiting_for
from jobs.models import Job
from jobs.queue import cancel_job, jobs_for


class JobSerializer(serializers.ModelSerializer):
    error = serializers.SerializerMethodField()
    waiting_for = serializers.SerializerMethodField(help_text="Why a queued job has not started.")
    result = serializers.DictField(
        child=serializers.IntegerField(), read_only=True, help_text="Counts of what it did."
    )

    class Meta:
        model = Job
        fields = [
            *("id", "project", "kind", "state", "progress", "stage", "waiting_for", "seconds_left"),
            *("result", "error", "created_at", "finished_at"),
        ]
        read_only_fields = fields

    def get_error(self, job: Job) -> str | None:
        return job.error or None

    def get_waiting_for(self, job: Job) -> str | None:
        return waiting_for(job) or None


class JobDetail(generics.RetrieveAPIView):
    """Poll a job until its state is `done`, `failed` or `cancelled`."""

    serializer_class = JobSerializer

    def get_queryset(self) -> QuerySet[Job]:
        return jobs_for(signed_in(self.request))


class JobCancel(APIView):
    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Ask a job to stop. It removes what it had written. 409 for one that must finish."""
        job = get_object_or_404(visible(Job.objects.all(), signed_in(request), LEADS), pk=pk)
        cancel_job(job)
        return Response(JobSerializer(job).data, status=202)


urlpatterns = [
    path("jobs/<id:pk>/", JobDetail.as_view(), name="job"),
    path("jobs/<id:pk>/cancel/", JobCancel.as_view(), name="job_cancel"),
]
