"""A paired study's rules, personas and pairs over REST, for leads. It gives no chat text."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import signed_in
from annotation.http.access.studies import studies_for
from annotation.models.pairs import Pair, PairSetup, Seat
from annotation.studies.collections.pairs import design
from annotation.studies.collections.pairs.endings import conversation_name
from common.api.validation import ListField, StrictSerializer, validated


class PairSetupSerializer(StrictSerializer, serializers.ModelSerializer):
    personas = ListField(
        child=ListField(child=serializers.CharField()),
        help_text="The whole pool, each as its lines.",
    )
    figures = serializers.SerializerMethodField()

    class Meta:
        model = PairSetup
        fields = [*design.RULES, "personas", "figures"]

    def get_figures(self, setup: PairSetup) -> dict[str, int]:
        return design.figures_of(setup)


class PairSeatSerializer(serializers.ModelSerializer):
    worker = serializers.CharField(source="participation.enrolment.annotator.pseudonym")
    report = serializers.CharField(help_text="Why they reported their partner, if they did.")

    class Meta:
        model = Seat
        fields = ["participation", "worker", "side", "waited_seconds", "seconds", "broke_off", "report"]


class PairSerializer(serializers.ModelSerializer):
    name = serializers.SerializerMethodField(
        help_text="Its conversation's id in the dataset, if it is stored."
    )
    ending = serializers.CharField(help_text="Empty while they chat.")
    seats = PairSeatSerializer(many=True)

    class Meta:
        model = Pair
        fields = ["id", "name", "started_at", "turn_count", "ending", "seats"]

    def get_name(self, pair: Pair) -> str:
        return conversation_name(pair)


def _setup(request: Request, pk: int) -> PairSetup:
    return get_object_or_404(PairSetup, pk=pk, collection__study__in=studies_for(signed_in(request)))


class Setup(APIView):
    @extend_schema(responses=PairSetupSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The rules and personas of a study that pairs workers."""
        return Response(PairSetupSerializer(_setup(request, pk)).data)

    @extend_schema(request=PairSetupSerializer, responses=PairSetupSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Changes them. Pairs under way keep their personas, turns and message length."""
        setup = _setup(request, pk)
        asked = validated(PairSetupSerializer(data=request.data, partial=True))
        design.change_setup(setup, actor=signed_in(request), **asked)
        return Response(PairSetupSerializer(setup).data)


class PairList(generics.ListAPIView):
    """Every pair, with how it ended and any report."""

    queryset = Pair.objects.none()
    serializer_class = PairSerializer

    def get_queryset(self) -> QuerySet[Pair]:
        return design.pairs_in(_setup(self.request, self.kwargs["pk"]))


urlpatterns = [
    path("batches/<id:pk>/study/pairs/", Setup.as_view(), name="pair_setup"),
    path("batches/<id:pk>/study/pairs/chats/", PairList.as_view(), name="pair_chats"),
]
