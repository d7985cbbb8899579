from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import signed_in
from common.api.validation import validated
from datasets.access import led_conversation
from datasets.content_warnings import KEY, MAX_LENGTH, set_warning


class ContentWarningSerializer(serializers.Serializer):
    content_warning = serializers.JSONField(help_text=f"Text of up to {MAX_LENGTH} characters, or `true`.")

    def validate_content_warning(self, value: Any) -> str | bool:
        if value is True:
            return True
        if not isinstance(value, str):
            raise serializers.ValidationError("Give text or `true`. DELETE removes a warning.")
        return str(serializers.CharField(max_length=MAX_LENGTH).run_validation(value))


class ConversationWarning(APIView):
    @extend_schema(request=ContentWarningSerializer, responses=ContentWarningSerializer)
    def put(self, request: Request, pk: int) -> Response:
        """Warn workers before they see this conversation, in every batch. Stored in its `meta`."""
        user = signed_in(request)
        conversation = led_conversation(user, pk)
        given = validated(ContentWarningSerializer(data=request.data))
        set_warning(conversation, given[KEY], actor=user)
        return Response(given)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Remove the conversation's content warning."""
        user = signed_in(request)
        set_warning(led_conversation(user, pk), False, actor=user)
        return Response(status=204)
