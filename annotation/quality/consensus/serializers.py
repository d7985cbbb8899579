from typing import Any

import orjson
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.api.strict import StrictSerializer
from annotation.answers.models import Resolution
from annotation.quality.consensus.models import LOW_CONFIDENCE, Method


class ConsensusMethodSerializer(StrictSerializer):
    method = serializers.ChoiceField(Method.choices, help_text="For choices, yes or no, and multiple choice.")


class ResolvedLabelSerializer(serializers.Serializer):
    value = serializers.JSONField()
    count = serializers.IntegerField()
    share = serializers.FloatField(allow_null=True, help_text="Of the question's `resolved`.")


class QuestionConsensusSerializer(serializers.Serializer):
    units = serializers.IntegerField(help_text="Turns or conversations: `resolved` + `ambiguous` + `open`.")
    resolved = serializers.IntegerField()
    adjudicated = serializers.IntegerField(help_text="Of `resolved`.")
    single = serializers.IntegerField(help_text="Of `resolved`: one rater's answer.")
    low_confidence = serializers.IntegerField(help_text=f"Of `resolved`: below {LOW_CONFIDENCE}.")
    ambiguous = serializers.IntegerField()
    open = serializers.DictField(child=serializers.IntegerField(), help_text="By reason, such as `tie`.")
    labels = ResolvedLabelSerializer(many=True)


class ConsensusSerializer(ConsensusMethodSerializer):
    computed_at = serializers.DateTimeField(allow_null=True)
    is_fresh = serializers.BooleanField()
    job = serializers.IntegerField(allow_null=True, help_text="The latest job of a batch that is not fresh.")
    questions = serializers.DictField(child=QuestionConsensusSerializer())


class ResolutionFilterSerializer(serializers.Serializer):
    question = serializers.CharField(required=False, max_length=200, help_text="Only this question's.")
    method = serializers.CharField(required=False, max_length=200, help_text="Only those of this method.")


class VoteSerializer(serializers.Serializer):
    value = serializers.JSONField()
    count = serializers.IntegerField()


class ResolutionSerializer(serializers.ModelSerializer):
    conversation_name = serializers.CharField(source="name", help_text="Its `id` in files and exports.")
    value = serializers.SerializerMethodField("parse_value")
    raters = serializers.SerializerMethodField()
    votes = serializers.SerializerMethodField()

    class Meta:
        model = Resolution
        fields = [
            "conversation",
            "conversation_name",
            "scheme",
            "turn",
            "question",
            "value",
            "method",
            "confidence",
            "raters",
            "votes",
        ]
        read_only_fields = fields

    @extend_schema_field(OpenApiTypes.ANY)
    def parse_value(self, resolution: Resolution) -> Any:
        return orjson.loads(resolution.value)

    def get_raters(self, resolution: Any) -> int:
        return orjson.loads(resolution.tally).get("raters", 0)

    @extend_schema_field(VoteSerializer(many=True))
    def get_votes(self, resolution: Any) -> Any:
        return orjson.loads(resolution.tally).get("votes", [])
