"""One conversation, as it is after masking."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from accounts.access import signed_in
from common.forms import refusal_returns_to, render_form
from common.refusal import Refusal
from common.stale_forms import refuse_if_changed
from datasets.access import conversations_for, led_conversation
from datasets.content_warnings import KEY, set_warning
from datasets.filters import chosen_filters, describe_filters, filter_conversations
from datasets.formats.records import TurnRecord
from datasets.forms.datasets import ContentWarningForm
from datasets.models import Conversation, Turn
from datasets.rendering import persona_sheet, turn_body
from datasets.views.datasets import dataset_context


@require_safe
def conversation(request: HttpRequest, pk: int) -> HttpResponse:
    shown = get_object_or_404(
        conversations_for(signed_in(request)).select_related("dataset", "upload"), pk=pk
    )
    return render_conversation(request, shown, ContentWarningForm(None, conversation=shown))


def render_conversation(request: HttpRequest, shown: Conversation, form: ContentWarningForm) -> HttpResponse:
    dataset, filters = shown.dataset, chosen_filters(request.GET)
    try:
        description = describe_filters(dataset, filters)
    except Refusal:
        # The filters only steer Previous and Next, so a stale link still opens its conversation.
        description, filters = "", {}
    neighbours = filter_conversations(dataset, filters).values_list("pk", flat=True)
    contributor = shown.contributor or {}
    context = {
        "conversation": shown,
        "turns": [_turn(turn) for turn in shown.turns.order_by("index")],
        "meta": _facts(shown.meta),
        "personas": persona_sheet(shown.personas),
        "contributor_answers": [
            (answer["question"], _text(answer.get("value"))) for answer in contributor.get("answers") or ()
        ],
        "previous": neighbours.filter(pk__lt=shown.pk).order_by("-pk").first(),
        "next": neighbours.filter(pk__gt=shown.pk).order_by("pk").first(),
        "query": f"?{urlencode(filters)}" if filters else "",
        "description": description,
    }
    return render_form(
        request, "datasets/conversation.html", form, **dataset_context(request, dataset) | context
    )


def _turn(turn: Turn) -> dict[str, Any]:
    record: TurnRecord = {
        "role": turn.role,
        "text": turn.text,
        "speaker": turn.speaker,
        "alternatives": turn.alternatives,
        "masks": turn.masks,
        # A lead sees all of it, which can be too much for the heading.
        "meta": {},
    }
    body = turn_body(record, turn.index)
    return {"index": turn.index, "role": turn.role, "body": body, "meta": _facts(turn.meta)}


def _facts(values: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(key, _text(values[key])) for key in sorted(values)]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


@require_POST
def change_warning(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    conversation = led_conversation(user, pk)
    form, is_cleared = ContentWarningForm(request.POST, conversation=conversation), "clear" in request.POST
    if not (is_cleared or form.is_valid()):
        return render_conversation(request, conversation, form)
    back = refusal_returns_to(request, conversation)
    if is_cleared:
        refuse_if_changed(request, _("the content warning"), conversation.meta.get(KEY))
    set_warning(conversation, False if is_cleared else form.cleaned_data["warning"] or True, actor=user)
    done = _("The content warning is removed.") if is_cleared else _("The content warning is saved.")
    messages.success(request, done)
    return back
