"""REST for setting a study up and watching it. All of it is for leads."""

from typing import Any

from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, signed_in
from annotation.api.labelling.batch_serializers import StudyCheckSerializer
from annotation.http.access.batches import visible_batch
from annotation.http.access.studies import led_study
from annotation.http.study_summary import checks_for, link_to_paste
from annotation.labelling.batches.pilot import pilot_size, start_pilot
from annotation.models.batches import Batch
from annotation.models.studies import Consent, ConsentText, Outcome, Study
from annotation.studies.launch.consent import records_of, versions_of
from annotation.studies.launch.estimate import estimate_of
from annotation.studies.launch.funnel import funnel_of
from annotation.studies.launch.notices import situation_of
from annotation.studies.launch.pay_terms import PayChange
from annotation.studies.launch.services import (
    SETTINGS,
    copy_study,
    estimate_grown,
    grow_study,
    remove_study,
    set_up_study,
)
from annotation.studies.launch.validation import MAX_CONSENT, NUMBERS, BadStudy
from common.api.validation import ListField, StrictSerializer, validated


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
        # `set_up_study` holds them to their bounds, so that one answer names every fault.
        extra_kwargs = {name: {"min_value": None, "max_value": None} for name in NUMBERS}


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


def _shown(request: Request, study: Study, status: int = 200) -> Response:
    context = {"link": link_to_paste(request, study)}
    return Response(StudySerializer(study, context=context).data, status=status)


def _save(request: Request, batch: Batch) -> Response:
    asked = validated(StudySettingsSerializer(data=request.data, partial=True))
    before = Study.objects.filter(batch=batch).first()
    if before and asked.get("currency", before.currency).upper() == before.currency:
        asked.setdefault("pay_change", PayChange.FROM_NOW_ON)
    try:
        study = set_up_study(batch, actor=signed_in(request), **asked)
    except BadStudy as refusal:
        raise ValidationError({name: [words] for name, words in refusal.problems.items()}) from None
    return _shown(request, study, 200 if before else 201)


def _pilot(batch: Batch) -> Response:
    handed_out, conversations = pilot_size(batch)
    state = {
        "is_pilot": batch.pilot_end is not None,
        "handed_out": handed_out,
        "conversations": conversations,
    }
    return Response(StudyPilotStateSerializer(state).data)


class StudyDetail(APIView):
    @extend_schema(responses=StudySerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The batch's study, with its codes and the link to paste. 404 if it has none."""
        return _shown(request, led_study(request, pk))

    @extend_schema(
        request=StudySettingsSerializer,
        responses={200: StudySerializer, 201: StudySerializer},
    )
    def put(self, request: Request, pk: int) -> Response:
        """Make the study, or change it. Settings that are left out keep their value or take the default."""
        return _save(request, visible_batch(request, pk, LEADS))

    @extend_schema(request=StudySettingsSerializer, responses=StudySerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Change settings. Those who have arrived keep their quota, and their pay unless it is corrected."""
        return _save(request, led_study(request, pk).batch)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Remove the study and keep the batch. 409 once a worker has arrived."""
        remove_study(led_study(request, pk), actor=signed_in(request))
        return Response(status=204)


class StudyCopy(APIView):
    @extend_schema(request=StudyCopySerializer, responses=StudySerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Take another batch's settings, but not its codes, return addresses, places or platform id."""
        batch = visible_batch(request, pk, LEADS)
        source = led_study(request, validated(StudyCopySerializer(data=request.data))["batch"])
        return _shown(request, copy_study(batch, source, actor=signed_in(request)))


class StudyChecklist(APIView):
    @extend_schema(responses=StudyCheckSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        """What to put right before launch, the worst first."""
        return Response(StudyCheckSerializer(checks_for(request, led_study(request, pk)), many=True).data)


class StudyEstimate(APIView):
    @extend_schema(parameters=[StudyEstimateQuerySerializer], responses=StudyEstimateSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The places, time and money that the work needs."""
        study = led_study(request, pk)
        asked = validated(StudyEstimateQuerySerializer(data=request.query_params.dict()))
        estimate = estimate_grown(study, **asked) if asked.pop("whole") else estimate_of(study)
        return Response(StudyEstimateSerializer(estimate).data)


class StudyFunnel(APIView):
    @extend_schema(responses=StudyFunnelSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """How far workers have got, how they ended, and when the work should be done."""
        study = led_study(request, pk)
        figures = vars(funnel_of(study)) | {"situation": situation_of(study)}
        return Response(StudyFunnelSerializer(figures).data)


class StudyPilot(APIView):
    @extend_schema(responses=StudyPilotStateSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """How much of the batch is handed out."""
        return _pilot(led_study(request, pk).batch)

    @extend_schema(request=StudyPilotSerializer, responses=StudyPilotStateSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Hand out only the first conversations. 409 once work has been handed out."""
        batch = led_study(request, pk).batch
        asked = validated(StudyPilotSerializer(data=request.data))
        start_pilot(batch, asked["conversations"], actor=signed_in(request))
        return _pilot(batch)


class StudyGrowth(APIView):
    @extend_schema(request=StudyGrowthSerializer, responses=StudyPilotStateSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Grow the pilot. A limit on places rises to what the work then needs."""
        study = led_study(request, pk)
        asked = validated(StudyGrowthSerializer(data=request.data))
        return _pilot(grow_study(study, actor=signed_in(request), **asked).batch)


class ConsentVersions(APIView):
    @extend_schema(responses=ConsentVersionSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        """Each version of the consent text, newest first."""
        return Response(ConsentVersionSerializer(versions_of(led_study(request, pk)), many=True).data)


class ConsentRecords(generics.ListAPIView):
    """Who agreed to or declined which version, and when."""

    queryset = Consent.objects.none()
    serializer_class = ConsentRecordSerializer

    def get_queryset(self) -> QuerySet[Consent]:
        return records_of(led_study(self.request, self.kwargs["pk"]))


urlpatterns = [
    path("batches/<id:pk>/study/", StudyDetail.as_view(), name="study"),
    path("batches/<id:pk>/study/copy/", StudyCopy.as_view(), name="study_copy"),
    path("batches/<id:pk>/study/checklist/", StudyChecklist.as_view(), name="study_checklist"),
    path("batches/<id:pk>/study/estimate/", StudyEstimate.as_view(), name="study_estimate"),
    path("batches/<id:pk>/study/funnel/", StudyFunnel.as_view(), name="study_funnel"),
    path("batches/<id:pk>/study/pilot/", StudyPilot.as_view(), name="study_pilot"),
    path("batches/<id:pk>/study/grow/", StudyGrowth.as_view(), name="study_grow"),
    path("batches/<id:pk>/study/consent-texts/", ConsentVersions.as_view(), name="study_consent_texts"),
    path("batches/<id:pk>/study/consents/", ConsentRecords.as_view(), name="study_consents"),
]
