from typing import Any

import orjson
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.api.strict import StrictSerializer
from annotation.quality.workers.report import QuestionReport
from annotation.quality.workers.rules import BOUNDS
from annotation.quality.workers.standing import MAX_REASON


class WorkerShareSerializer(serializers.Serializer):
    value = serializers.FloatField(help_text="From 0 to 1.")
    low = serializers.FloatField(help_text="Of a 95% interval that allows for turns sharing a conversation.")
    high = serializers.FloatField()
    answers = serializers.IntegerField()
    conversations = serializers.IntegerField()


class WorkerConcernSerializer(serializers.Serializer):
    kind = serializers.CharField(help_text="`gold`, `agreement`, `pace` or `run`.")
    message = serializers.CharField()


class WorkerQuestionSerializer(serializers.Serializer):
    key = serializers.CharField()
    agreement = WorkerShareSerializer(allow_null=True)
    longest_run = serializers.IntegerField(source="run.answers", help_text="The same answer in a row.")
    run_value = serializers.SerializerMethodField()
    others_share = serializers.FloatField(
        source="run.others_share", allow_null=True, help_text="How often the others give that answer."
    )

    @extend_schema_field(serializers.JSONField)
    def get_run_value(self, question: QuestionReport) -> Any:
        return orjson.loads(question.run.value)


class WorkerStandingSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="enrolment.pk", help_text="The worker's id in this batch.")
    pseudonym = serializers.CharField(source="enrolment.annotator.pseudonym")
    standing = serializers.CharField(
        source="enrolment.standing", help_text="`active`, `paused` or `excluded`."
    )
    reason = serializers.CharField(source="enrolment.standing_reason")
    submitted = serializers.IntegerField(source="enrolment.submitted")


class WorkerQualitySerializer(WorkerStandingSerializer):
    gold = WorkerShareSerializer(allow_null=True)
    agreement = WorkerShareSerializer(source="figures.agreement", allow_null=True)
    seconds_per_turn = serializers.FloatField(source="figures.seconds_per_turn", allow_null=True)
    questions = WorkerQuestionSerializer(many=True)
    flags = WorkerConcernSerializer(many=True)
    computed_at = serializers.SerializerMethodField(help_text="Null until a large batch's first job is done.")
    is_stale = serializers.SerializerMethodField(help_text="The answers have changed since. Ask again later.")

    @extend_schema_field(serializers.DateTimeField(allow_null=True))
    def get_computed_at(self, _worker: object) -> Any:
        return serializers.DateTimeField().to_representation(self.context["freshness"].computed_at)

    def get_is_stale(self, _worker: object) -> bool:
        return bool(self.context["freshness"].is_stale)


class StandingReasonSerializer(StrictSerializer):
    reason = serializers.CharField(max_length=MAX_REASON, allow_blank=True, default="")


def _rule(name: str, help_text: str) -> dict[str, Any]:
    least, most = BOUNDS[name]
    return {
        "min_value": least,
        "max_value": most,
        "required": False,
        "allow_null": True,
        "help_text": help_text,
    }


class PauseRulesSerializer(StrictSerializer):
    """Null turns a rule off."""

    min_gold_accuracy = serializers.FloatField(**_rule("min_gold_accuracy", "A share, such as 0.7."))
    min_gold_answers = serializers.IntegerField(
        **_rule("min_gold_answers", "Before that applies. 10 by default.")
    )
    min_seconds_per_turn = serializers.FloatField(
        **_rule("min_seconds_per_turn", "The median of five items.")
    )
    max_run = serializers.IntegerField(**_rule("max_run", "The most times the same answer in a row."))
