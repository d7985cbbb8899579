from typing import Any

from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import generics
from rest_framework import serializers as s
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from accounts.access import LEADS, membership_or_404, signed_in
from accounts.api.projects import NewestFirst
from annotation.api.labelling.answers import AnnotationDetail, AnnotationList
from annotation.http.access.webhooks import delivery_or_404, webhook_or_404
from annotation.labelling.feed import changes as feed_changes
from annotation.labelling.feed import webhooks
from annotation.labelling.feed.events import TYPES
from annotation.labelling.feed.webhooks import USUAL_TYPES
from annotation.models.feed import Change, Delivery, DeliveryState, Webhook
from common.api.validation import (
    ListField,
    StrictSerializer,
    checked_query,
    refuse_unknown_parameters,
    validated,
)
from common.bounds import bounds
from common.forms import absolute_url
from common.outbound import checked_url
from common.refusal import Refusal


class FeedQuerySerializer(s.Serializer):
    cursor = s.RegexField(
        r"^([0-9]{1,18}|now)$",
        default="0",
        help_text="From the last reply. `now` passes over all that has happened so far.",
        error_messages={"invalid": "This must be the `cursor` of an earlier reply, or `now`."},
    )
    limit = s.IntegerField(default=100, min_value=1, max_value=1000)
    type = s.CharField(required=False, help_text="Types or families, as in `annotation,batch.done`.")

    def validate_type(self, listed: str) -> list[str]:
        types = []
        for name in listed.split(","):
            if not (meant := [each for each in TYPES if name.strip() in (each, each.partition(".")[0])]):
                raise s.ValidationError(f"Choose from: {', '.join(TYPES)}.")
            types += meant
        return types


class ChangeSerializer(s.Serializer):
    number = s.IntegerField(help_text="From 1, with no gaps.")
    type = s.CharField(help_text=f"{', '.join(TYPES)}. More may come.")
    timestamp = s.DateTimeField(source="created_at")
    data = s.SerializerMethodField(help_text="The ids of what it is about.")  # type: ignore[assignment]

    def get_data(self, change: Change) -> dict[str, int | None]:
        return {"project": change.project_id} | change.ids


class ChangePageSerializer(s.Serializer):
    results = ChangeSerializer(many=True)
    next = s.URLField(allow_null=True, help_text="Null once you have caught up.")
    cursor = s.CharField(help_text="Keep it, and send it when you next ask.")


class NewWebhookSerializer(StrictSerializer):
    url = s.CharField(**bounds(Webhook, "url"))
    types = ListField(child=s.ChoiceField(list(TYPES)), allow_empty=False, default=list(USUAL_TYPES))

    def validate_url(self, url: str) -> str:
        try:
            return checked_url(url)
        except Refusal as refusal:
            raise s.ValidationError(str(refusal)) from None


class WebhookSettingsSerializer(NewWebhookSerializer):
    is_active = s.BooleanField()


class WebhookSerializer(s.ModelSerializer):
    types = ListField(child=s.CharField(), read_only=True)

    class Meta:
        model = Webhook
        fields = ["id", "project", "url", "types", "is_active", "old_secret_until", "created_at"]
        read_only_fields = fields


class WebhookWithSecretSerializer(WebhookSerializer):
    secret = s.SerializerMethodField(help_text="It is not shown again.")

    class Meta(WebhookSerializer.Meta):
        fields = [*WebhookSerializer.Meta.fields, "secret"]

    def get_secret(self, webhook: Any) -> str:
        return self.context["secret"]


class DeliveryFilterSerializer(s.Serializer):
    state = s.ChoiceField(DeliveryState.choices, required=False)
    type = s.ChoiceField([*TYPES, "webhook.test"], required=False)


class DeliverySerializer(s.ModelSerializer):
    class Meta:
        model = Delivery
        fields = [
            *("id", "webhook", "message_id", "type", "body", "state", "attempts", "status", "error"),
            *("due_at", "attempted_at", "created_at"),
        ]
        read_only_fields = fields


def _with_secret(webhook: Webhook, secret: str, status: int) -> Response:
    return Response(WebhookWithSecretSerializer(webhook, context={"secret": secret}).data, status)


class Changes(APIView):
    @extend_schema(parameters=[FeedQuerySerializer], responses=ChangePageSerializer)
    def get(self, request: Request, project_id: int) -> Response:
        """What has changed in a project that you lead. Each change comes once, and none is missed."""
        membership_or_404(request, project_id, LEADS)
        refuse_unknown_parameters(request)
        asked = checked_query(request, FeedQuerySerializer)
        if asked["cursor"] == "now":
            feed_changes.number_all_changes(project_id)
            asked["cursor"] = feed_changes.last_number(project_id)
        elif int(asked["cursor"]) > feed_changes.last_number(project_id):
            detail = "This lies beyond the feed's end: it is another project's, or a backup was restored."
            raise ValidationError({"cursor": [detail]})
        changes, cursor, has_more = feed_changes.changes_after(
            project_id, int(asked["cursor"]), types=asked.get("type", ()), limit=asked["limit"]
        )
        following = replace_query_param(absolute_url(request, request.get_full_path()), "cursor", cursor)
        page = {"results": changes, "next": following if has_more else None, "cursor": cursor}
        return Response(ChangePageSerializer(page).data)


