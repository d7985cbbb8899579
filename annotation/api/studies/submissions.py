"""Submissions, which of them count, and the Prolific token over REST, for leads."""

from typing import Any

from django.urls import path, reverse
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, project_or_404, signed_in
from annotation.http.access.studies import led_study, participation_or_404
from annotation.models.pay import PlatformSubmission
from annotation.models.studies import Participation
from annotation.studies.flow import recount
from annotation.studies.platforms import confirmation, keys, rejections, submissions, sync
from annotation.studies.platforms.approvals import start_approval
from annotation.studies.platforms.rejection_reasons import rejection_reasons_for
from annotation.studies.platforms.submissions_file import check_against_file
from annotation.studies.platforms.sync import start_sync
from common.api.validation import ListField, StrictSerializer, validated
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
    note = serializers.CharField(default="", allow_blank=True, max_length=rejections.MAX_NOTE)


class GroundSerializer(serializers.Serializer):
    key = serializers.CharField()
    title = serializers.CharField()
    holds = serializers.BooleanField()
    evidence = serializers.CharField()
    category = serializers.CharField(help_text="Empty if it supports only a request to return.")


class ProlificTokenSerializer(StrictSerializer):
    token = serializers.CharField(write_only=True)
    saved_at = serializers.DateTimeField(read_only=True, allow_null=True, help_text="Null: none is stored.")


def _confirmed(serializer: serializers.Serializer) -> dict[str, Any]:
    return {name: value for name, value in validated(serializer).items() if name != "confirm"}


def _accepted(job: Job) -> Response:
    return Response(JobSerializer(job).data, 202, headers={"Location": reverse("api:job", args=[job.pk])})


def submission_response(participation: Participation) -> Response:
    participation.refresh_from_db()
    return Response(
        StudySubmissionSerializer(submissions.rows_of(participation.study, [participation])[0]).data
    )


class Submissions(generics.ListAPIView):
    """Each participation in a study, with what its platform says of it."""

    queryset = Participation.objects.none()
    serializer_class = StudySubmissionSerializer

    def list(self, request: Request, pk: int) -> Response:
        study = led_study(request, pk)
        rows = submissions.rows_of(study, self.paginate_queryset(submissions.participations_of(study)) or [])
        return self.get_paginated_response(StudySubmissionSerializer(rows, many=True).data)


class Unmatched(generics.ListAPIView):
    """Submissions on Prolific that never arrived here."""

    queryset = PlatformSubmission.objects.none()
    serializer_class = UnmatchedSubmissionSerializer

    def list(self, request: Request, pk: int) -> Response:
        page = self.paginate_queryset(submissions.unmatched(led_study(request, pk)))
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
        return Response(
            GroundSerializer(rejection_reasons_for(participation_or_404(request, pk)), many=True).data
        )


class RequestReturn(APIView):
    @extend_schema(request=DeclineSerializer, responses=StudySubmissionSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Ask the worker to return the submission. 409 unless the ground holds."""
        participation = participation_or_404(request, pk)
        asked = _confirmed(DeclineSerializer(data=request.data))
        rejections.ask_for_return(participation, actor=signed_in(request), **asked)
        return submission_response(participation)


class Reject(APIView):
    @extend_schema(request=DeclineSerializer, responses=StudySubmissionSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Reject the submission. 409 unless the ground holds and allows it."""
        participation = participation_or_404(request, pk)
        asked = _confirmed(DeclineSerializer(data=request.data))
        rejections.reject(participation, actor=signed_in(request), **asked)
        return submission_response(participation)


class Token(APIView):
    @extend_schema(responses=ProlificTokenSerializer)
    def get(self, request: Request, project_id: int) -> Response:
        """When the token was saved. The token itself is never given back."""
        project = project_or_404(request, project_id, LEADS)
        return Response(ProlificTokenSerializer({"saved_at": keys.saved_at(project)}).data)

    @extend_schema(request=ProlificTokenSerializer, responses=ProlificTokenSerializer)
    def put(self, request: Request, project_id: int) -> Response:
        """Store the project's Prolific token, encrypted."""
        project = project_or_404(request, project_id, LEADS)
        asked = validated(ProlificTokenSerializer(data=request.data))
        keys.store_token(project, actor=signed_in(request), **asked)
        return self.get(request, project_id)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, project_id: int) -> Response:
        """Remove it."""
        keys.remove_token(project_or_404(request, project_id, LEADS), actor=signed_in(request))
        return Response(status=204)


class TryToken(APIView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, project_id: int) -> Response:
        """Try the stored token on Prolific. 409 says why it failed."""
        keys.try_token(project_or_404(request, project_id, LEADS))
        return Response(status=204)


