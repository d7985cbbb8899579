from typing import Any

from rest_framework import serializers

from accounts.api.fields import ListField
from accounts.api.strict import StrictSerializer
from annotation.crowd.launch.pay_terms import PayChange
from annotation.crowd.launch.rules import MAX_CONSENT
from annotation.crowd.launch.setup import SETTINGS
from annotation.crowd.models import Consent, ConsentText, Outcome, Study


def _words(help_text: str = "") -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, help_text=help_text)


def _money(help_text: str = "") -> serializers.DecimalField:
    return serializers.DecimalField(max_digits=None, decimal_places=2, help_text=help_text)


class StudyEndingSerializer(StrictSerializer):
    code = _words("Blank: one is made up.")
    url = _words("Where the worker is sent. Blank: the platform's usual address, if it has one.")


class StudyEndingsSerializer(StrictSerializer):
    def get_fields(self) -> dict[str, Any]:
        return {outcome: StudyEndingSerializer(required=False) for outcome in Outcome.values}


class StudyParametersSerializer(StrictSerializer):
    participant = _words()
    submission = _words()
    study = _words()


class StudySettingsSerializer(StrictSerializer, serializers.ModelSerializer):
    parameters = StudyParametersSerializer(required=False, help_text="The names of the link's parameters.")
    endings = StudyEndingsSerializer(required=False, help_text="Outcomes that are left out stay as they are.")
    survey = ListField(child=serializers.DictField(), required=False, help_text="Empty: none.")
    consent_text = serializers.CharField(
        required=False, allow_blank=True, max_length=MAX_CONSENT, help_text="Markdown. Blank: no such step."
    )
    pay_change = serializers.ChoiceField(
        PayChange.choices,
        required=False,
        help_text="Once workers have arrived. Unset, a new reward is `from_now_on`, a new currency refused.",
    )

    class Meta:
        model = Study
        fields = [*SETTINGS, "consent_text", "pay_change"]


class StudySerializer(StudySettingsSerializer):
    consent_text = serializers.CharField(source="consent.text", default="")
    consent_version = serializers.IntegerField(source="consent.version", allow_null=True)
    steps = ListField(child=serializers.CharField())
    quota = serializers.IntegerField(allow_null=True, help_text="In turns.")
    study_url = serializers.SerializerMethodField(help_text="To paste into the platform.")

    class Meta:
        model = Study
        fields = ["batch", *SETTINGS, "consent_text", "consent_version", "steps", "quota", "study_url"]

    def get_study_url(self, study: Study) -> str | None:
        return self.context["link"]


class StudyCopySerializer(StrictSerializer):
    batch = serializers.IntegerField(min_value=1, max_value=2**53, help_text="Of the same project.")


class StudyPaceSerializer(serializers.Serializer):
    seconds_per_turn = serializers.FloatField()
    source = serializers.CharField(help_text="`batch`, `project` or `guess`.")  # type: ignore[assignment]
    items = serializers.IntegerField()
    workers = serializers.IntegerField()


class StudyEstimateSerializer(serializers.Serializer):
    pace = StudyPaceSerializer()
    turns = serializers.IntegerField(help_text="In the items, each counted once.")
    turns_left = serializers.IntegerField(help_text="Counted once for each rating still wanted.")
    gold_rate = serializers.FloatField()
    turns_per_submission = serializers.IntegerField()
    work_minutes = serializers.FloatField()
    other_minutes = serializers.FloatField(help_text="Consent, training and survey.")
    minutes = serializers.IntegerField(help_text="For one submission.")
    prolific_maximum_minutes = serializers.IntegerField(help_text="The lowest that Prolific allows.")
    places = serializers.IntegerField(help_text="With those that are finished.")
    places_at_most = serializers.IntegerField(help_text="If every item takes the most raters.")
    hours = serializers.FloatField()
    currency = serializers.CharField()
    cost = _money("With `fees`.")
    fees = _money("The study's `fee_percent` of the pay.")
    hourly = _money()
    reward_for_minimum = _money()
    reward_for_target = _money()
    cost_at_target = _money("With the platform's fee.")


class StudyEstimateQuerySerializer(StrictSerializer):
    whole = serializers.BooleanField(default=False, help_text="Beyond the pilot, for the full batch.")
    carries_pace = serializers.BooleanField(default=True, help_text="With `whole`: as in growing the pilot.")


class StudyStageSerializer(serializers.Serializer):
    key = serializers.CharField()
    count = serializers.IntegerField()
    here_now = serializers.IntegerField()


class StudyFunnelSerializer(serializers.Serializer):
    stages = StudyStageSerializer(many=True, help_text="How many reached each.")
    outcomes = StudyStageSerializer(many=True)
    ratings_left = serializers.IntegerField()
    ratings_per_hour = serializers.FloatField(allow_null=True)
    finishes_at = serializers.DateTimeField(allow_null=True)
    situation = serializers.CharField(
        allow_null=True, help_text="`pilot_ended`, `ended`, `full` or `stalled`."
    )


class StudyPilotSerializer(StrictSerializer):
    conversations = serializers.IntegerField(min_value=1, max_value=10**7)


class StudyGrowthSerializer(StrictSerializer):
    conversations = serializers.IntegerField(
        min_value=1, max_value=10**7, required=False, help_text="In all. Left out: the whole batch."
    )
    carries_pace = serializers.BooleanField(default=True, help_text="Use the measured pace for the quota.")


class StudyPilotStateSerializer(serializers.Serializer):
    is_pilot = serializers.BooleanField()
    handed_out = serializers.IntegerField(help_text="Conversations.")
    conversations = serializers.IntegerField()


class ConsentVersionSerializer(serializers.ModelSerializer):
    given = serializers.IntegerField()
    declined = serializers.IntegerField()
    withdrawn = serializers.IntegerField()

    class Meta:
        model = ConsentText
        fields = ["version", "text", "created_at", "given", "declined", "withdrawn"]


class ConsentRecordSerializer(serializers.ModelSerializer):
    worker = serializers.CharField(source="participation.enrolment.annotator.pseudonym")
    version = serializers.IntegerField(source="text.version")

    class Meta:
        model = Consent
        fields = ["worker", "participation", "version", "is_given", "created_at", "withdrawn_at"]