class WebhookList(generics.ListAPIView):
    """The webhooks of a project that you lead."""

    queryset = Webhook.objects.none()
    serializer_class = WebhookSerializer

    def get_queryset(self) -> QuerySet[Webhook]:
        return membership_or_404(self.request, self.kwargs["project_id"], LEADS).project.webhooks.all()

    @extend_schema(request=NewWebhookSerializer, responses={201: WebhookWithSecretSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Add a webhook. It is sent what happens from now on."""
        project = membership_or_404(request, project_id, LEADS).project
        given = validated(NewWebhookSerializer(data=request.data))
        webhook, secret = webhooks.add_webhook(project, actor=signed_in(request), **given)
        return _with_secret(webhook, secret, 201)


class WebhookDetail(APIView):
    @extend_schema(responses=WebhookSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """A webhook of a project that you lead."""
        return Response(WebhookSerializer(webhook_or_404(request, pk)).data)

    @extend_schema(request=WebhookSettingsSerializer, responses=WebhookSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Change a webhook's address or types, or turn it on or off."""
        webhook = webhook_or_404(request, pk)
        given = validated(WebhookSettingsSerializer(data=request.data, partial=True))
        webhooks.change_webhook(webhook, actor=signed_in(request), **given)
        return Response(WebhookSerializer(webhook).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Delete a webhook and its deliveries."""
        webhooks.delete_webhook(webhook_or_404(request, pk), actor=signed_in(request))
        return Response(status=204)


class RotateSecret(APIView):
    @extend_schema(request=None, responses=WebhookWithSecretSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Make a new secret. For 24 hours, messages are signed with the old one as well."""
        webhook = webhook_or_404(request, pk)
        return _with_secret(webhook, webhooks.rotate_secret(webhook, actor=signed_in(request)), 200)


class SendTest(APIView):
    @extend_schema(request=None, responses={202: DeliverySerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Send a `webhook.test` message. Read the delivery for the outcome."""
        delivery = webhooks.send_test(webhook_or_404(request, pk), actor=signed_in(request))
        return Response(DeliverySerializer(delivery).data, status=202)


@extend_schema_view(get=extend_schema(parameters=[DeliveryFilterSerializer]))
class DeliveryList(generics.ListAPIView):
    """A webhook's deliveries of the last 30 days, newest first."""

    queryset = Delivery.objects.none()
    serializer_class = DeliverySerializer
    pagination_class = NewestFirst

    def get_queryset(self) -> QuerySet[Delivery]:
        deliveries = webhook_or_404(self.request, self.kwargs["pk"]).deliveries
        return deliveries.filter(**checked_query(self.request, DeliveryFilterSerializer))


class DeliveryDetail(generics.RetrieveAPIView):
    """A delivery, with the outcome of its last attempt."""

    queryset = Delivery.objects.none()
    serializer_class = DeliverySerializer

    def get_queryset(self) -> QuerySet[Delivery]:
        return webhooks.deliveries_for(signed_in(self.request))


class Redeliver(APIView):
    @extend_schema(request=None, responses={202: DeliverySerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Send a message again now, with the same `webhook-id`."""
        delivery = delivery_or_404(request, pk)
        webhooks.redeliver(delivery, actor=signed_in(request))
        return Response(DeliverySerializer(delivery).data, status=202)


urlpatterns = [
    path("projects/<id:project_id>/changes/", Changes.as_view(), name="changes"),
    path("annotations/", AnnotationList.as_view(), name="annotations"),
    path("annotations/<id:pk>/", AnnotationDetail.as_view(), name="annotation"),
    path("projects/<id:project_id>/webhooks/", WebhookList.as_view(), name="webhooks"),
    path("webhooks/<id:pk>/", WebhookDetail.as_view(), name="webhook"),
    path("webhooks/<id:pk>/rotate/", RotateSecret.as_view(), name="webhook_rotate"),
    path("webhooks/<id:pk>/test/", SendTest.as_view(), name="webhook_test"),
    path("webhooks/<id:pk>/deliveries/", DeliveryList.as_view(), name="deliveries"),
    path("deliveries/<id:pk>/", DeliveryDetail.as_view(), name="delivery"),
    path("deliveries/<id:pk>/redeliver/", Redeliver.as_view(), name="redeliver"),
]