class SubmissionsFileSerializer(StrictSerializer):
    file = serializers.FileField(help_text="Prolific's CSV file of the study's submissions.")
    is_complete = serializers.BooleanField(
        default=False, help_text="It is this study's and up to date: leave out all that it does not list."
    )


class SubmissionsCheckedSerializer(serializers.Serializer):
    rows = serializers.IntegerField(help_text="Submissions in the file. The rest are the study's totals.")
    confirmed = serializers.IntegerField()
    unknown = serializers.IntegerField()
    left_out = serializers.IntegerField(help_text="For any reason.")
    unchecked = serializers.IntegerField(help_text="Not in the file, which may be older than they are.")


class VouchedSerializer(serializers.Serializer):
    vouched = serializers.IntegerField()


class BringBackSerializer(StrictSerializer):
    note = serializers.CharField(max_length=recount.MAX_NOTE, help_text="How the person agreed.")


class RecordedStatusSerializer(StrictSerializer):
    platform_status = serializers.CharField(allow_blank=True, help_text="RETURNED, REJECTED or empty.")


class BacklogSerializer(serializers.Serializer):
    places = serializers.IntegerField(help_text="Submissions that keep their place and slots.")
    exports = serializers.ListField(child=serializers.IntegerField())
    releases = serializers.ListField(child=serializers.IntegerField())


class ClearBacklogSerializer(StrictSerializer):
    reopen_places = serializers.BooleanField(default=False)
    withdraw_files = serializers.BooleanField(default=False)


class SubmissionsFile(APIView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=SubmissionsFileSerializer, responses=SubmissionsCheckedSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Check the submissions against Prolific's file. A faulty file changes nothing."""
        study = led_study(request, pk)
        asked = validated(SubmissionsFileSerializer(data=request.data))
        checked = check_against_file(study, actor=signed_in(request), **asked)
        return Response(SubmissionsCheckedSerializer(checked).data)


class Vouch(APIView):
    @extend_schema(request=ConfirmedRequestSerializer, responses=VouchedSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Vouch for the submissions that are unchecked now. The methods paragraph will say so."""
        study = led_study(request, pk)
        validated(ConfirmedRequestSerializer(data=request.data))
        return Response({"vouched": confirmation.vouch(study, actor=signed_in(request))})


class BringBack(APIView):
    @extend_schema(request=BringBackSerializer, responses=StudySubmissionSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Record that the person agreed to the use of their returned work, which then counts."""
        participation = participation_or_404(request, pk)
        asked = validated(BringBackSerializer(data=request.data))
        recount.bring_back(participation, actor=signed_in(request), **asked)
        return submission_response(participation)

    @extend_schema(responses={200: StudySubmissionSerializer})
    def delete(self, request: Request, pk: int) -> Response:
        """Leave it out again."""
        participation = participation_or_404(request, pk)
        recount.take_back_agreement(participation, actor=signed_in(request))
        return submission_response(participation)


class RecordStatus(APIView):
    @extend_schema(request=RecordedStatusSerializer, responses=StudySubmissionSerializer)
    def put(self, request: Request, pk: int) -> Response:
        """Record a return or a rejection on a platform other than Prolific."""
        participation = participation_or_404(request, pk)
        status = validated(RecordedStatusSerializer(data=request.data))["platform_status"]
        sync.record_status(participation, status, actor=signed_in(request))
        return submission_response(participation)


class Backlog(APIView):
    @extend_schema(responses=BacklogSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The places and files of work that an upgrade left out."""
        return Response(BacklogSerializer(_ids(recount.backlog_of(led_study(request, pk)))).data)

    @extend_schema(request=ClearBacklogSerializer, responses=BacklogSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Reopen those places, withdraw those files, or both. Gives what was done."""
        study = led_study(request, pk)
        asked = validated(ClearBacklogSerializer(data=request.data))
        done = recount.clear_backlog(
            study, reopens=asked["reopen_places"], withdraws=asked["withdraw_files"], actor=signed_in(request)
        )
        return Response(BacklogSerializer(_ids(done)).data)


def _ids(backlog: recount.Backlog) -> dict[str, object]:
    exports, releases = ([file.pk for file in files] for files in (backlog.exports, backlog.releases))
    return {"places": backlog.places, "exports": exports, "releases": releases}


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
    path("batches/<id:pk>/study/submissions/file/", SubmissionsFile.as_view(), name="submissions_file"),
    path("batches/<id:pk>/study/submissions/vouch/", Vouch.as_view(), name="vouch_for_submissions"),
    path("batches/<id:pk>/study/submissions/backlog/", Backlog.as_view(), name="submissions_backlog"),
    path("participations/<id:pk>/bring-back/", BringBack.as_view(), name="bring_back_submission"),
    path("participations/<id:pk>/platform-status/", RecordStatus.as_view(), name="record_platform_status"),
]
