"""What only a lead does with a release over REST."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import generics
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, signed_in, visible
from annotation.api.exports import release_serializers
from annotation.exports.release_withdrawal import withdraw_release
from annotation.http.access.exports import access_request_or_404, release_or_404
from annotation.http.downloads.releases import key_response
from annotation.http.release_requests import approve_and_tell, deny_and_tell
from annotation.models.batches import Batch
from annotation.models.releases import AccessRequest, Download, Release
from annotation.releases.access_requests import set_gate
from annotation.releases.field_summary import count_people, survey_fields
from annotation.releases.lifecycle import override_scan, start_successor
from common.api.schema import SendsFile
from common.api.validation import validated
from common.forms import absolute_url
from datasets.models import Dataset


def _shown(request: Request, release: Release, status: int = 200) -> Response:
    return Response(
        release_serializers.ReleaseSerializer(release, context={"request": request}).data, status=status
    )


class DatasetFields(APIView):
    model: Any = Dataset

    @extend_schema(
        parameters=[release_serializers.FieldChoiceSerializer],
        responses=release_serializers.FieldSurveySerializer,
    )
    def get(self, request: Request, pk: int) -> Response:
        """The opt-in fields that a release could hold, and how many people are unique by the chosen ones."""
        subject = get_object_or_404(visible(self.model.objects.all(), signed_in(request), LEADS), pk=pk)
        asked = validated(release_serializers.FieldChoiceSerializer(data=request.query_params))
        survey = survey_fields(subject)
        release_serializers.check_fields(asked["fields"], survey)
        uniqueness = count_people(subject, asked["fields"], asked["coarsen"])
        return Response(
            release_serializers.FieldSurveySerializer(vars(survey) | {"uniqueness": uniqueness}).data
        )


class BatchFields(DatasetFields):
    model = Batch


class Key(SendsFile):
    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR})
    def get(self, request: Request, pk: int) -> HttpResponse:
        """Each fresh id beside the id that it stands for. The audit log records the download."""
        return key_response(release_or_404(request, pk, LEADS), signed_in(request))


class Scan(APIView):
    @extend_schema(responses=release_serializers.ReleaseScanSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Where the last scan found personal data: the first 200 places."""
        return Response(release_serializers.ReleaseScanSerializer(release_or_404(request, pk, LEADS)).data)


class Override(APIView):
    @extend_schema(
        request=release_serializers.ScanOverrideSerializer, responses=release_serializers.ReleaseSerializer
    )
    def post(self, request: Request, pk: int) -> Response:
        """Publish despite the findings. For a lead who may read unmasked text."""
        release = release_or_404(request, pk, LEADS)
        override_scan(
            release,
            **validated(release_serializers.ScanOverrideSerializer(data=request.data)),
            actor=signed_in(request),
        )
        return _shown(request, release)


class Withdraw(APIView):
    @extend_schema(request=None, responses=release_serializers.ReleaseSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Delete the files and the sample for good, and keep the manifest."""
        release = release_or_404(request, pk, LEADS)
        withdraw_release(release, actor=signed_in(request))
        return _shown(request, release)


class Successor(APIView):
    @extend_schema(request=None, responses={201: release_serializers.ReleaseSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Build a held, withdrawn or failed release afresh, with the data as it is now. Safe to repeat."""
        return _shown(
            request, start_successor(release_or_404(request, pk, LEADS), actor=signed_in(request)), 201
        )


class Page(APIView):
    @extend_schema(responses=release_serializers.ReleasePageSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The settings of the public page."""
        release = release_or_404(request, pk, LEADS)
        page = {"is_public": release.is_public, "terms": release.terms}
        sample = [conversation["id"] for conversation in release.sample]
        return Response(page | {"sample": sample, "url": absolute_url(request, release.public_path)})

    @extend_schema(
        request=release_serializers.ReleasePageSerializer, responses=release_serializers.ReleasePageSerializer
    )
    def put(self, request: Request, pk: int) -> Response:
        """Open, change or close the public page."""
        release = release_or_404(request, pk, LEADS)
        set_gate(
            release,
            **validated(release_serializers.ReleasePageSerializer(data=request.data)),
            actor=signed_in(request),
        )
        return self.get(request, pk)


class Requests(generics.ListAPIView):
    """Who has asked for the release, with the terms that they accepted."""

    queryset = AccessRequest.objects.none()
    serializer_class = release_serializers.AccessRequestSerializer

    def get_queryset(self) -> QuerySet[AccessRequest]:
        return release_or_404(self.request, self.kwargs["pk"], LEADS).requests.all()


class Downloads(generics.ListAPIView):
    """The download log."""

    queryset = Download.objects.none()
    serializer_class = release_serializers.ReleaseDownloadSerializer

    def get_queryset(self) -> QuerySet[Download]:
        return release_or_404(self.request, self.kwargs["pk"], LEADS).downloads.all()


class Approve(APIView):
    @extend_schema(
        request=release_serializers.AccessApprovalSerializer,
        responses=release_serializers.AccessGrantSerializer,
    )
    def post(self, request: Request, pk: int) -> Response:
        """Give access, for some days or for good. The link and token are shown once. Old ones end."""
        access = access_request_or_404(request, pk)
        grant = approve_and_tell(
            request, access, **validated(release_serializers.AccessApprovalSerializer(data=request.data))
        )
        return Response(release_serializers.AccessGrantSerializer(grant).data)


class Deny(APIView):
    @extend_schema(request=None, responses=release_serializers.AccessRequestSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Refuse a request that waits, or revoke one that was approved."""
        access = access_request_or_404(request, pk)
        deny_and_tell(request, access)
        return Response(release_serializers.AccessRequestSerializer(access).data)


urlpatterns = [
    path("datasets/<id:pk>/release-fields/", DatasetFields.as_view(), name="dataset_release_fields"),
    path("batches/<id:pk>/release-fields/", BatchFields.as_view(), name="batch_release_fields"),
    path("releases/<id:pk>/key/", Key.as_view(), name="release_key"),
    path("releases/<id:pk>/scan/", Scan.as_view(), name="release_scan"),
    path("releases/<id:pk>/override/", Override.as_view(), name="release_override"),
    path("releases/<id:pk>/withdraw/", Withdraw.as_view(), name="release_withdraw"),
    path("releases/<id:pk>/successor/", Successor.as_view(), name="release_successor"),
    path("releases/<id:pk>/page/", Page.as_view(), name="release_page"),
    path("releases/<id:pk>/requests/", Requests.as_view(), name="release_requests"),
    path("releases/<id:pk>/downloads/", Downloads.as_view(), name="release_downloads"),
    path("release-requests/<id:pk>/approve/", Approve.as_view(), name="release_approve"),
    path("release-requests/<id:pk>/deny/", Deny.as_view(), name="release_deny"),
]
