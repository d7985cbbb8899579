"""REST for sending files: the size check, the preview, and trying again."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, project_or_404, signed_in
from accounts.models import User
from common.api.validation import StrictSerializer, validated
from common.refusal import Refusal
from datasets.access import dataset_or_404
from datasets.formats import READERS
from datasets.formats.files.encoding import named_encoding
from datasets.formats.people import named_person
from datasets.importing.columns import checked_options
from datasets.importing.preview import preview_of
from datasets.importing.uploads import UploadPlan, add_files, retry_imports
from datasets.models import Dataset, MaskingMode, Upload
from datasets.storage import all_sent_with, storing
from datasets.stores.deletion import delete_now
from datasets.upload_handlers import receive_files


class DatasetFileSerializer(StrictSerializer):
    file = serializers.ListField(
        child=serializers.FileField(),
        allow_empty=False,
        help_text="One part or several. Files sent together are each other's companions.",
    )
    format = serializers.CharField(
        default="", allow_blank=True, help_text="A reader's key. By default the content decides."
    )
    columns = serializers.JSONField(default=dict, help_text="A JSON object that names a table's columns.")
    person = serializers.CharField(
        default="",
        allow_blank=True,
        help_text="The contributor's id for an account export, and for any conversation that names nobody.",
    )
    force = serializers.BooleanField(default=False, help_text="Import even a file that looks misread.")
    encoding = serializers.CharField(
        default="",
        allow_blank=True,
        help_text="Such as `cp1250`. By default it is guessed.",
    )

    def validate_encoding(self, name: str) -> str:
        try:
            return named_encoding(name)
        except ValueError as error:
            raise serializers.ValidationError(str(error)) from None

    def validate_format(self, format: str) -> str:
        if format and format not in READERS:
            raise serializers.ValidationError(f"Choose one of: {', '.join(READERS)}.")
        return format

    def validate_columns(self, columns: Any) -> dict[str, Any]:
        try:
            return checked_options(columns)
        except Refusal as refusal:
            raise serializers.ValidationError(str(refusal)) from None

    def validate_person(self, person: str) -> str:
        try:
            return named_person(person)
        except ValueError as error:
            raise serializers.ValidationError(str(error)) from None


def reader_options(fields: dict[str, Any]) -> dict[str, Any]:
    """From a DatasetFileSerializer's validated data."""
    return {
        **fields["columns"],
        **{key: fields[key] for key in ("person", "encoding", "force") if fields[key]},
    }


class RetrySerializer(serializers.Serializer):
    masking = serializers.ChoiceField(MaskingMode.choices, default=MaskingMode.FULL, help_text="Not `off`.")


class FileStartedSerializer(serializers.Serializer):
    name = serializers.CharField()
    job = serializers.IntegerField(source="job_id")
    upload = serializers.IntegerField(source="pk")


class ImportStartedSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="last.dataset_id", help_text="The dataset.")
    job = serializers.IntegerField(
        source="last.job_id", help_text="Poll it at jobs/ID/. Of several, this one ends last."
    )
    upload = serializers.IntegerField(source="last.pk", help_text="Its report is at uploads/ID/report/.")
    files = FileStartedSerializer(many=True, help_text="Each import. Any one of them can fail.")


class TakesFiles(APIView):
    parser_classes = [MultiPartParser]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        receive_files(request._request)


def start_imports(dataset: Dataset, fields: dict[str, Any], user: User) -> Response:
    uploads = add_files(
        dataset, fields["file"], actor=user, format=fields["format"], options=reader_options(fields)
    )
    return _started(uploads)


def _started(uploads: list[Upload]) -> Response:
    return Response(ImportStartedSerializer({"last": uploads[-1], "files": uploads}).data, status=201)


class Retry(APIView):
    @extend_schema(request=RetrySerializer, responses={201: ImportStartedSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Start again the imports that stopped for want of the name model. 409 if there are none."""
        dataset = dataset_or_404(request, pk, LEADS)
        given = validated(RetrySerializer(data=request.data))
        return _started(retry_imports(dataset, masking=given["masking"], actor=signed_in(request)))


# These name each field that may be shown, since a preview also holds unmasked text.


class PreviewTurnSerializer(serializers.Serializer):
    role = serializers.CharField()
    length = serializers.IntegerField(help_text="In characters.")
    alternative_count = serializers.IntegerField()


class PreviewConversationSerializer(serializers.Serializer):
    line = serializers.IntegerField()
    turn_count = serializers.IntegerField()
    persona_count = serializers.IntegerField()
    label_count = serializers.IntegerField()
    turns = PreviewTurnSerializer(many=True, help_text="The first few.")


class PreviewNoteSerializer(serializers.Serializer):
    line = serializers.IntegerField()
    kind = serializers.CharField()
    message = serializers.CharField()


class PreviewTableSerializer(serializers.Serializer):
    layout = serializers.CharField(allow_null=True, help_text="A row is a turn, exchange or conversation.")
    columns = serializers.SerializerMethodField(help_text="Each part's column, counted from 1.")

    def get_columns(self, table: dict[str, Any]) -> dict[str, int]:
        return {part: table["columns"].index(name) + 1 for part, name in table["mapping"].items()}


class FilePreviewSerializer(serializers.Serializer):
    name = serializers.CharField()
    format = serializers.CharField()
    error = serializers.CharField(help_text="Why the file cannot be imported; empty if it can.")
    doubt = serializers.CharField(help_text="Why it looks misread. Without `force`, this is the error too.")
    is_companion = serializers.BooleanField(help_text="It holds no chat, but completes another file.")
    is_whole = serializers.BooleanField(help_text="If false, the counts cover only the file's start.")
    estimate = serializers.IntegerField(allow_null=True, help_text="Of its conversations, if not whole.")
    conversation_count = serializers.IntegerField()
    turn_count = serializers.IntegerField()
    person_count = serializers.IntegerField(help_text="Different contributors among those conversations.")
    skipped_count = serializers.IntegerField()
    notes = PreviewNoteSerializer(many=True, help_text="The first lines of its report.")
    conversations = PreviewConversationSerializer(many=True, help_text="The shape of the first few.")
    table = PreviewTableSerializer(allow_null=True)


class PreviewSerializer(serializers.Serializer):
    files = FilePreviewSerializer(many=True)


class Preview(TakesFiles):
    @extend_schema(request=DatasetFileSerializer, responses=PreviewSerializer)
    def post(self, request: Request, project_id: int) -> Response:
        """What an import would make of the files, without their text. Nothing is kept."""
        project_or_404(request, project_id, LEADS)
        fields = validated(DatasetFileSerializer(data=request.data))
        with storing(fields["file"]) as stored:
            files = [
                preview_of(UploadPlan(file, fields["format"], reader_options(fields)), stored)
                | {"name": file.name}
                for file in stored
            ]
        delete_now(all_sent_with(stored[0].stored_name))
        return Response(PreviewSerializer({"files": files}).data)
