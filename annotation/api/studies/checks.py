"""Attention checks, the survey and messages over REST, for leads."""

from typing import Any

from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import signed_in
from annotation.http.access.studies import led_study, participation_or_404
from annotation.models.checks import AttentionCheck, Message, SurveyResponse
from annotation.studies.checks import messages as checks_messages
from annotation.studies.checks.survey_responses import responses_to, set_survey, shown_answers
from common.api.validation import ListField, StrictSerializer

WORKER = "participation.enrolment.annotator.pseudonym"
WITH_WORKER = "participation__enrolment__annotator"


class AttentionCheckSerializer(serializers.ModelSerializer):
    worker = serializers.CharField(source=WORKER)
    kind = serializers.CharField(help_text="`instruction` or `nonsense`.")

    class Meta:
        model = AttentionCheck
        fields = [
            *("participation", "worker", "number", "kind", "prompt", "choices", "accepted"),
            *("answer", "is_passed", "answered_at"),
        ]


class SurveySerializer(StrictSerializer):
    questions = ListField(child=serializers.DictField(), help_text="Empty for no survey.")


class SurveyResponseSerializer(serializers.ModelSerializer):
    worker = serializers.CharField(source=WORKER)
    answers = serializers.SerializerMethodField()

    class Meta:
        model = SurveyResponse
        fields = ["participation", "worker", "questions", "answers", "pasted", "is_skipped", "created_at"]

    def get_answers(self, response: SurveyResponse) -> dict[str, Any]:
        return shown_answers(response)


class MessageSerializer(serializers.ModelSerializer):
    worker = serializers.CharField(source=WORKER)

    class Meta:
        model = Message
        fields = ["id", "participation", "worker", "is_from_worker", "step", "text", "created_at", "read_at"]


class MessageReplySerializer(StrictSerializer):
    text = serializers.CharField(max_length=checks_messages.MAX_TEXT)


class CheckList(generics.ListAPIView):
    """Every attention check that was shown in the study, with its answer."""

    queryset = AttentionCheck.objects.none()
    serializer_class = AttentionCheckSerializer

    def get_queryset(self) -> QuerySet[AttentionCheck]:
        checks = AttentionCheck.objects.filter(
            participation__study=led_study(self.request, self.kwargs["pk"])
        )
        return checks.select_related(WITH_WORKER).order_by("pk")


class Survey(APIView):
    @extend_schema(responses=SurveySerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The exit survey's questions."""
        return Response({"questions": led_study(request, pk).survey})

    @extend_schema(request=SurveySerializer, responses=SurveySerializer)
    def put(self, request: Request, pk: int) -> Response:
        """Replace the questions. Earlier responses keep theirs. 409 names a question that does not fit."""
        study, asked = led_study(request, pk), SurveySerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        set_survey(study, asked.validated_data["questions"], actor=signed_in(request))
        return Response({"questions": study.survey})


class ResponseList(generics.ListAPIView):
    """The exit survey's responses, with free text masked."""

    queryset = SurveyResponse.objects.none()
    serializer_class = SurveyResponseSerializer

    def get_queryset(self) -> QuerySet[SurveyResponse]:
        return responses_to(led_study(self.request, self.kwargs["pk"]))


@extend_schema_view(get=extend_schema(parameters=[OpenApiParameter("unread", bool)]))
class MessageList(generics.ListAPIView):
    """Workers' questions and the replies. Listing them marks none as read."""

    queryset = Message.objects.none()
    serializer_class = MessageSerializer

    def get_queryset(self) -> QuerySet[Message]:
        messages = Message.objects.filter(participation__study=led_study(self.request, self.kwargs["pk"]))
        if self.request.query_params.get("unread", "").lower() in ("true", "1"):
            messages = messages.filter(checks_messages.UNREAD)
        return messages.select_related(WITH_WORKER).order_by("pk")


class Reply(APIView):
    @extend_schema(request=MessageReplySerializer, responses={201: MessageSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Write to the worker, and mark their questions as read."""
        user, asked = signed_in(request), MessageReplySerializer(data=request.data)
        participation = participation_or_404(request, pk)
        asked.is_valid(raise_exception=True)
        message = checks_messages.reply(participation, asked.validated_data["text"], actor=user)
        checks_messages.mark_read(participation, by_worker=False, up_to=message.pk)
        return Response(MessageSerializer(message).data, status=201)


urlpatterns = [
    path("batches/<id:pk>/study/checks/", CheckList.as_view(), name="attention_checks"),
    path("batches/<id:pk>/study/survey/", Survey.as_view(), name="survey"),
    path("batches/<id:pk>/study/survey/responses/", ResponseList.as_view(), name="survey_responses"),
    path("batches/<id:pk>/study/messages/", MessageList.as_view(), name="study_messages"),
    path("participations/<id:pk>/reply/", Reply.as_view(), name="reply_to_worker"),
]
