from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import generics
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from accounts.access import LEADS, membership_or_404, signed_in
from accounts.api.projects import NewestFirst
from accounts.api.queries import checked_query, refuse_unknown_parameters
from accounts.api.strict import validated
from accounts.links import absolute_url
from annotation.answers.api import AnnotationDetail, AnnotationList
from annotation.feeds import numbering, webhooks
from annotation.feeds import serializers as shapes
from annotation.feeds.models import Delivery, Webhook


def _webhook(request: Request, pk: int) -> Webhook:
    return get_object_or_404(webhooks.webhooks_for(signed_in(request)), pk=pk)


def _with_secret(webhook: Webhook, secret: str, status: int) -> Response:
    return Response(shapes.WebhookWithSecretSerializer(webhook, context={"secret": secret}).data, status)


class Changes(APIView):
    @extend_schema(parameters=[shapes.FeedQuerySerializer], responses=shapes.ChangePageSerializer)
    def get(self, request: Request, project_id: int) -> Response:
        """What has changed in a project that you lead. Each change comes once, and none is missed."""
        membership_or_404(request, project_id, LEADS)
        refuse_unknown_parameters(request)
        asked = checked_query(request, shapes.FeedQuerySerializer)
        if asked["cursor"] == "now":
            numbering.number_all_changes(project_id)
            asked["cursor"] = numbering.last_number(project_id)
        elif int(asked["cursor"]) > numbering.last_number(project_id):
            detail = "This lies beyond the feed's end: it is another project's, or a backup was restored."
            raise ValidationError({"cursor": [detail]})
        changes, cursor, has_more = numbering.changes_after(
            project_id, int(asked["cursor"]), types=asked.get("type", ()), limit=asked["limit"]
        )
        following = replace_query_param(absolute_url(request, request.get_full_path()), "cursor", cursor)
        page = {"results": changes, "next": following if has_more else None, "cursor": cursor}
        return Response(shapes.ChangePageSerializer(page).data)


class WebhookList(generics.ListAPIView):
    """The webhooks of a project that you lead."""

    queryset = Webhook.objects.none()
    serializer_class = shapes.WebhookSerializer

    def get_queryset(self) -> QuerySet[Webhook]:
        return membership_or_404(self.request, self.kwargs["project_id"], LEADS).project.webhooks.all()

    @extend_schema(request=shapes.NewWebhookSerializer, responses={201: shapes.WebhookWithSecretSerializer})
    def post(self, request: Request, project_id: int) -> Response:
        """Add a webhook. It is sent what happens from now on."""
        project = membership_or_404(request, project_id, LEADS).project
        given = validated(shapes.NewWebhookSerializer(data=request.data))
        webhook, secret = webhooks.add_webhook(project, actor=signed_in(request), **given)
        return _with_secret(webhook, secret, 201)


class WebhookDetail(APIView):
    @extend_schema(responses=shapes.WebhookSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """A webhook of a project that you lead."""
        return Response(shapes.WebhookSerializer(_webhook(request, pk)).data)

    @extend_schema(request=shapes.WebhookSettingsSerializer, responses=shapes.WebhookSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Change a webhook's address or types, or turn it on or off."""
        webhook = _webhook(request, pk)
        given = validated(shapes.WebhookSettingsSerializer(data=request.data, partial=True))
        webhooks.change_webhook(webhook, actor=signed_in(request), **given)
        return Response(shapes.WebhookSerializer(webhook).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Delete a webhook and its deliveries."""
        webhooks.delete_webhook(_webhook(request, pk), actor=signed_in(request))
        return Response(status=204)


class RotateSecret(APIView):
    @extend_schema(request=None, responses=shapes.WebhookWithSecretSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Make a new secret. For 24 hours, messages are signed with the old one as well."""
        webhook = _webhook(request, pk)
        return _with_secret(webhook, webhooks.rotate_secret(webhook, actor=signed_in(request)), 200)


class SendTest(APIView):
    @extend_schema(request=None, responses={202: shapes.DeliverySerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Send a `webhook.test` message. Read the delivery for the outcome."""
        delivery = webhooks.send_test(_webhook(request, pk), actor=signed_in(request))
        return Response(shapes.DeliverySerializer(delivery).data, status=202)


@extend_schema_view(get=extend_schema(parameters=[shapes.DeliveryFilterSerializer]))
class DeliveryList(generics.ListAPIView):
    """A webhook's deliveries of the last 30 days, newest first."""

    queryset = Delivery.objects.none()
    serializer_class = shapes.DeliverySerializer
    pagination_class = NewestFirst

    def get_queryset(self) -> QuerySet[Delivery]:
        deliveries = _webhook(self.request, self.kwargs["pk"]).deliveries
        return deliveries.filter(**checked_query(self.request, shapes.DeliveryFilterSerializer))


class DeliveryDetail(generics.RetrieveAPIView):
    """A delivery, with the outcome of its last attempt."""

    queryset = Delivery.objects.none()
    serializer_class = shapes.DeliverySerializer

    def get_queryset(self) -> QuerySet[Delivery]:
        return webhooks.deliveries_for(signed_in(self.request))


class Redeliver(APIView):
    @extend_schema(request=None, responses={202: shapes.DeliverySerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Send a message again now, with the same `webhook-id`."""
        delivery = get_object_or_404(webhooks.deliveries_for(signed_in(request)), pk=pk)
        webhooks.redeliver(delivery, actor=signed_in(request))
        return Response(shapes.DeliverySerializer(delivery).data, status=202)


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
