"""A live role-play's design over REST, for leads."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import signed_in
from annotation.http.access.studies import part_or_404, setup_or_404
from annotation.models.chats import ChatCondition, ChatPersona, ChatScenario, ChatSetup
from annotation.models.llm import Endpoint
from annotation.studies.collections.chat import budget, design
from annotation.studies.collections.chat.design import FIELDS, AnyPart
from common.api.validation import StrictSerializer, validated


class ChatScenarioSerializer(StrictSerializer, serializers.ModelSerializer):
    class Meta:
        model = ChatScenario
        fields = ["id", *FIELDS[ChatScenario]]


class ChatPersonaSerializer(StrictSerializer, serializers.ModelSerializer):
    class Meta:
        model = ChatPersona
        fields = ["id", *FIELDS[ChatPersona]]


def _id_field(name: str) -> serializers.IntegerField:
    return serializers.IntegerField(
        source=f"{name}_id", min_value=0, max_value=2**63 - 1, allow_null=True, required=False
    )


class ChatConditionSerializer(StrictSerializer, serializers.ModelSerializer):
    endpoint = _id_field("endpoint")
    persona = _id_field("persona")

    class Meta:
        model = ChatCondition
        fields = ["id", *FIELDS[ChatCondition]]


class ChatConditionCountsSerializer(ChatConditionSerializer):
    assigned = serializers.IntegerField()
    under_way = serializers.IntegerField()
    finished = serializers.IntegerField(help_text="Those whose chat was stored.")

    class Meta:
        model = ChatCondition
        fields = [
            *ChatConditionSerializer.Meta.fields,
            *("assigned", "under_way", "finished", "tokens", "spent", "last_failure"),
        ]


class ChatLimitsSerializer(StrictSerializer, serializers.ModelSerializer):
    class Meta:
        model = ChatSetup
        fields = design.LIMITS


class ChatSetupSerializer(serializers.ModelSerializer):
    spent = serializers.DecimalField(20, 10)
    conditions = ChatConditionCountsSerializer(many=True)
    personas = ChatPersonaSerializer(many=True)
    scenarios = ChatScenarioSerializer(many=True)

    class Meta:
        model = ChatSetup
        fields = [*design.LIMITS, "spent", "is_used_up", "conditions", "personas", "scenarios"]


class CharacterCardSerializer(StrictSerializer):
    file = serializers.FileField(help_text="JSON or PNG.")


def _described(setup: ChatSetup) -> Response:
    facts = {name: getattr(setup, name) for name in [*design.LIMITS, "is_used_up"]} | {
        "spent": budget.spent_by(setup),
        "conditions": design.conditions_with_counts(setup),
        "personas": setup.personas.order_by("pk"),
        "scenarios": setup.scenarios.order_by("pk"),
    }
    return Response(ChatSetupSerializer(facts).data)


class ChatDesign(APIView):
    @extend_schema(responses=ChatSetupSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """A live role-play's limits, personas, scenarios, and conditions with their counts and spending."""
        return _described(setup_or_404(request, pk))

    @extend_schema(request=ChatLimitsSerializer, responses=ChatSetupSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Change the limits."""
        setup = setup_or_404(request, pk)
        changes = validated(ChatLimitsSerializer(data=request.data, partial=True))
        return _described(design.change_limits(setup, actor=signed_in(request), **changes))


class CharacterCards(APIView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=CharacterCardSerializer, responses={201: ChatPersonaSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Make a persona from a character card."""
        setup = setup_or_404(request, pk)
        file = validated(CharacterCardSerializer(data=request.data))["file"]
        persona = design.import_card(setup, file, actor=signed_in(request))
        return Response(ChatPersonaSerializer(persona).data, status=201)


def _save(request: Request, part: AnyPart, shape: Any) -> Any:
    changes = validated(shape(data=request.data, partial=part.pk is not None))
    choices: dict[str, Any] = {
        "endpoint": Endpoint.objects.filter(project=part.setup.collection.study.batch.project_id),
        "persona": part.setup.personas.all(),
    }
    for name, rows in choices.items():
        if f"{name}_id" in changes:
            pk = changes.pop(f"{name}_id")
            changes[name] = None if pk is None else get_object_or_404(rows, pk=pk)
    return shape(design.save_part(part, actor=signed_in(request), **changes)).data


def _routes(kind: str, model: type[AnyPart], shape: Any) -> list[Any]:
    @extend_schema_view(
        post=extend_schema(request=shape, responses={201: shape}, description=f"Add a {kind}.")
    )
    class Parts(APIView):
        def post(self, request: Request, pk: int) -> Response:
            return Response(_save(request, model(setup=setup_or_404(request, pk)), shape), status=201)

    @extend_schema_view(
        get=extend_schema(responses=shape, description=f"One {kind} of a live role-play."),
        patch=extend_schema(request=shape, responses=shape, description="Chats under way are not changed."),
        delete=extend_schema(responses={204: None}, description="409 if it is needed."),
    )
    class OnePart(APIView):
        def get(self, request: Request, pk: int) -> Response:
            return Response(shape(part_or_404(request, model, pk)).data)

        def patch(self, request: Request, pk: int) -> Response:
            return Response(_save(request, part_or_404(request, model, pk), shape))

        def delete(self, request: Request, pk: int) -> Response:
            design.delete_part(part_or_404(request, model, pk), actor=signed_in(request))
            return Response(status=204)

    return [
        path(f"batches/<id:pk>/study/chat/{kind}s/", Parts.as_view(), name=f"chat_{kind}s"),
        path(f"chat-{kind}s/<id:pk>/", OnePart.as_view(), name=f"chat_{kind}"),
    ]


urlpatterns = [
    path("batches/<id:pk>/study/chat/", ChatDesign.as_view(), name="chat_design"),
    path("batches/<id:pk>/study/chat/cards/", CharacterCards.as_view(), name="chat_cards"),
    *_routes("condition", ChatCondition, ChatConditionSerializer),
    *_routes("persona", ChatPersona, ChatPersonaSerializer),
    *_routes("scenario", ChatScenario, ChatScenarioSerializer),
]
