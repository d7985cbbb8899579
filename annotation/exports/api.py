from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema, extend_schema_view
from rest_framework import generics
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, signed_in
from accounts.api.files import SendsFile
from accounts.api.strict import validated
from annotation.exports.creation import start_export
from annotation.exports.deletion import delete_export
from annotation.exports.download import download_response
from annotation.exports.models import Export
from annotation.exports.selectors import exportable_batches, exportable_datasets, exports_for
from annotation.exports.serializers import ExportFilterSerializer, ExportSerializer, NewExportSerializer
from annotation.exports.withdrawal import start_successor
from datasets.formats import WRITERS

CONTENT_TYPES = sorted({writer.content_type.partition(";")[0] for writer in WRITERS.values()})


@extend_schema_view(get=extend_schema(parameters=[ExportFilterSerializer]))
class ExportList(generics.ListAPIView):
    """The exports of the projects where you are a lead or a reader."""

    queryset = Export.objects.none()
    serializer_class = ExportSerializer

    def get_queryset(self) -> QuerySet[Export]:
        filters = validated(ExportFilterSerializer(data=self.request.query_params))
        wanted = {key: value for key, value in filters.items() if value is not None}
        return exports_for(signed_in(self.request)).filter(**wanted)

    @extend_schema(request=NewExportSerializer, responses={201: ExportSerializer})
    def post(self, request: Request) -> Response:
        """Start an export. Poll its `job`, then fetch its `file_url`."""
        user, asked = signed_in(request), validated(NewExportSerializer(data=request.data))
        batch = dataset = None
        if asked.get("batch") is not None:
            batch = get_object_or_404(exportable_batches(user), pk=asked["batch"])
        else:
            dataset = get_object_or_404(exportable_datasets(user), pk=asked["dataset"])
        export = start_export(
            dataset=dataset,
            batch=batch,
            format=asked["format"],
            labels=asked.get("labels"),
            splits=asked.get("splits"),
            seed=asked["seed"],
            include_surplus=asked["include_surplus"],
            include_excluded=asked["include_excluded"],
            include_gold=asked["include_gold"],
            actor=user,
        )
        location = reverse("api:export", args=[export.pk])
        return Response(self.get_serializer(export).data, status=201, headers={"Location": location})


class ExportDetail(generics.RetrieveAPIView):
    """One export. Its counts, size and checksum are filled in when its state is `done`."""

    queryset = Export.objects.none()
    serializer_class = ExportSerializer

    def get_queryset(self) -> QuerySet[Export]:
        return exports_for(signed_in(self.request))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Delete an export and its file, and stop its job. For leads."""
        user = signed_in(request)
        delete_export(get_object_or_404(exports_for(user, LEADS), pk=pk), actor=user)
        return Response(status=204)


class ExportSuccessor(APIView):
    @extend_schema(request=None, responses={201: ExportSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Start a withdrawn export afresh, with the data as it is now. Safe to repeat."""
        user = signed_in(request)
        successor = start_successor(get_object_or_404(exports_for(user), pk=pk), actor=user)
        return Response(ExportSerializer(successor, context={"request": request}).data, status=201)


class ExportFile(SendsFile):
    @extend_schema(
        parameters=[
            OpenApiParameter("Range", str, "header", description="One range, such as `bytes=1000-`."),
            OpenApiParameter("If-Range", str, "header", description="Use `Range` only if this is the ETag."),
            OpenApiParameter("If-None-Match", str, "header", description="Answer 304 if this is the ETag."),
            OpenApiParameter("ETag", str, "header", response=[200, 206, 304], description="SHA-256, quoted."),
        ],
        responses={
            **{
                (status, content_type): OpenApiResponse(OpenApiTypes.BINARY, description)
                for status, description in ((200, "The file."), (206, "The range that was asked for."))
                for content_type in CONTENT_TYPES
            },
            304: OpenApiResponse(description="You already have this file."),
        },
    )
    def get(self, request: Request, pk: int) -> HttpResponseBase:
        """Download the file. 409 until the job is done or if it failed, 410 if withdrawn or lost."""
        export = get_object_or_404(exports_for(signed_in(request)), pk=pk)
        return download_response(request, export)


urlpatterns = [
    path("exports/", ExportList.as_view(), name="exports"),
    path("exports/<id:pk>/", ExportDetail.as_view(), name="export"),
    path("exports/<id:pk>/file/", ExportFile.as_view(), name="export_file"),
    path("exports/<id:pk>/successor/", ExportSuccessor.as_view(), name="export_successor"),
]
