from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, serializers
from rest_framework.exceptions import PermissionDenied, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, project_or_404, signed_in
from common.api.pagination import Cursor
from common.api.validation import ListField
from common.refusal import Refusal
from datasets.access import conversations_for, dataset_or_404, datasets_for, uploads_for
from datasets.api.content_warnings import ConversationWarning
from datasets.api.imports import (
    DatasetFileSerializer,
    ImportStartedSerializer,
    Preview,
    Retry,
    TakesFiles,
    start_imports,
)
from datasets.counts import add_totals, with_figures, with_note_counts
from datasets.filters import filter_conversations
from datasets.importing import create_dataset, summarise
from datasets.importing.uploads import waits_for_model
from datasets.lifecycle import MAX_NAME_LENGTH, delete_dataset, rename_dataset
from datasets.models import Conversation, Dataset, MaskingMode, Upload, UploadNote
from datasets.policy import LISTS, SETTINGS, change_settings, checked_list, sees_lists
from datasets.records import load_records
from jobs.models import JobState


class _MaskList(ListField):
    def __init__(self, help_text: str) -> None:
        child = serializers.CharField(allow_blank=True)
        super().__init__(child=child, required=False, write_only=True, help_text=help_text)

    def to_internal_value(self, data: Any) -> list[str]:
        try:
            return checked_list(super().to_internal_value(data))
        except Refusal as refusal:
            raise serializers.ValidationError(str(refusal)) from None


class MaskingSettingsSerializer(serializers.Serializer):
    always_mask = _MaskList("Text to mask wherever it stands. No reply shows it.")
    never_mask = _MaskList("Text to leave as it is. No reply shows it.")
    masks_places = serializers.BooleanField(required=False, help_text="Mask places and organisations.")
    masks_public_names = serializers.BooleanField(
        required=False, help_text="Mask public figures and well-known characters too."
    )
    requires_review = serializers.BooleanField(
        required=False, help_text="Keep each conversation from workers and exports until it is reviewed."
    )


class DatasetSerializer(MaskingSettingsSerializer, serializers.ModelSerializer):
    conversation_count = serializers.IntegerField(read_only=True)
    turn_count = serializers.IntegerField(read_only=True)
    mask_count = serializers.IntegerField(read_only=True)
    is_importing = serializers.BooleanField(read_only=True)
    names_are_masked = serializers.SerializerMethodField(help_text="Whether the model read every file.")

    class Meta:
        model = Dataset
        fields = [
            *("id", "project", "name", "masking", "names_are_masked", "has_old_masks", "is_importing"),
            *("always_mask", "never_mask", "masks_places", "masks_public_names", "requires_review"),
            *("conversation_count", "turn_count", "mask_count", "created_at"),
        ]
        read_only_fields = ["project", "masking", "has_old_masks"]

    def get_names_are_masked(self, dataset: Any) -> bool:
        return dataset.masking == MaskingMode.FULL and not dataset.has_files_without_model


class DatasetQuerySerializer(serializers.Serializer):
    project = serializers.IntegerField(
        required=False, min_value=0, max_value=2**63 - 1, help_text="Only this project's datasets."
    )
    name = serializers.CharField(required=False, help_text="The whole name.")


class NewDatasetSerializer(MaskingSettingsSerializer, DatasetFileSerializer):
    project = serializers.IntegerField()
    name = serializers.CharField(max_length=MAX_NAME_LENGTH)
    masking = serializers.ChoiceField(MaskingMode.choices, default=MaskingMode.FULL)


class UploadSerializer(serializers.ModelSerializer):
    state = serializers.ChoiceField(
        JobState.choices, source="job.state", read_only=True, default=JobState.DONE
    )
    summary = serializers.SerializerMethodField()
    can_retry = serializers.SerializerMethodField(help_text="Whether datasets/ID/retry/ would take it up.")
    skipped_count = serializers.IntegerField(read_only=True, help_text="Report lines of the kind `skipped`.")
    altered_count = serializers.IntegerField(read_only=True, help_text="Report lines of the kind `altered`.")

    class Meta:
        model = Upload
        fields = [
            *("id", "dataset", "job", "state", "summary", "name", "size", "format", "conversation_count"),
            *("turn_count", "mask_count", "duplicate_count", "skipped_count", "altered_count", "created_at"),
            *("kept_out_count", "erased_count", "masking", "can_retry", "language_warning"),
        ]
        read_only_fields = fields

    def get_can_retry(self, upload: Upload) -> bool:
        return waits_for_model(upload)

    def get_summary(self, upload: Upload) -> str:
        return summarise(upload)


