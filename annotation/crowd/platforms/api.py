"""Submissions and the Prolific token over REST, for leads."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, projects_for, signed_in
from accounts.api.fields import ListField
from accounts.api.strict import StrictSerializer, validated
from accounts.models import Project
from annotation.crowd.access import led_study, participations_led_by
from annotation.crowd.models import Participation
from annotation.crowd.platforms import declining, keys, listing
from annotation.crowd.platforms.approving import start_approval
from annotation.crowd.platforms.grounds import grounds_for
from annotation.crowd.platforms.models import PlatformSubmission
from annotation.crowd.platforms.syncing import start_sync
from jobs.api import JobSerializer
from jobs.models import Job


class StudySubmissionSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="participation.pk", help_text="The participation's.")
    worker = serializers.CharField(source="participation.enrolment.annotator.pseudonym")
    participant_id = serializers.CharField()
    submission_id = serializers.CharField(source="participation.submission_id")
    step = serializers.CharField(source="participation.step")
    outcome = serializers.CharField(source="participation.outcome")
    code = serializers.CharField(help_text="The one earned.")
    entered_code = serializers.CharField(help_text="The one that the platform got.")
    has_wrong_code = serializers.BooleanField()
    items = serializers.IntegerField(source="participation.items_done")
    turns = serializers.IntegerField(source="participation.turns_done")
    active_seconds = serializers.FloatField(source="participation.active_seconds")
    failed_checks = serializers.IntegerField(source="participation.failed_checks")
    platform_status = serializers.CharField(source="participation.platform_status")
    verification = serializers.CharField(
        source="participation.verification", help_text="On Prolific. Empty until it is checked."
    )
    left_out = serializers.CharField(source="participation.left_out", help_text="Why. Empty if it counts.")
    agreed_at = serializers.DateTimeField(
        source="participation.agreed_at", allow_null=True, help_text="When returned work was brought back."
    )
    withdrawn_at = serializers.DateTimeField(source="participation.withdrawn_at", allow_null=True)
    is_approving = serializers.BooleanField(help_text="Asked for, and not confirmed yet.")
    warnings = ListField(child=serializers.CharField())
    started_at = serializers.DateTimeField(source="participation.started_at")
    ended_at = serializers.DateTimeField(source="participation.ended_at", allow_null=True)


class UnmatchedSubmissionSerializer(serializers.ModelSerializer):
    class Meta:
        model = PlatformSubmission
        fields = ["submission_id", "status", "entered_code"]


class ConfirmedRequestSerializer(StrictSerializer):
    confirm = serializers.BooleanField(help_text="Must be true: this cannot be undone.")

    def validate_confirm(self, confirm: bool) -> bool:
        if not confirm:
            raise serializers.ValidationError("This cannot be undone, so it must be true.")
        return confirm


class ApprovalSerializer(ConfirmedRequestSerializer):
    participations = ListField(child=serializers.IntegerField(), min_length=1, max_length=10_000)


class DeclineSerializer(ConfirmedRequestSerializer):
    ground = serializers.CharField(help_text="The key of a ground that holds.")
    note = serializers.CharField(default="", allow_blank=True, max_length=declining.MAX_NOTE)


class GroundSerializer(serializers.Serializer):
    key = serializers.CharField()
    title = serializers.CharField()
    holds = serializers.BooleanField()
    evidence = serializers.CharField()
    category = serializers.CharField(help_text="Empty if it supports only a request to return.")


class ProlificTokenSerializer(StrictSerializer):
    token = serializers.CharField(write_only=True)
    saved_at = serializers.DateTimeField(read_only=True, allow_null=True, help_text="Null: none is stored.")


def led_participation(request: Request, pk: int) -> Participation:
    return get_object_or_404(participations_led_by(signed_in(request)), pk=pk)


def _project(request: Request, pk: int) -> Project:
    return get_object_or_404(projects_for(signed_in(request), LEADS), pk=pk)


def _confirmed(serializer: serializers.Serializer) -> dict[str, Any]:
    return {name: value for name, value in validated(serializer).items() if name != "confirm"}


def _accepted(job: Job) -> Response:
    return Response(JobSerializer(job).data, 202, headers={"Location": reverse("api:job", args=[job.pk])})


def submission_response(participation: Participation) -> Response:
    participation.refresh_from_db()
    return Response(StudySubmissionSerializer(listing.rows_of(participation.study, [participation])[0]).data)


class Submissions(generics.ListAPIView):
    """Each participation in a study, with what its platform says of it."""

    queryset = Participation.objects.none()
    serializer_class = StudySubmissionSerializer

    def list(self, request: Request, pk: int) -> Response:
        study = led_study(request, pk)
        rows = listing.rows_of(study, self.paginate_queryset(listing.participations_of(study)) or [])
        return self.get_paginated_response(StudySubmissionSerializer(rows, many=True).data)


class Unmatched(generics.ListAPIView):
    """Submissions on Prolific that never arrived here."""

    queryset = PlatformSubmission.objects.none()
    serializer_class = UnmatchedSubmissionSerializer

    def list(self, request: Request, pk: int) -> Response:
        page = self.paginate_queryset(listing.unmatched(led_study(request, pk)))
        return self.get_paginated_response(UnmatchedSubmissionSerializer(page, many=True).data)


class Sync(APIView):
    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Read the study's submissions from Prolific now."""
        return _accepted(start_sync(led_study(request, pk), actor=signed_in(request)))


