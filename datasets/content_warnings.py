"""A conversation's content warning, which is the text or `true` under one key of its metadata."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts import audit
from accounts.access import LEADS, signed_in
from accounts.api.strict import validated
from accounts.models import User
from accounts.refusal import Refusal
from datasets.access import conversations_for, datasets_for
from datasets.models import Conversation

KEY = "content_warning"
MAX_LENGTH = 300


def warning_of(meta: Mapping[str, Any]) -> str:
    """In words for a worker, or empty. A file may hold anything under the key."""
    warning = meta.get(KEY)
    if isinstance(warning, str):
        return warning.strip()
    return _("It may be upsetting.") if warning else ""


@transaction.atomic
def set_warning(conversation: Conversation, warning: str | bool, *, actor: User | None) -> None:
    """True gives a warning with no words of its own. False, or no text, clears it."""
    try:
        conversation.refresh_from_db(from_queryset=Conversation.objects.select_for_update(no_key=True))
    except Conversation.DoesNotExist:
        raise Refusal(_("This conversation has been deleted.")) from None
    if conversation.meta.get(KEY) == (warning or None):
        return
    if warning:
        conversation.meta[KEY] = warning
    else:
        del conversation.meta[KEY]
    conversation.save(update_fields=["meta"])
    # Without its words, which may describe the chat.
    audit.record(
        "conversation.warning_set" if warning else "conversation.warning_cleared",
        project=conversation.dataset.project,
        actor=actor,
        target=conversation.name,
        conversation=conversation.pk,
    )


def _led_conversation(user: User, pk: int) -> Conversation:
    return get_object_or_404(conversations_for(user).filter(dataset__in=datasets_for(user, LEADS)), pk=pk)


@require_POST
def change_warning(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    conversation = _led_conversation(user, pk)
    try:
        text = forms.CharField(max_length=MAX_LENGTH, required=False).clean(request.POST.get("warning"))
        is_cleared = "clear" in request.POST
        set_warning(conversation, False if is_cleared else text or True, actor=user)
    except forms.ValidationError as error:
        messages.error(request, f"{_('The content warning was not saved.')} {error.messages[0]}")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    else:
        done = _("The content warning is removed.") if is_cleared else _("The content warning is saved.")
        messages.success(request, done)
    return redirect(conversation)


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
        conversation = _led_conversation(user, pk)
        given = validated(ContentWarningSerializer(data=request.data))
        set_warning(conversation, given[KEY], actor=user)
        return Response(given)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Remove the conversation's content warning."""
        user = signed_in(request)
        set_warning(_led_conversation(user, pk), False, actor=user)
        return Response(status=204)