class UploadNoteSerializer(serializers.ModelSerializer):
    can_allow = serializers.SerializerMethodField(help_text="An erasure kept it out: see uploads/ID/allow/.")

    class Meta:
        model = UploadNote
        fields = ["id", "line", "kind", "message", "can_allow"]
        read_only_fields = fields

    def get_can_allow(self, note: UploadNote) -> bool:
        return bool(note.fingerprint) and note.allowed_at is None


class StoredTurnSerializer(serializers.Serializer):
    role = serializers.CharField()
    text = serializers.CharField()
    speaker = serializers.CharField(allow_null=True)
    alternatives = ListField(child=serializers.DictField())
    meta = serializers.DictField()
    masks = ListField(child=serializers.DictField(), required=False)


class StoredConversationSerializer(serializers.Serializer):
    """As in Turnmark JSONL, masked. Labels come with an export."""

    pk = serializers.IntegerField(help_text="For conversations/PK/.")
    id = serializers.CharField(help_text="The id of files and exports.")
    meta = serializers.DictField()
    personas = ListField(child=serializers.DictField())
    contributor = serializers.DictField(required=False)
    turns = StoredTurnSerializer(many=True)


_FILTERS = [
    OpenApiParameter("q", description="Text in a masked turn, the title or the id, in any letter case."),
    OpenApiParameter("upload", int, description="Only conversations from this file."),
    OpenApiParameter("meta_key", description="Only conversations whose metadata, or a turn's, has this key."),
    OpenApiParameter(
        "meta_value", description="The text, number, `true`, `false` or `null` under `meta_key`."
    ),
    OpenApiParameter("min_turns", int),
    OpenApiParameter("max_turns", int),
    OpenApiParameter("masked", bool, description="Whether any turn has a mask."),
]


