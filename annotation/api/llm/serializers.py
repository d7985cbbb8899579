from rest_framework import serializers as s

from annotation.models.llm import ModelRun
from common.api.validation import StrictSerializer
from common.bounds import bounds

STATE_HELP = "Its job's state, or `paused` at the spending cap."
ASKED_HELP = "As asked for. `sent` has what the model got."
SENT_HELP = "The sampling settings that the model got. One that its server refuses is null."


class LimitsSerializer(StrictSerializer):
    spending_cap = s.FloatField(required=False, **bounds(ModelRun, "spending_cap"))
    concurrency = s.IntegerField(
        required=False, help_text="The most requests at once.", **bounds(ModelRun, "concurrency")
    )
