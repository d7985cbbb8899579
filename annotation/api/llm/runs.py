"""A model's runs over REST. Leads write; leads and reviewers read. A run is cancelled through its job."""

from typing import Any

from django.urls import path, reverse
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import generics
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, STAFF, signed_in
from annotation.api.llm.serializers import ASKED_HELP, SENT_HELP, STATE_HELP, LimitsSerializer
from annotation.http.access.batches import run_or_404, visible_batch
from annotation.llm.labels import runs
from annotation.llm.labels.estimate import estimate_run
from annotation.llm.labels.suggestions import set_suggestions
from annotation.models.batches import Batch
from annotation.models.llm import Endpoint, ModelItem, ModelRun
from common.api.validation import StrictSerializer, validated
from common.bounds import bounds


class ModelRunPlanSerializer(StrictSerializer):
    endpoint = s.IntegerField(min_value=1, max_value=2**31 - 1)
    covers_dataset = s.BooleanField(default=False, help_text="Label the rest of the dataset too.")


class NewModelRunSerializer(ModelRunPlanSerializer, LimitsSerializer):
    spending_cap = s.FloatField(**bounds(ModelRun, "spending_cap"))
    temperature = s.FloatField(default=0, **bounds(ModelRun, "temperature"))
    seed = s.IntegerField(default=0, **bounds(ModelRun, "seed"))
    may_send_unmasked = s.BooleanField(default=False, help_text="Needed where masking is off.")


class ResumeModelRunSerializer(LimitsSerializer):
    retry_problems = s.BooleanField(default=False)


class ModelSuggestionsSerializer(StrictSerializer):
    shows_suggestions = s.BooleanField()


class ModelRunEstimateSerializer(s.Serializer):
    items = s.IntegerField()
    sampled = s.IntegerField(help_text="The items that the figures below are scaled up from.")
    withheld = s.IntegerField(help_text="Conversations in privacy review, which are not sent.")
    too_long = s.IntegerField()
    input_tokens = s.IntegerField()
    output_tokens = s.IntegerField()
    cost = s.FloatField(help_text="Without what a model spends on thinking.")
    output_tokens_with_thinking = s.IntegerField(help_text="If every request fills its room for thinking.")
    cost_with_thinking = s.FloatField(help_text="If every request fills its room for thinking.")
    suggested_cap = s.FloatField()


class ModelRunTallySerializer(s.Serializer):
    labelled = s.IntegerField()
    shortened = s.IntegerField(help_text="Labelled without some of the turns before their window.")
    problems = s.IntegerField()
    left = s.IntegerField()


class ModelRunSerializer(s.ModelSerializer):
    annotator = s.CharField(source="__str__", help_text="The name on its annotations.")
    spending_cap = s.FloatField()
    spent = s.FloatField()
    state = s.CharField(source="job_state", allow_null=True, help_text=STATE_HELP)
    error = s.CharField(source="job.error", allow_null=True)
    sent = s.DictField(child=s.JSONField(allow_null=True), read_only=True, help_text=SENT_HELP)
    tally = s.SerializerMethodField()
    shows_suggestions = s.SerializerMethodField()

    class Meta:
        model = ModelRun
        fields = (
            *("id", "batch", "endpoint", "model", "annotator", "covers_dataset", "temperature", "seed"),
            *("spending_cap", "spent", "tokens", "job", "state", "error", "tally", "shows_suggestions"),
            *("concurrency", "sent", "created_at"),
        )
        read_only_fields = fields
        extra_kwargs = {name: {"help_text": ASKED_HELP} for name in ("temperature", "seed")}

    @extend_schema_field(ModelRunTallySerializer)
    def get_tally(self, run: ModelRun) -> Any:
        return ModelRunTallySerializer(runs.tally_of(run)).data

    def get_shows_suggestions(self, run: ModelRun) -> bool:
        return run.batch.suggesting_run_id == run.pk


class ModelProblemSerializer(s.ModelSerializer):
    class Meta:
        model = ModelItem
        fields = read_only_fields = ("conversation", "start", "problem")


