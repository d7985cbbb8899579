"""Annotations with their answers, for a project's leads."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import orjson
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, signed_in, visible
from accounts.models import User
from annotation.labelling.answers.free_text import without_texts
from annotation.labelling.answers.selectors import is_by_script
from annotation.models.answers import Annotation, AnnotationSource, Label
from annotation.models.counted import counts, reason_not_counted
from annotation.schemes.catalogue import scheme_of
from common.api.validation import checked_query, id_filter
from common.bulk import as_json
from datasets.models import WITHHELD


class AnswerSerializer(serializers.Serializer):
    turn = serializers.IntegerField(allow_null=True, required=False, help_text="From 0. Null for the whole.")
    question = serializers.CharField()
    value = serializers.JSONField(allow_null=True)


_LOOKUPS = {
    "project": "conversation__dataset__project",
    "dataset": "conversation__dataset",
    "ids": "pk__in",
    "current": "is_current",
    "excluded": "is_excluded",
    "since": "created_at__gte",
    "before": "created_at__lt",
}


class AnnotationFilterSerializer(s.Serializer):
    project = id_filter("A project's id.")
    dataset = id_filter("A dataset's id.")
    batch = id_filter("A batch's id.")
    conversation = id_filter("A conversation's `pk`.")
    ids = s.RegexField(r"^[0-9]{1,18}(,[0-9]{1,18}){0,199}$", required=False, help_text="As in `4,8,15`.")
    annotator = s.CharField(required=False, help_text="A pseudonym, or the name that a file gave.")
    scheme = s.CharField(required=False, help_text="A key.")
    source = s.ChoiceField(AnnotationSource.values, required=False)  # type: ignore[assignment]
    current = s.BooleanField(required=False, help_text="True unless you give `ids`. False: replaced ones.")
    counted = s.BooleanField(required=False, help_text="Whether figures and exports use it.")
    excluded = s.BooleanField(required=False)
    since = s.DateTimeField(required=False, help_text="Made at this time or later.")
    before = s.DateTimeField(required=False, help_text="Made before this time.")
    question = s.CharField(required=False, help_text="It has an answer to this question.")
    value = s.CharField(required=False, help_text="That answer is this, or is a list that holds this key.")
    turn = s.IntegerField(required=False, min_value=0, max_value=2**31 - 1, help_text="That answer's turn.")

    def validate_ids(self, ids: str) -> list[int]:
        return [int(each) for each in ids.split(",")]


class AnnotationSerializer(s.ModelSerializer):
    dataset = s.IntegerField(source="dataset_id", read_only=True)
    conversation_name = s.CharField(read_only=True, help_text="The conversation's `id` in files.")
    source = s.CharField(read_only=True, help_text=", ".join(AnnotationSource.values))  # type: ignore[assignment]
    not_counted = s.CharField(read_only=True, help_text="Why no figure uses it. Empty if it counts.")
    is_script = s.BooleanField(read_only=True, help_text="Given by a script with no people behind it.")
    answers = AnswerSerializer(many=True, read_only=True)

    class Meta:
        model = Annotation
        fields = [
            *("id", "dataset", "conversation", "conversation_name", "batch", "assignment", "scheme"),
            *("scheme_version", "annotator", "source", "is_current", "is_excluded", "is_surplus", "is_gold"),
            *("is_script", "not_counted", "awaits_masking", "created_at", "answers"),
        ]
        read_only_fields = fields


def annotations_for(user: User) -> QuerySet[Annotation]:
    # A reviewer's notes are kept as annotations too, with no assignment and never current.
    given = Annotation.objects.filter(Q(is_current=True) | Q(assignment__isnull=False)).without_deleted_runs()
    released = given.filter(conversation__is_ready=True, conversation__dataset__deleted_at=None).exclude(
        conversation__review__in=WITHHELD
    )
    own = visible(released, user, LEADS, via="conversation__dataset__project")
    return own.annotate(
        not_counted=reason_not_counted(),
        is_script=is_by_script(),
        dataset_id=F("conversation__dataset"),
        conversation_name=F("conversation__name"),
    )


def filter_annotations(annotations: QuerySet[Annotation], wanted: dict[str, Any]) -> QuerySet[Annotation]:
    wanted = ({} if "ids" in wanted else {"current": True}) | wanted
    if "counted" in wanted:
        annotations = annotations.filter(counts() if wanted.pop("counted") else ~counts())
    answer = Q(**{name: wanted.pop(name) for name in ("question", "turn") if name in wanted})
    if "value" in wanted:
        value = wanted.pop("value")
        in_list = Q(value__startswith='["') & Q(value__contains=as_json(value))
        answer &= Q(value__in=[value, as_json(value)]) | in_list
    if answer:
        # Not a join, which would give an annotation once for each answer that fits.
        annotations = annotations.filter(Exists(Label.objects.filter(answer, annotation=OuterRef("pk"))))
    return annotations.filter(**{_LOOKUPS.get(name, name): value for name, value in wanted.items()})


def _described(annotations: Sequence[Any]) -> Any:
    answers = defaultdict(list)
    labels = Label.objects.filter(annotation__in=[each.pk for each in annotations]).order_by("pk")
    for pk, turn, question, value in labels.values_list("annotation", "turn", "question", "value"):
        answers[pk].append({"turn": turn, "question": question, "value": orjson.loads(value)})
    for each in annotations:
        each.answers = answers[each.pk]
        if each.awaits_masking:
            each.answers = without_texts(scheme_of(each.batch.scheme), each.answers)
    return AnnotationSerializer(annotations, many=True).data


class AnnotationList(generics.GenericAPIView):
    queryset = Annotation.objects.none()

    @extend_schema(parameters=[AnnotationFilterSerializer], responses=AnnotationSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The annotations of the projects that you lead, oldest first, each with all its answers."""
        wanted = checked_query(request, AnnotationFilterSerializer)
        page = self.paginate_queryset(filter_annotations(annotations_for(signed_in(request)), wanted))
        return self.get_paginated_response(_described(page or []))


class AnnotationDetail(APIView):
    @extend_schema(responses=AnnotationSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """One annotation. Free text is left out while `awaits_masking` is true."""
        return Response(_described([get_object_or_404(annotations_for(signed_in(request)), pk=pk)])[0])
