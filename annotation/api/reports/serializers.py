from typing import Any

import pydantic
from django.utils.translation import gettext as _
from rest_framework import serializers

from annotation.llm.labels.sources import ONE_MODEL
from annotation.reports.document import Where
from annotation.reports.spec import SOURCES
from common.api.validation import ListField

MAX_CONDITIONS = 20
_SOURCES = f"One of {', '.join(SOURCES)}, or `model.` and a run's id."


class ReportQuerySerializer(serializers.Serializer[Any]):
    source = serializers.CharField(  # type: ignore[assignment]
        required=False,
        help_text=f"{_SOURCES} By default a dataset's imported labels, or a batch's consensus.",
    )
    split = serializers.CharField(required=False, help_text="`dataset`, or `meta.` and a metadata key.")
    datasets = ListField(
        child=serializers.IntegerField(min_value=1),
        required=False,
        max_length=100,
        help_text="The datasets to set beside this one. By default, a split by dataset has them all.",
    )

    def validate_source(self, source: str) -> str:
        if source not in SOURCES and not source.startswith(ONE_MODEL):
            raise serializers.ValidationError(_SOURCES)
        return source


class ReportTurnsQuerySerializer(ReportQuerySerializer):
    where = serializers.CharField(
        default="{}", help_text="A cell's `where`, as JSON. By default, every turn."
    )
    page = serializers.IntegerField(min_value=1, default=1)

    def validate_where(self, text: str) -> Where:
        try:
            where = Where.model_validate_json(text)
        except pydantic.ValidationError:
            raise serializers.ValidationError(
                _("Give a cell's `where` as it came, written as JSON.")
            ) from None
        if len(where.conditions) > MAX_CONDITIONS:
            raise serializers.ValidationError(_("No cell has so many conditions."))
        return where


class PendingReportSerializer(serializers.Serializer[Any]):
    job = serializers.IntegerField(allow_null=True, help_text="The job that is working the figures out.")
    error = serializers.CharField(allow_blank=True, help_text="Why the last job failed.")


class ReportSerializer(PendingReportSerializer):
    title = serializers.CharField()
    subject = serializers.CharField(help_text="`batch` or `dataset`.")
    subject_id = serializers.IntegerField()
    source = serializers.CharField()  # type: ignore[assignment]
    source_title = serializers.CharField()
    split = serializers.CharField(allow_blank=True)
    split_title = serializers.CharField(allow_blank=True)
    groups = ListField(child=serializers.CharField())
    conversations = serializers.IntegerField()
    turns = serializers.IntegerField()
    labels = serializers.DictField(
        child=serializers.DictField(child=serializers.IntegerField()),
        help_text="By question, then by value, the count.",
    )
    warnings = ListField(child=serializers.CharField())
    sections = ListField(
        child=serializers.DictField(), help_text="Each has `tables` of `columns` and `rows` of `cells`."
    )
    computed_at = serializers.DateTimeField()
    is_stale = serializers.BooleanField(help_text="Always false: a report that is out of date is not sent.")


class ReportTurnSerializer(serializers.Serializer[Any]):
    conversation = serializers.IntegerField()
    name = serializers.CharField(help_text="The conversation's `id` in files and exports.")
    turn = serializers.IntegerField(allow_null=True)


class ReportTurnsSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()
    next = serializers.URLField(allow_null=True)
    results = ReportTurnSerializer(many=True)
