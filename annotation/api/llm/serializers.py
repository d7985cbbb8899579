from rest_framework import serializers as s

from annotation.models.llm import MAX_CAP, MAX_CONCURRENCY
from common.api.validation import StrictSerializer

STATE_HELP = "Its job's state, or `paused` at the spending cap."
ASKED_HELP = "As asked for. `sent` has what the model got."
SENT_HELP = "The sampling settings that the model got. One that its server refuses is null."


class LimitsSerializer(StrictSerializer):
    spending_cap = s.FloatField(min_value=0, max_value=MAX_CAP, required=False)
    concurrency = s.IntegerField(
        min_value=1, max_value=MAX_CONCURRENCY, required=False, help_text="The most requests at once."
    )
