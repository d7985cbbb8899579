"""The chat page and its calls, for a participant and for a lead who tries a condition."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import signed_in
from accounts.annotators import key_hashes_in_browser
from annotation.http.access.studies import part_or_404, setup_or_404
from annotation.models.chats import ChatCondition, ChatSetup, ChatState, LiveChat
from annotation.models.studies import Participation, Step
from annotation.studies.collections.chat import assignment, endings, messages
from annotation.studies.collections.chat import messages as chat_messages
from annotation.studies.flow.progress import finish_work
from annotation.web.studies.views.context import at_step, study_context, to_current_step
from common.refusal import Refusal

PAGE = require_http_methods(["GET", "HEAD", "POST"])


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 5 else None


def _page_context(chat: LiveChat, state: str, send: str, pk: int) -> dict[str, Any]:
    # Never the chat itself, so that no template can show its condition.
    return {
        "scenario": chat.script["scenario"] and chat.script["scenario"]["text"],
        "least": chat.least_turns,
        "most": chat.most_turns,
        "view": messages.view_of(chat),
        "state_address": reverse(state, args=[pk]),
        "send_address": reverse(send, args=[pk]),
        "max_length": messages.MAX_MESSAGE,
    }


def _since(request: HttpRequest) -> int:
    return _number(request.GET.get("since", "")) or 0


def _act(request: HttpRequest, chat: LiveChat) -> HttpResponse:
    number = _number(request.POST.get("number", ""))
    try:
        if "retry" in request.POST:
            messages.retry_reply(chat)
        else:
            messages.send_message(
                chat, number=-1 if number is None else number, text=request.POST.get("text", "")
            )
    except Refusal as refusal:
        return JsonResponse(messages.view_of(chat) | {"problem": str(refusal)}, status=409)
    return JsonResponse(messages.view_of(chat))


@PAGE
@at_step(Step.WORK)
def talk(request: HttpRequest, participation: Participation) -> HttpResponse:
    """A POST finishes."""
    get_object_or_404(ChatSetup, pk=participation.study_id)
    chat = LiveChat.objects.filter(participation=participation).first()
    if chat is None or chat.state == ChatState.DROPPED:
        return to_current_step(request, participation)
    if chat.state == ChatState.STORED:
        finish_work(participation)
        return to_current_step(request, participation)
    problem = ""
    if request.method == "POST":
        try:
            endings.finish_chat(participation, rating=_number(request.POST.get("rating", "")))
            return to_current_step(request, participation)
        except Refusal as refusal:
            problem = str(refusal)
    context = _page_context(chat, "chat:state", "chat:send", participation.pk) | {
        "participation": participation,
        "rating_question": chat.script["rating_question"],
        "ratings": endings.RATINGS,
        "rating": _number(request.POST.get("rating", "")),
        "problem": problem,
    }
    return render(request, "collect/chat/talk.html", context, status=409 if problem else 200)


@require_safe
@login_not_required
def state(request: HttpRequest, pk: int) -> HttpResponse:
    """Polled, so it takes one query and notes no presence."""
    since = _since(request)
    if (found := chat_messages.read_chat(pk, key_hashes_in_browser(request), since=since)) is None:
        raise Http404
    chat, exchanges = found
    if chat.state != ChatState.OPEN:
        return JsonResponse({"phase": "gone"})
    return JsonResponse(messages.view_from(chat, exchanges, since=since))


@require_POST
@at_step(Step.WORK)
def send(request: HttpRequest, participation: Participation) -> HttpResponse:
    return _act(request, get_object_or_404(LiveChat, participation=participation))


@require_POST
def start_trial(request: HttpRequest, pk: int) -> HttpResponse:
    condition = part_or_404(request, ChatCondition, pk)
    assignment.start_trial(condition, actor=signed_in(request))
    return redirect("chat:trial", condition.setup_id)


def _trial(request: HttpRequest, pk: int) -> LiveChat | None:
    return LiveChat.objects.filter(
        condition__setup=setup_or_404(request, pk), tried_by=signed_in(request)
    ).last()


@PAGE
def trial(request: HttpRequest, pk: int) -> HttpResponse:
    """A POST ends it."""
    if request.method == "POST":
        assignment.end_trial(setup_or_404(request, pk), actor=signed_in(request))
    if (chat := _trial(request, pk)) is None:
        return redirect("chat:settings", pk)
    context = study_context(request, pk, "chat")[1] | {"script": chat.script}
    context |= _page_context(chat, "chat:trial_turns", "chat:trial_turns", pk)
    return render(request, "collect/chat/trial.html", context)


@PAGE
def trial_turns(request: HttpRequest, pk: int) -> HttpResponse:
    if (chat := _trial(request, pk)) is None:
        return JsonResponse({"phase": "gone"})
    if request.method == "POST":
        return _act(request, chat)
    return JsonResponse(messages.view_of(chat, since=_since(request)))
