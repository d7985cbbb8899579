from typing import Any

from rest_framework import serializers

from accounts.api.fields import ListField
from accounts.refusal import Refusal
from datasets.importing import summarise
from datasets.importing.serializers import DatasetFileSerializer
from datasets.importing.uploads import waits_for_model
from datasets.lifecycle import MAX_NAME_LENGTH
from datasets.models import Dataset, MaskingMode, Upload, UploadNote
from datasets.policy import checked_list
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