def _with_endpoint(batch: Batch, serializer: s.Serializer) -> dict[str, Any]:
    asked = validated(serializer)
    endpoint = Endpoint.objects.filter(project=batch.project_id, pk=asked["endpoint"]).first()
    if endpoint is None:
        raise s.ValidationError({"endpoint": "This project has no such endpoint."})
    return asked | {"endpoint": endpoint}


class ModelRunEstimate(APIView):
    @extend_schema(request=ModelRunPlanSerializer, responses=ModelRunEstimateSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """The tokens and cost of a run. Nothing is sent or stored."""
        batch = visible_batch(request, pk, LEADS)
        estimate = estimate_run(batch, **_with_endpoint(batch, ModelRunPlanSerializer(data=request.data)))
        return Response(ModelRunEstimateSerializer(estimate).data)


class ModelRunList(generics.ListAPIView):
    """A batch's runs."""

    queryset = ModelRun.objects.none()
    serializer_class = ModelRunSerializer

    def list(self, request: Request, pk: int) -> Response:
        page = self.paginate_queryset(visible_batch(request, pk, STAFF).model_runs.select_related("job"))
        return self.get_paginated_response(ModelRunSerializer(page, many=True).data)

    @extend_schema(request=NewModelRunSerializer, responses={202: ModelRunSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Have a model label the batch. 409 while another run is busy, or if unmasked text is unconfirmed."""
        batch = visible_batch(request, pk, LEADS)
        asked = _with_endpoint(batch, NewModelRunSerializer(data=request.data))
        run = runs.start_run(batch, actor=signed_in(request), **asked)
        location = reverse("api:model_run", args=[run.pk])
        return Response(ModelRunSerializer(run).data, status=202, headers={"Location": location})


class ModelRunDetail(APIView):
    @extend_schema(responses=ModelRunSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """One run."""
        return Response(ModelRunSerializer(run_or_404(signed_in(request), pk, STAFF)).data)

    @extend_schema(request=ModelSuggestionsSerializer, responses=ModelRunSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Show its answers to the batch's workers as suggestions, or stop."""
        run = run_or_404(signed_in(request), pk, LEADS)
        shows = validated(ModelSuggestionsSerializer(data=request.data, partial=True)).get(
            "shows_suggestions"
        )
        if shows or (shows is False and run.batch.suggesting_run_id == run.pk):
            set_suggestions(run.batch, run if shows else None, actor=signed_in(request))
        return Response(ModelRunSerializer(run).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Delete the run and its annotations."""
        runs.delete_run(run_or_404(signed_in(request), pk, LEADS), actor=signed_in(request))
        return Response(status=204)


class ResumeModelRun(APIView):
    @extend_schema(request=ResumeModelRunSerializer, responses={202: ModelRunSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Label what is left. Nothing is labelled twice."""
        run = run_or_404(signed_in(request), pk, LEADS)
        runs.resume_run(
            run, actor=signed_in(request), **validated(ResumeModelRunSerializer(data=request.data))
        )
        return Response(ModelRunSerializer(run).data, status=202)


class ModelProblemList(generics.ListAPIView):
    """The items that a run could not label, and why."""

    queryset = ModelItem.objects.none()
    serializer_class = ModelProblemSerializer

    def list(self, request: Request, pk: int) -> Response:
        page = self.paginate_queryset(run_or_404(signed_in(request), pk, STAFF).items.exclude(problem=""))
        return self.get_paginated_response(ModelProblemSerializer(page, many=True).data)


urlpatterns = [
    path("batches/<id:pk>/model-runs/", ModelRunList.as_view(), name="model_runs"),
    path("batches/<id:pk>/model-runs/estimate/", ModelRunEstimate.as_view(), name="model_run_estimate"),
    path("model-runs/<id:pk>/", ModelRunDetail.as_view(), name="model_run"),
    path("model-runs/<id:pk>/resume/", ResumeModelRun.as_view(), name="resume_model_run"),
    path("model-runs/<id:pk>/problems/", ModelProblemList.as_view(), name="model_run_problems"),
]
