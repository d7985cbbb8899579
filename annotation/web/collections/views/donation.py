"""A participant's list of chats, the page that brings one, and the page of its masks."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe
from django_htmx.http import HttpResponseClientRedirect

from annotation.http.access.studies import settings_or_404
from annotation.models.collections import ChatState, DonatedChat, DonorProfile
from annotation.models.studies import Participation, Step
from annotation.schemes.engine.size import has_more_values
from annotation.studies.collections.donation import redaction, uploads
from annotation.studies.collections.donation.display import as_html
from annotation.studies.collections.donation.work import DONATION
from annotation.web.studies.views.context import View, at_step
from common.refusal import Refusal
from datasets.masking.tokens import ANY_TOKEN

OPENING_LENGTH = 110
MAX_CHAT_VALUES = 100_000

page_methods = require_http_methods(["GET", "HEAD", "POST"])


def after_questionnaire(view: View) -> Callable[..., HttpResponse]:
    @page_methods
    @at_step(Step.WORK)
    @wraps(view)
    def check(request: HttpRequest, participation: Participation, **more: Any) -> HttpResponse:
        settings_or_404(participation.study)
        if not DonorProfile.objects.filter(participation=participation, answers__isnull=False).exists():
            return redirect("donation:about", participation.pk)
        return view(request, participation, **more)

    return check


@require_safe
@after_questionnaire
def home(request: HttpRequest, participation: Participation) -> HttpResponse:
    return render_home(request, participation)


def _opening(chat: DonatedChat) -> str:
    turns = chat.turns[:1]
    if chat.state not in (ChatState.MASKING, ChatState.GIVEN):
        turns = redaction.apply_hidings(
            turns, [each for each in chat.hidings if each.get("turn", 0) == 0]
        ).turns
    text = turns[0]["text"] if turns else ""
    # Never in the middle of a mask.
    end = max(
        [OPENING_LENGTH, *(mask.end() for mask in ANY_TOKEN.finditer(text) if mask.start() < OPENING_LENGTH)]
    )
    return as_html(" ".join(text[:end].replace("`", "").split()) + ("…" if text[end:] else ""))


def render_home(request: HttpRequest, participation: Participation, error: str = "") -> HttpResponse:
    settings = settings_or_404(participation.study)
    chats = list(uploads.chats_of(participation).select_related("job"))
    done = sum(chat.state in (ChatState.READY, ChatState.GIVEN) for chat in chats)
    context = {
        "participation": participation,
        "settings": settings,
        "chats": [(chat, uploads.has_failed(chat), _opening(chat)) for chat in chats],
        "done": done,
        "has_room": len(chats) < settings.most,
        "may_finish": settings.least <= done == len(chats),
        "error": error,
    }
    return render(request, "donation/home.html", context, status=422 if error else 200)


@after_questionnaire
def bring(request: HttpRequest, participation: Participation) -> HttpResponse:
    """Each chat comes as JSON. A form then names those to keep."""
    if request.method == "POST" and request.content_type != "application/json":
        return _confirm(request, participation)
    if request.method == "POST":
        if has_more_values(request.body, MAX_CHAT_VALUES):
            return JsonResponse({"detail": _("The chat is too long to be read.")}, status=413)
        try:
            chat = uploads.upload_chat(participation, json.loads(request.body.decode()))
        except (ValueError, RecursionError):
            return JsonResponse({"detail": _("The chat could not be read.")}, status=400)
        except Refusal as refusal:
            return JsonResponse({"detail": str(refusal)}, status=422)
        return JsonResponse({"id": chat.pk}, status=201)
    settings = settings_or_404(participation.study)
    room = settings.most - uploads.chats_of(participation).count()
    if room <= 0:
        return redirect(DONATION.start(participation))
    context = {"participation": participation, "settings": settings, "room": room}
    return render(request, "donation/bring.html", context)


def _confirm(request: HttpRequest, participation: Participation) -> HttpResponse:
    try:
        ids = set(map(UUID, request.POST.getlist("chat")))
        chats = uploads.confirm_sent(participation, ids)
    except ValueError:
        return render_home(request, participation, _("The chats could not be read. Bring them again."))
    except Refusal as refusal:
        return render_home(request, participation, str(refusal))
    if not ids:
        return HttpResponse(status=204)
    if len(chats) < len(ids):
        return render_home(request, participation, _("Not every chat arrived. Bring the missing ones again."))
    return redirect(chats[0].get_absolute_url() if len(chats) == 1 else DONATION.start(participation))


class MaskForm(forms.Form):
    version = forms.IntegerField(min_value=0, max_value=2**31 - 1)
    turn = forms.IntegerField(required=False)
    start = forms.IntegerField(required=False)
    end = forms.IntegerField(required=False)
    words = forms.CharField(required=False, max_length=200)


_NEEDS = {"words": ("words",), "selection": ("turn", "start", "end"), "turn": ("turn",), "chat": ()}


def _change(request: HttpRequest, participation: Participation, chat: DonatedChat) -> str:
    """Gives the address to go to."""
    action, form = request.POST.get("action", "turn"), MaskForm(request.POST)
    if action == "drop":
        redaction.drop_chat(participation, chat)
        return DONATION.start(participation)
    if action == "retry":
        uploads.mask_again(participation, chat)
        return request.path
    if not form.is_valid():
        raise Refusal(_("That could not be read. Words to hide can be up to 200 characters long."))
    version = form.cleaned_data["version"]
    if action == "approve":
        return redaction.approve_masks(participation, chat, version=version).get_absolute_url()
    if action == "undo":
        redaction.undo_hiding(participation, chat, version=version)
        return request.path
    given = {name: form.cleaned_data[name] for name in _NEEDS.get(action, ())}
    if action not in _NEEDS or any(value in (None, "") for value in given.values()):
        raise Refusal(_("Select or type the words to hide first."))
    has_changed = redaction.hide(participation, chat, given or {"chat": True}, version=version)
    if action == "words" and not has_changed:
        return f"{request.path}?unseen"
    return request.path + (f"#turn-{given['turn']}" if "turn" in given else "")


@after_questionnaire
def masks(request: HttpRequest, participation: Participation, key: UUID) -> HttpResponse:
    chats = uploads.chats_of(participation).select_related("job")
    chat, error = get_object_or_404(chats, pk=key), ""
    if request.method == "POST":
        try:
            return redirect(_change(request, participation, chat))
        except Refusal as refusal:
            chat, error = get_object_or_404(chats, pk=key), str(refusal)
    if chat.state == ChatState.GIVEN:
        return redirect(DONATION.start(participation))
    context: dict[str, Any] = {"participation": participation, "chat": chat, "job": chat.job, "error": error}
    has_failed = uploads.has_failed(chat)
    if request.headers.get("HX-Request"):
        if chat.state == ChatState.MASKING and not has_failed:
            return render(request, "donation/_progress.html", context)
        return HttpResponseClientRedirect(request.path)
    if chat.state == ChatState.MASKING:
        return render(request, "donation/masking.html", context | {"has_failed": has_failed})
    turns = redaction.apply_hidings(chat.turns, chat.hidings).turns
    context |= {
        "turns": [(turn["role"], as_html(turn["text"])) for turn in turns],
        "mask_count": sum(len(turn["masks"]) for turn in turns),
        "unseen": chat.hidings[-1].get("words") if "unseen" in request.GET and chat.hidings else None,
        "masking": participation.study.batch.dataset.masking,
    }
    return render(request, "donation/masks.html", context, status=422 if error else 200)
