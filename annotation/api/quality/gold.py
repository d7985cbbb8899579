"""Gold over REST. Leads write; leads and reviewers read."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import LEADS, STAFF, signed_in
from annotation.http.access.batches import gold_or_404, visible_batch
from annotation.models.quality import Gold
from annotation.quality.gold import services
from annotation.quality.gold.from_labels import MAX_CONVERSATIONS, MAX_SEED, make_golds_from_labels
from annotation.quality.gold.summary import supply_of, tallies_of
from common.api.validation import ListField, StrictSerializer, validated


class GoldAnswerSerializer(StrictSerializer):
    accepted = ListField(child=serializers.JSONField(), help_text="Each of these is right.")
    tolerance = serializers.FloatField(
        required=False, help_text="A distance for a scale or a number. For spans, the least overlap."
    )
    explanation = serializers.CharField(required=False, allow_blank=True, max_length=services.MAX_EXPLANATION)


class NewGoldSerializer(GoldAnswerSerializer):
    conversation = serializers.IntegerField(min_value=0, max_value=2**63 - 1)
    turn = serializers.IntegerField(allow_null=True, default=None, help_text="From 0. Null for the whole.")
    question = serializers.CharField(max_length=200)


class GoldSerializer(serializers.ModelSerializer):
    explanation = serializers.CharField(source="shown_explanation")
    answered = serializers.SerializerMethodField(help_text="By how many workers, less the excluded.")
    right = serializers.SerializerMethodField()
    is_doubtful = serializers.SerializerMethodField(help_text="Most of three or more workers missed it.")

    class Meta:
        model = Gold
        fields = [
            *("id", "batch", "conversation", "turn", "question", "accepted", "tolerance", "explanation"),
            *("answered", "right", "is_doubtful", "created_at", "retired_at"),
        ]

    def get_answered(self, gold: Gold) -> int:
        return self.context["tallies"][gold.pk].answered

    def get_right(self, gold: Gold) -> int:
        return self.context["tallies"][gold.pk].right

    def get_is_doubtful(self, gold: Gold) -> bool:
        return self.context["tallies"][gold.pk].is_doubtful


class GoldRateSerializer(StrictSerializer):
    rate = serializers.FloatField(min_value=0, max_value=services.MAX_RATE, help_text="Of a worker's items.")


class GoldSupplySerializer(GoldRateSerializer):
    golds = serializers.IntegerField(help_text="Those that can be handed out.")
    conversations = serializers.IntegerField()
    conversations_needed = serializers.IntegerField(help_text="To keep up the rate for the busiest worker.")
    is_too_few = serializers.BooleanField()


class GoldsFromLabelsSerializer(StrictSerializer):
    conversations = serializers.IntegerField(min_value=1, max_value=MAX_CONVERSATIONS)
    seed = serializers.IntegerField(min_value=0, max_value=MAX_SEED, default=0)
    questions = ListField(child=serializers.CharField(), required=False, help_text="Or all.")


class GoldsMadeSerializer(serializers.Serializer):
    conversations = serializers.IntegerField()
    golds = serializers.IntegerField()


def _gold_response(gold: Gold, **options: Any) -> Response:
    return Response(GoldSerializer(gold, context={"tallies": tallies_of(gold.batch)}).data, **options)


class GoldSupply(APIView):
    @extend_schema(responses=GoldSupplySerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The batch's gold rate, and whether it has enough golds for it."""
        return Response(GoldSupplySerializer(supply_of(visible_batch(request, pk, STAFF))).data)

    @extend_schema(request=GoldRateSerializer, responses=GoldSupplySerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Set the rate."""
        batch = visible_batch(request, pk, LEADS)
        services.set_gold_rate(
            batch, actor=signed_in(request), **validated(GoldRateSerializer(data=request.data))
        )
        return Response(GoldSupplySerializer(supply_of(batch)).data)


class GoldList(generics.ListAPIView):
    """A batch's golds, retired ones too, with how many workers got each right."""

    queryset = Gold.objects.none()
    serializer_class = GoldSerializer

    def list(self, request: Request, pk: int) -> Response:
        batch = visible_batch(request, pk, STAFF)
        page = self.paginate_queryset(batch.golds.select_related("conversation"))
        shown = GoldSerializer(page, many=True, context={"tallies": tallies_of(batch)})
        return self.get_paginated_response(shown.data)

    @extend_schema(request=NewGoldSerializer, responses={201: GoldSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Make a gold, or replace the one on that turn and question. 409 if it does not fit the scheme."""
        batch = visible_batch(request, pk, LEADS)
        asked = validated(NewGoldSerializer(data=request.data))
        asked["conversation"] = get_object_or_404(services.candidates(batch), pk=asked["conversation"])
        gold = services.make_gold(batch, actor=signed_in(request), **asked)
        return _gold_response(gold, status=201, headers={"Location": reverse("api:gold", args=[gold.pk])})


class GoldsFromLabels(APIView):
    @extend_schema(request=GoldsFromLabelsSerializer, responses={201: GoldsMadeSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Make golds from the imported labels of some conversations, drawn with a seed."""
        batch = visible_batch(request, pk, LEADS)
        asked = validated(GoldsFromLabelsSerializer(data=request.data))
        made = make_golds_from_labels(batch, actor=signed_in(request), **asked)
        return Response(GoldsMadeSerializer(made).data, status=201)


class GoldDetail(APIView):
    @extend_schema(responses=GoldSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """One gold."""
        return _gold_response(gold_or_404(signed_in(request), pk, STAFF))

    @extend_schema(request=GoldAnswerSerializer, responses=GoldSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Change a gold. Every answer to it is marked afresh."""
        gold = gold_or_404(signed_in(request), pk, LEADS)
        changes = validated(GoldAnswerSerializer(data=request.data, partial=True))
        services.change_gold(gold, actor=signed_in(request), **changes)
        return _gold_response(gold)


class RetireGold(APIView):
    @extend_schema(request=None, responses=GoldSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Stop handing it out, and leave it out of every worker's score."""
        gold = gold_or_404(signed_in(request), pk, LEADS)
        services.retire_gold(gold, actor=signed_in(request))
        return _gold_response(gold)


class RestoreGold(APIView):
    @extend_schema(request=None, responses=GoldSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Put a retired gold back in use."""
        gold = gold_or_404(signed_in(request), pk, LEADS)
        services.restore_gold(gold, actor=signed_in(request))
        return _gold_response(gold)


urlpatterns = [
    path("batches/<id:pk>/gold/", GoldSupply.as_view(), name="gold_supply"),
    path("batches/<id:pk>/golds/", GoldList.as_view(), name="golds"),
    path("batches/<id:pk>/golds/from-labels/", GoldsFromLabels.as_view(), name="golds_from_labels"),
    path("golds/<id:pk>/", GoldDetail.as_view(), name="gold"),
    path("golds/<id:pk>/retire/", RetireGold.as_view(), name="retire_gold"),
    path("golds/<id:pk>/restore/", RestoreGold.as_view(), name="restore_gold"),
]
