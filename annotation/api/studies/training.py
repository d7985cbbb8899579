"""A study's training over REST, for leads."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import signed_in
from annotation.http.access.studies import led_study
from annotation.models.batches import Enrolment
from annotation.models.studies import Study
from annotation.models.training import TrainingSource, Verdict
from annotation.studies.flow.reopen import what_follows
from annotation.studies.training import material
from annotation.studies.training.parser import MOST_EXERCISES
from annotation.studies.training.results import DECISIONS, decide, results_of, workers_of
from annotation.studies.training.steps import training_minutes, training_problems
from common.api.problems import problem_response
from common.api.validation import StrictSerializer, validated


class KnownAnswerSerializer(serializers.Serializer):
    turn = serializers.IntegerField(allow_null=True, help_text="From 0. Null for the whole.")
    question = serializers.CharField()
    accepted = serializers.ListField(child=serializers.JSONField())
    tolerance = serializers.FloatField()
    why = serializers.CharField()


class ExerciseSerializer(serializers.Serializer):
    turns = serializers.ListField(child=serializers.DictField())
    personas = serializers.ListField(child=serializers.DictField())
    answers = KnownAnswerSerializer(many=True, source="known")


class TrainingSerializer(serializers.Serializer):
    made_from = serializers.CharField(help_text=", ".join(TrainingSource.values))
    is_model_labelled = serializers.BooleanField()
    minutes = serializers.FloatField(help_text="An estimate for a newcomer.")
    problems = serializers.ListField(child=serializers.CharField())
    instructions = serializers.CharField(help_text="Markdown.")
    practice = ExerciseSerializer(many=True)
    qualification = ExerciseSerializer(many=True)


class TrainingFileSerializer(StrictSerializer):
    yaml = serializers.CharField(trim_whitespace=False)


class TrainingGoldSerializer(StrictSerializer):
    practice = serializers.IntegerField(min_value=0, max_value=MOST_EXERCISES, help_text="Conversations.")
    qualification = serializers.IntegerField(min_value=0, max_value=MOST_EXERCISES)


class MissedSerializer(serializers.Serializer):
    step = serializers.CharField()
    conversation = serializers.IntegerField(help_text="Its place in the step, from 1.")
    turn = serializers.IntegerField(allow_null=True)
    question = serializers.CharField()
    missed = serializers.IntegerField()
    answered = serializers.IntegerField()


class TrainingResultsSerializer(serializers.Serializer):
    practised = serializers.IntegerField()
    tested = serializers.IntegerField()
    passed = serializers.IntegerField()
    failed = serializers.IntegerField()
    pass_rate = serializers.FloatField(allow_null=True, help_text="Of those who passed or used every try.")
    most_missed = MissedSerializer(many=True)


class TraineeSerializer(serializers.Serializer):
    worker_id = serializers.IntegerField(source="pk")
    pseudonym = serializers.CharField(source="annotator.pseudonym")
    has_practised = serializers.BooleanField()
    verdict = serializers.CharField(help_text=", ".join(Verdict.values))
    tries_used = serializers.IntegerField()
    score = serializers.FloatField(allow_null=True, help_text="Of the last try.")


class QualifiedSerializer(TraineeSerializer):
    note = serializers.SerializerMethodField(help_text="Whether and how they can now go on.")

    def get_note(self, enrolment: Enrolment) -> str:
        return what_follows(enrolment)


class QualifySerializer(StrictSerializer):
    decision = serializers.ChoiceField(list(DECISIONS), help_text="`reset` gives every try back.")


def _training(study: Study) -> Response:
    data = vars(material.training_of(study.batch)) | {
        "made_from": material.source_of(study.batch).value,
        "minutes": training_minutes(study),
        "problems": training_problems(study),
    }
    return Response(TrainingSerializer(data).data)


class Training(APIView):
    @extend_schema(responses=TrainingSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The instructions, practice and qualification, with their answers."""
        return _training(led_study(request, pk))

    @extend_schema(request=TrainingFileSerializer, responses=TrainingSerializer)
    def put(self, request: Request, pk: int) -> HttpResponse:
        """Train on a file. 422 lists its faults by line."""
        study = led_study(request, pk)
        file = validated(TrainingFileSerializer(data=request.data))["yaml"]
        try:
            material.train_on_file(study.batch, file, actor=signed_in(request))
        except material.FileRefused as refused:
            errors = [{"line": line, "detail": words} for line, words in refused.faults]
            return problem_response(422, str(refused), errors=errors)
        return _training(study)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Go back to the set that comes with the scheme."""
        material.train_on_shipped(led_study(request, pk).batch, actor=signed_in(request))
        return Response(status=204)


class TrainingFromGold(APIView):
    @extend_schema(request=TrainingGoldSerializer, responses=TrainingSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Train on the batch's gold. The golds used for practice are retired."""
        study = led_study(request, pk)
        counts = validated(TrainingGoldSerializer(data=request.data))
        material.train_on_gold(study.batch, actor=signed_in(request), **counts)
        return _training(study)


class TrainingResults(APIView):
    @extend_schema(responses=TrainingResultsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The pass rate, and the answers most often missed at the first try."""
        batch = led_study(request, pk).batch
        return Response(TrainingResultsSerializer(results_of(batch, material.training_of(batch))).data)


class Trainees(generics.ListAPIView):
    """The batch's workers, each with their qualification for its scheme."""

    queryset = Enrolment.objects.none()
    serializer_class = TraineeSerializer

    def list(self, request: Request, pk: int) -> Response:
        page = self.paginate_queryset(workers_of(led_study(request, pk).batch))
        return self.get_paginated_response(TraineeSerializer(page, many=True).data)


class Qualify(APIView):
    @extend_schema(request=QualifySerializer, responses=QualifiedSerializer, operation_id="qualify_worker")
    def post(self, request: Request, pk: int, worker_id: int) -> Response:
        """Grant, revoke or reset a qualification, for every batch of the project on this scheme."""
        workers = workers_of(led_study(request, pk).batch)
        enrolment = get_object_or_404(workers, pk=worker_id)
        decide(enrolment, actor=signed_in(request), **validated(QualifySerializer(data=request.data)))
        return Response(QualifiedSerializer(workers.get(pk=worker_id)).data)


ROOT = "batches/<id:pk>/study/training/"
urlpatterns = [
    path(ROOT, Training.as_view(), name="training"),
    path(f"{ROOT}from-gold/", TrainingFromGold.as_view(), name="training_from_gold"),
    path(f"{ROOT}results/", TrainingResults.as_view(), name="training_results"),
    path(f"{ROOT}workers/", Trainees.as_view(), name="trainees"),
    path(f"{ROOT}workers/<id:worker_id>/", Qualify.as_view(), name="qualify"),
]
