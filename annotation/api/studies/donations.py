"""A donation's settings over REST, for leads."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import signed_in
from annotation.http.access.studies import led_study, settings_or_404
from annotation.models.collections import DonationSettings
from annotation.studies.collections.donation.settings import change_settings, chat_counts
from common.api.validation import StrictSerializer, validated


class DonationSerializer(StrictSerializer, serializers.ModelSerializer):
    chats = serializers.SerializerMethodField(help_text="How many are in each state.")

    class Meta:
        model = DonationSettings
        fields = ["least", "most", "wanted", "asks_method", "chats"]
        extra_kwargs: dict[str, dict[str, object]] = {name: {"required": True} for name in fields[:-1]}
        extra_kwargs["least"]["help_text"] = "Chats from each person."

    def get_chats(self, settings: DonationSettings) -> dict[str, int]:
        return chat_counts(settings.collection.study)


class DonationView(APIView):
    @extend_schema(summary="Read a donation's settings and counts", responses=DonationSerializer)
    def get(self, request: Request, pk: int) -> Response:
        study = led_study(request, pk)
        return Response(DonationSerializer(settings_or_404(study)).data)

    @extend_schema(
        summary="Change a donation's settings", request=DonationSerializer, responses=DonationSerializer
    )
    def patch(self, request: Request, pk: int) -> Response:
        study = led_study(request, pk)
        settings_or_404(study)
        given = validated(DonationSerializer(data=request.data, partial=True))
        settings = change_settings(study, actor=signed_in(request), **given)
        return Response(DonationSerializer(settings).data)


urlpatterns = [path("batches/<id:pk>/study/donation/", DonationView.as_view(), name="study-donation")]
