from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema, extend_schema_view
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, signed_in
from annotation.exports.formats import DEFAULT_FORMAT, FORMAT_CHOICES
from annotation.exports.services import check_format, check_labels, start_export
from annotation.exports.splits import MAX_SEED, check_shares
from annotation.exports.storage import delete_export
from annotation.exports.withdrawal import start_successor
from annotation.http.access.exports import export_or_404, exportable_batches, exportable_datasets, exports_for
from annotation.http.downloads.files import download_response
from annotation.models.exports import Export
from common.api.schema import SendsFile
from common.api.validation import ListField, StrictSerializer, validated
from common.forms import absolute_url
from common.refusal import Refusal
from datasets.formats import WRITERS
from datasets.formats.writer import LABELS
from jobs.models import JobState


def _id_field(help_text: str) -> serializers.IntegerField:
    return serializers.IntegerField(
        required=False, allow_null=True, min_value=0, max_value=2**63 - 1, help_text=help_text
    )


class NewExportSerializer(StrictSerializer):
    batch = _id_field("Export this batch's conversations and labels. Give this or `dataset`.")
    dataset = _id_field("Export this dataset with all its annotations and resolutions.")
    format = serializers.ChoiceField(
        FORMAT_CHOICES,
        default=DEFAULT_FORMAT,
        error_messages={"invalid_choice": f"Choose one of: {', '.join(dict(FORMAT_CHOICES))}."},
    )
    labels = serializers.ChoiceField(
        LABELS,
        required=False,
        help_text="Raw answers, resolved labels or both. By default, the format's own.",
    )
    splits = ListField(
        child=serializers.IntegerField(min_value=0, max_value=100),
        min_length=3,
        max_length=3,
        required=False,
        allow_null=True,
        help_text="Percentages for train, validation and test, such as `[80, 10, 10]`.",
    )
    seed = serializers.IntegerField(
        default=0, min_value=0, max_value=MAX_SEED, help_text="The same seed gives the same splits."
    )
    include_surplus = serializers.BooleanField(
        default=False, help_text="Add the ratings that came in when no slot was left, marked in their `meta`."
    )
    include_excluded = serializers.BooleanField(
        default=False, help_text="Add the ratings of excluded workers, marked in their `meta`."
    )
    include_gold = serializers.BooleanField(
        default=False, help_text="Add the ratings of gold items, marked in their `meta`."
    )

    def validate_splits(self, shares: list[int] | None) -> list[int] | None:
        try:
            if shares:
                check_shares(shares)
        except Refusal as refusal:
            raise serializers.ValidationError(str(refusal)) from None
        return shares

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if (attrs.get("batch") is None) == (attrs.get("dataset") is None):
            raise serializers.ValidationError("Give either `batch` or `dataset`.")
        for field, check in (("format", check_format), ("labels", check_labels)):
            try:
                check(attrs["format"], attrs)
            except Refusal as refusal:
                raise serializers.ValidationError({field: str(refusal)}) from None
        return attrs


class ExportFilterSerializer(serializers.Serializer):
    project = _id_field("Only this project's exports.")
    dataset = _id_field("Only the exports of this dataset and of its batches.")
    batch = _id_field("Only this batch's exports.")


class ExportSerializer(serializers.ModelSerializer):
    state = serializers.ChoiceField(JobState.choices, read_only=True)
    error = serializers.CharField(read_only=True, allow_null=True)
    labels = serializers.ChoiceField(LABELS, read_only=True)
    splits = ListField(
        child=serializers.IntegerField(), source="options.splits", default=None, allow_null=True
    )
    seed = serializers.IntegerField(source="options.seed", default=0)
    split_counts = serializers.DictField(child=serializers.IntegerField(), read_only=True)
    notes = ListField(child=serializers.CharField(), read_only=True)
    include_surplus = serializers.BooleanField(source="options.include_surplus", default=False)
    include_excluded = serializers.BooleanField(source="options.include_excluded", default=False)
    include_gold = serializers.BooleanField(source="options.include_gold", default=False)
    file_name = serializers.CharField(read_only=True)
    file_url = serializers.SerializerMethodField()

    class Meta:
        model = Export
        fields = [
            "id",
            "job",
            "project",
            "dataset",
            "batch",
            "format",
            "labels",
            "splits",
            "seed",
            "include_surplus",
            "include_excluded",
            "include_gold",
            "state",
            "error",
            "conversation_count",
            "annotation_count",
            "answer_count",
            "resolution_count",
            "split_counts",
            "notes",
            "left_out_count",
            "withdrawn_at",
            "withdrawn_reason",
            "successor",
            "size",
            "sha256",
            "file_name",
            "file_url",
            "created_at",
        ]
        read_only_fields = fields

    def get_file_url(self, export: Export) -> str:
        return absolute_url(self.context["request"], reverse("api:export_file", args=[export.pk]))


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
        delete_export(export_or_404(request, pk, LEADS), actor=signed_in(request))
        return Response(status=204)


class ExportSuccessor(APIView):
    @extend_schema(request=None, responses={201: ExportSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Start a withdrawn export afresh, with the data as it is now. Safe to repeat."""
        successor = start_successor(export_or_404(request, pk), actor=signed_in(request))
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
        export = export_or_404(request, pk)
        return download_response(request, export)


urlpatterns = [
    path("exports/", ExportList.as_view(), name="exports"),
    path("exports/<id:pk>/", ExportDetail.as_view(), name="export"),
    path("exports/<id:pk>/file/", ExportFile.as_view(), name="export_file"),
    path("exports/<id:pk>/successor/", ExportSuccessor.as_view(), name="export_successor"),
]