class Approve(APIView):
    @extend_schema(request=ApprovalSerializer, responses={202: JobSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Approve on Prolific, which pays the reward. Read each one's status and warnings afterwards."""
        study = led_study(request, pk)
        asked = _confirmed(ApprovalSerializer(data=request.data))
        return _accepted(start_approval(study, actor=signed_in(request), **asked))


class Grounds(APIView):
    @extend_schema(responses=GroundSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        """The grounds that Prolific allows, and whether the record supports each."""
        return Response(GroundSerializer(grounds_for(led_participation(request, pk)), many=True).data)


class RequestReturn(APIView):
    @extend_schema(request=DeclineSerializer, responses=StudySubmissionSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Ask the worker to return the submission. 409 unless the ground holds."""
        participation = led_participation(request, pk)
        asked = _confirmed(DeclineSerializer(data=request.data))
        declining.ask_for_return(participation, actor=signed_in(request), **asked)
        return submission_response(participation)


class Reject(APIView):
    @extend_schema(request=DeclineSerializer, responses=StudySubmissionSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Reject the submission. 409 unless the ground holds and allows it."""
        participation = led_participation(request, pk)
        asked = _confirmed(DeclineSerializer(data=request.data))
        declining.reject(participation, actor=signed_in(request), **asked)
        return submission_response(participation)


class Token(APIView):
    @extend_schema(responses=ProlificTokenSerializer)
    def get(self, request: Request, project_id: int) -> Response:
        """When the token was saved. The token itself is never given back."""
        project = _project(request, project_id)
        return Response(ProlificTokenSerializer({"saved_at": keys.saved_at(project)}).data)

    @extend_schema(request=ProlificTokenSerializer, responses=ProlificTokenSerializer)
    def put(self, request: Request, project_id: int) -> Response:
        """Store the project's Prolific token, encrypted."""
        project = _project(request, project_id)
        asked = validated(ProlificTokenSerializer(data=request.data))
        keys.store_token(project, actor=signed_in(request), **asked)
        return self.get(request, project_id)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, project_id: int) -> Response:
        """Remove it."""
        keys.remove_token(_project(request, project_id), actor=signed_in(request))
        return Response(status=204)


class TryToken(APIView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, project_id: int) -> Response:
        """Try the stored token on Prolific. 409 says why it failed."""
        keys.try_token(_project(request, project_id))
        return Response(status=204)


urlpatterns = [
    path("batches/<id:pk>/study/submissions/", Submissions.as_view(), name="study_submissions"),
    path("batches/<id:pk>/study/submissions/unmatched/", Unmatched.as_view(), name="unmatched_submissions"),
    path("batches/<id:pk>/study/submissions/sync/", Sync.as_view(), name="sync_submissions"),
    path("batches/<id:pk>/study/submissions/approve/", Approve.as_view(), name="approve_submissions"),
    path("participations/<id:pk>/grounds/", Grounds.as_view(), name="submission_grounds"),
    path("participations/<id:pk>/request-return/", RequestReturn.as_view(), name="request_return"),
    path("participations/<id:pk>/reject/", Reject.as_view(), name="reject_submission"),
    path("projects/<id:project_id>/prolific-token/", Token.as_view(), name="prolific_token"),
    path("projects/<id:project_id>/prolific-token/test/", TryToken.as_view(), name="try_prolific_token"),
]
