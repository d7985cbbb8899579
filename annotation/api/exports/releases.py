from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema, extend_schema_view
from rest_framework import generics
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import SAFE_METHODS, IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, signed_in, visible
from accounts.api.authentication import BearerAuthentication
from annotation.api.exports import release_management
from annotation.api.exports.release_serializers import (
    NewReleaseSerializer,
    ReleaseFilterSerializer,
    ReleaseSerializer,
    check_fields,
)
from annotation.http.access.exports import release_or_404, releases_for
from annotation.http.downloads.releases import CONTENT_TYPE, download_response
from annotation.models.batches import Batch
from annotation.models.releases import AccessRequest, Release
from annotation.releases.access_requests import TOKEN_PREFIX, find_access
from annotation.releases.details import Details
from annotation.releases.field_summary import survey_fields
from annotation.releases.lifecycle import delete_release, start_release
from common.api.schema import SendsFile
from common.api.validation import validated
from datasets.models import Dataset


class ReleaseAuthentication(BearerAuthentication):
    """Also takes an outsider's token, which no other view knows."""

    def authenticate(self, request: Request) -> Any:
        kind, _, secret = request.headers.get("Authorization", "").partition(" ")
        if kind.lower() != "bearer" or not secret.strip().startswith(TOKEN_PREFIX):
            return super().authenticate(request)
        access = find_access(secret.strip())
        if access is None:
            raise AuthenticationFailed("This token is unknown, has expired or has been revoked.")
        if request.method not in SAFE_METHODS:
            raise PermissionDenied("This token can only fetch its release.")
        return AnonymousUser(), access


class ReleaseScheme(OpenApiAuthenticationExtension):
    target_class = ReleaseAuthentication
    name = "bearerOrReleaseToken"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class HasAccess(IsAuthenticated):
    def has_permission(self, request: Request, view: APIView) -> bool:
        return isinstance(request.auth, AccessRequest) or super().has_permission(request, view)


class ReleaseView(generics.GenericAPIView):
    authentication_classes = (ReleaseAuthentication,)
    permission_classes = (HasAccess,)
    queryset = Release.objects.none()
    serializer_class = ReleaseSerializer

    def get_queryset(self) -> QuerySet[Release]:
        if isinstance(self.request.auth, AccessRequest):
            return Release.objects.filter(pk=self.request.auth.release_id)
        return releases_for(signed_in(self.request))


@extend_schema_view(get=extend_schema(parameters=[ReleaseFilterSerializer]))
class ReleaseList(ReleaseView, generics.ListAPIView):
    """The releases of the projects where you are a lead or a reader, or the one that your token opens."""

    def get_queryset(self) -> QuerySet[Release]:
        filters = validated(ReleaseFilterSerializer(data=self.request.query_params))
        return super().get_queryset().filter(**filters)

    @extend_schema(request=NewReleaseSerializer, responses={201: ReleaseSerializer})
    def post(self, request: Request) -> Response:
        """Start a release. For leads. Poll it until its `state` is no longer `building`."""
        user, asked = signed_in(request), validated(NewReleaseSerializer(data=request.data))
        subject: Batch | Dataset
        if "batch" in asked:
            subject = get_object_or_404(visible(Batch.objects.all(), user, LEADS), pk=asked.pop("batch"))
        else:
            subject = get_object_or_404(visible(Dataset.objects.all(), user, LEADS), pk=asked.pop("dataset"))
        if asked["fields"]:
            check_fields(asked["fields"], survey_fields(subject))
        name, version = asked.pop("name"), asked.pop("version")
        release = start_release(subject, name=name, version=version, details=Details(**asked), actor=user)
        location = reverse("api:release", args=[release.pk])
        return Response(self.get_serializer(release).data, status=201, headers={"Location": location})


class ReleaseDetail(ReleaseView, generics.RetrieveAPIView):
    """One release. A withdrawn one keeps its manifest."""

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Delete a release that was never published. For leads."""
        delete_release(release_or_404(request, pk, LEADS), actor=signed_in(request))
        return Response(status=204)


def _download_schema(operation_id: str, content_type: str, description: str) -> Any:
    schema = extend_schema(
        operation_id=operation_id,
        description=f"{description} 409 until the release is published, 410 once it is withdrawn.",
        parameters=[
            OpenApiParameter("Range", str, "header", description="One range, such as `bytes=1000-`."),
            OpenApiParameter("If-Range", str, "header", description="Use `Range` only if this is the ETag."),
            OpenApiParameter("If-None-Match", str, "header", description="Answer 304 if this is the ETag."),
            OpenApiParameter("ETag", str, "header", response=[200, 206, 304], description="SHA-256, quoted."),
        ],
        responses={
            (200, content_type): OpenApiResponse(OpenApiTypes.BINARY, "The file."),
            (206, content_type): OpenApiResponse(OpenApiTypes.BINARY, "The range that was asked for."),
            304: OpenApiResponse(description="You already have this file."),
        },
    )
    return extend_schema_view(get=schema)


class FileView(SendsFile, ReleaseView):
    def get(self, request: Request, pk: int, path: str | None = None) -> HttpResponseBase:
        by = request.auth if isinstance(request.auth, AccessRequest) else signed_in(request)
        return download_response(request, self.get_object(), path, by=by)


@_download_schema("releases_zip_retrieve", "application/zip", "Download the whole release.")
class ReleaseZip(FileView):
    pass


@_download_schema("releases_file_retrieve", CONTENT_TYPE, "Download one file by its path in the manifest.")
class ReleaseFile(FileView):
    pass


urlpatterns = [
    path("releases/", ReleaseList.as_view(), name="releases"),
    path("releases/<id:pk>/", ReleaseDetail.as_view(), name="release"),
    path("releases/<id:pk>/file/", ReleaseZip.as_view(), name="release_zip"),
    path("releases/<id:pk>/files/<path:path>", ReleaseFile.as_view(), name="release_file"),
    *release_management.urlpatterns,
]
