from typing import Any

from django.urls import reverse
from rest_framework import serializers

from accounts.api.fields import ListField
from accounts.api.strict import StrictSerializer
from accounts.links import absolute_url
from accounts.refusal import Refusal
from annotation.exports.creation import check_format, check_labels
from annotation.exports.formats import DEFAULT_FORMAT, FORMAT_CHOICES
from annotation.exports.models import Export
from annotation.exports.splits import MAX_SEED, check_shares
from datasets.formats.writing import LABELS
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