class DatasetList(TakesFiles, generics.ListAPIView):
    serializer_class = DatasetSerializer

    def get_queryset(self) -> QuerySet[Dataset]:
        query = DatasetQuerySerializer(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        return with_figures(datasets_for(signed_in(self.request)).filter(**query.validated_data))

    def paginate_queryset(self, queryset: Any) -> Any:
        page = super().paginate_queryset(queryset)
        add_totals(page or [])
        return page

    @extend_schema(parameters=[DatasetQuerySerializer])
    def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """The datasets of the projects that you lead or review."""
        return self.list(request)

    @extend_schema(request=NewDatasetSerializer, responses={201: ImportStartedSerializer})
    def post(self, request: Request) -> Response:
        """Make a dataset from a file. Its conversations appear, masked, when the job is done."""
        user, given = signed_in(request), NewDatasetSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        fields = given.validated_data
        project = project_or_404(request, fields["project"], LEADS)
        dataset = create_dataset(
            project=project, name=fields["name"], masking=fields["masking"], actor=user, **_settings(fields)
        )
        try:
            return start_imports(dataset, fields, user)
        except Refusal:
            # The caller never learns its id.
            delete_dataset(dataset, actor=user)
            raise


def _settings(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: fields[key] for key in SETTINGS if key in fields}


class DatasetDetail(generics.RetrieveAPIView):
    """A dataset and its figures."""

    serializer_class = DatasetSerializer

    def get_queryset(self) -> QuerySet[Dataset]:
        return with_figures(datasets_for(signed_in(self.request)))

    def get_object(self) -> Dataset:
        dataset: Dataset = super().get_object()
        add_totals([dataset])
        return dataset

    def patch(self, request: Request, pk: int) -> Response:
        """Rename a dataset, or change how later files are masked. The lists need the privacy grant."""
        user = signed_in(request)
        dataset = get_object_or_404(with_figures(datasets_for(user, LEADS)), pk=pk)
        given = DatasetSerializer(data=request.data, partial=True)
        given.is_valid(raise_exception=True)
        fields = given.validated_data
        if fields.keys() & LISTS and not sees_lists(user, dataset):
            raise PermissionDenied("Only someone with the privacy grant can change the lists.")
        if "name" in fields:
            rename_dataset(dataset, name=fields["name"], actor=user)
        change_settings(dataset, actor=user, **_settings(fields))
        add_totals([dataset])
        return Response(DatasetSerializer(dataset).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Delete a dataset with its labels and exports. 409 while it has batches or an unfinished job."""
        delete_dataset(dataset_or_404(request, pk, LEADS), actor=signed_in(request))
        return Response(status=204)


class DatasetFiles(TakesFiles, generics.ListAPIView):
    """The files that a dataset was given, and what became of each."""

    serializer_class = UploadSerializer
    queryset = Upload.objects.none()

    def filter_queryset(self, queryset: QuerySet[Any, Any]) -> QuerySet[Any, Any]:
        dataset = dataset_or_404(self.request, self.kwargs["pk"])
        return with_note_counts(dataset.uploads.select_related("job"))

    @extend_schema(request=DatasetFileSerializer, responses={201: ImportStartedSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Add files. Conversations that the dataset already has are not added again."""
        user = signed_in(request)
        dataset = dataset_or_404(request, pk, LEADS)
        given = DatasetFileSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        return start_imports(dataset, given.validated_data, user)


class UploadDetail(generics.RetrieveAPIView):
    """One file's import."""

    serializer_class = UploadSerializer

    def get_queryset(self) -> QuerySet[Upload]:
        return with_note_counts(uploads_for(signed_in(self.request)))


class _ByLine(Cursor):
    ordering = ("line", "pk")  # type: ignore[assignment]


class UploadReport(generics.ListAPIView):
    """Each row of a file that was skipped or altered, with its line and the reason."""

    serializer_class = UploadNoteSerializer
    pagination_class = _ByLine
    queryset = UploadNote.objects.none()

    def filter_queryset(self, queryset: QuerySet[Any, Any]) -> QuerySet[Any, Any]:
        return get_object_or_404(uploads_for(signed_in(self.request)), pk=self.kwargs["pk"]).notes.all()


class DatasetConversations(generics.GenericAPIView):
    queryset = Conversation.objects.none()

    @extend_schema(parameters=_FILTERS, responses=StoredConversationSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        """A dataset's masked conversations, in the order they were imported."""
        dataset = dataset_or_404(request, pk)
        params = {key: value for key, value in request.query_params.items() if key not in ("cursor", "limit")}
        try:
            conversations = filter_conversations(dataset, params)
        except Refusal as refusal:
            raise ValidationError(str(refusal)) from None
        page = self.paginate_queryset(conversations.only("pk")) or []
        return self.get_paginated_response(_records([conversation.pk for conversation in page]))


class ConversationDetail(APIView):
    @extend_schema(responses=StoredConversationSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """One masked conversation."""
        conversation = get_object_or_404(conversations_for(signed_in(request)).only("pk"), pk=pk)
        return Response(_records([conversation.pk])[0])


def _records(pks: list[int]) -> list[dict[str, Any]]:
    return [
        {"pk": pk} | {key: value for key, value in record.items() if key != "annotations"}
        for pk, record in load_records(Conversation.objects.filter(pk__in=pks))
    ]


urlpatterns = [
    path("datasets/", DatasetList.as_view(), name="datasets"),
    path("datasets/<id:pk>/", DatasetDetail.as_view(), name="dataset"),
    path("datasets/<id:pk>/files/", DatasetFiles.as_view(), name="dataset_files"),
    path("datasets/<id:pk>/conversations/", DatasetConversations.as_view(), name="dataset_conversations"),
    path("datasets/<id:pk>/retry/", Retry.as_view(), name="dataset_retry"),
    path("projects/<id:project_id>/import-preview/", Preview.as_view(), name="import_preview"),
    path("uploads/<id:pk>/", UploadDetail.as_view(), name="upload"),
    path("uploads/<id:pk>/report/", UploadReport.as_view(), name="upload_report"),
    path("conversations/<id:pk>/", ConversationDetail.as_view(), name="conversation"),
    path("conversations/<id:pk>/content-warning/", ConversationWarning.as_view(), name="content_warning"),
]
