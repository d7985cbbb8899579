from typing import Any

from rest_framework import serializers as s

from accounts.api.fields import ListField
from accounts.api.strict import StrictSerializer
from accounts.outbound import checked_url
from accounts.refusal import Refusal
from annotation.feeds.events import TYPES
from annotation.feeds.models import Change, Delivery, DeliveryState, Webhook
from annotation.feeds.webhooks import USUAL_TYPES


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
    url = s.CharField(max_length=2000)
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
