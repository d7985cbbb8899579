from django.core.files.uploadedfile import UploadedFile
from rest_framework import serializers

from datasets.importing import summarise
from datasets.lifecycle import MAX_NAME_LENGTH
from datasets.masking import NAMES_ARE_MASKED
from datasets.models import Dataset, MaskingMode, Upload, UploadNote
from jobs.models import JobState


class DatasetSerializer(serializers.ModelSerializer):
    conversation_count = serializers.IntegerField(read_only=True)
    turn_count = serializers.IntegerField(read_only=True)
    mask_count = serializers.IntegerField(read_only=True)
    is_importing = serializers.BooleanField(read_only=True)
    names_are_masked = serializers.SerializerMethodField()

    class Meta:
        model = Dataset
        fields = [
            *("id", "project", "name", "masking", "names_are_masked", "is_importing"),
            *("conversation_count", "turn_count", "mask_count", "created_at"),
        ]
        read_only_fields = ["project", "masking"]

    def get_names_are_masked(self, dataset: Dataset) -> bool:
        return NAMES_ARE_MASKED and dataset.masking == MaskingMode.FULL


class DatasetQuerySerializer(serializers.Serializer):
    project = serializers.IntegerField(
        required=False, min_value=0, max_value=2**63 - 1, help_text="Only this project's datasets."
    )


class DatasetFileSerializer(serializers.Serializer):
    file = serializers.FileField()

    def validate_file(self, file: UploadedFile) -> UploadedFile:
        # All but the last would be dropped in silence.
        if len(self.initial_data.getlist("file")) > 1:
            raise serializers.ValidationError(
                "Send one file a request. Add others with POST datasets/ID/files/."
            )
        return file


class NewDatasetSerializer(DatasetFileSerializer):
    project = serializers.IntegerField()
    name = serializers.CharField(max_length=MAX_NAME_LENGTH)
    masking = serializers.ChoiceField(MaskingMode.choices, default=MaskingMode.FULL)


class ImportStartedSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="dataset_id", help_text="The dataset.")
    job = serializers.IntegerField(source="job_id", help_text="Poll it at jobs/ID/.")
    upload = serializers.IntegerField(source="pk", help_text="Its report is at uploads/ID/report/.")


class UploadSerializer(serializers.ModelSerializer):
    state = serializers.ChoiceField(
        JobState.choices, source="job.state", read_only=True, default=JobState.DONE
    )
    summary = serializers.SerializerMethodField()
    skipped_count = serializers.IntegerField(read_only=True, help_text="Report lines of the kind `skipped`.")
    altered_count = serializers.IntegerField(read_only=True, help_text="Report lines of the kind `altered`.")

    class Meta:
        model = Upload
        fields = [
            *("id", "dataset", "job", "state", "summary", "name", "size", "format", "conversation_count"),
            *("turn_count", "mask_count", "duplicate_count", "skipped_count", "altered_count", "created_at"),
        ]
        read_only_fields = fields

    def get_summary(self, upload: Upload) -> str:
        return summarise(upload)


class UploadNoteSerializer(serializers.ModelSerializer):
    class Meta:
        model = UploadNote
        fields = ["line", "kind", "message"]
        read_only_fields = fields


class StoredTurnSerializer(serializers.Serializer):
    role = serializers.CharField()
    text = serializers.CharField()
    speaker = serializers.CharField(allow_null=True)
    alternatives = serializers.ListField(child=serializers.DictField())
    meta = serializers.DictField()
    masks = serializers.ListField(child=serializers.DictField(), required=False)


class StoredConversationSerializer(serializers.Serializer):
    """As in Turnmark JSONL, masked. Labels come with an export."""

    pk = serializers.IntegerField(help_text="For conversations/PK/.")
    id = serializers.CharField(help_text="The id of files and exports.")
    meta = serializers.DictField()
    personas = serializers.ListField(child=serializers.DictField())
    contributor = serializers.DictField(required=False)
    turns = StoredTurnSerializer(many=True)
