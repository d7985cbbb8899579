"""The editor's page, and the calls that its script makes."""

import json
from collections.abc import Callable
from functools import wraps

from csp.constants import SELF
from csp.decorators import csp_replace
from django.contrib import messages
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import LEADS, membership_or_404, project_context, signed_in, visible
from accounts.refusal import Refusal
from annotation.editor import copies
from annotation.editor.forms import Autosave
from annotation.editor.models import WorkingCopy
from annotation.editor.publishing import NeedsReview, review_copy, save_copy
from annotation.editor.sample import sample_chat
from annotation.editor.state import copy_state
from annotation.editor.words import editor_words
from annotation.schemes.catalogue import parse_source
from annotation.schemes.engine.yaml_syntax import MOST_BYTES
from annotation.workbench.preview import preview_scheme
from datasets.models import Conversation

ENDED_KEY = "ended_working_copies"
MOST_ENDED = 20


def _copy(request: HttpRequest, pk: int) -> WorkingCopy:
    return get_object_or_404(
        visible(WorkingCopy.objects.select_related("project"), signed_in(request), LEADS), pk=pk
    )


def _note_end(request: HttpRequest, copy: WorkingCopy, response: HttpResponse) -> HttpResponse:
    """A saved or discarded copy is gone, but its pages are still in the browser's history."""
    earlier = list(request.session.get(ENDED_KEY, {}).items())[-MOST_ENDED:]
    request.session[ENDED_KEY] = dict(earlier) | {str(copy.pk): response["Location"]}
    return response


def _or_where_it_led(view: Callable[[HttpRequest, int], HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def answer(request: HttpRequest, pk: int) -> HttpResponse:
        try:
            return view(request, pk)
        except Http404:
            if not (address := request.session.get(ENDED_KEY, {}).get(str(pk))):
                raise
        messages.info(request, _("You have already saved or discarded what was in that editor."))
        return redirect(address)

    return answer


def _page(request: HttpRequest, copy: WorkingCopy, template: str, **context: object) -> HttpResponse:
    membership = membership_or_404(request, copy.project_id, LEADS)
    return render(request, template, project_context(membership, "schemes") | {"copy": copy} | context)


def _number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def _sent(request: HttpRequest) -> Autosave | JsonResponse:
    if len(request.body) > 2 * MOST_BYTES:
        return JsonResponse({"message": _("This is too large to keep. Undo your last change.")}, status=422)
    try:
        return Autosave.model_validate(json.loads(request.body))
    except (ValueError, RecursionError):
        return JsonResponse({"message": _("The server could not read your changes.")}, status=422)


@require_safe
@_or_where_it_led
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    copy = _copy(request, pk)
    is_saved = copies.is_of_a_saved_scheme(copy)
    if is_saved and not copy.has_changes:
        copy = copies.open_copy(copy.project, copy.key, actor=signed_in(request))
    ready = Count("conversations", filter=Q(conversations__is_ready=True))
    datasets = copy.project.datasets.annotate(size=ready).filter(size__gt=0).order_by("-pk")
    start = editor_words() | {"state": copy_state(copy), "isSaved": is_saved, "savedKey": copy.key}
    return _page(request, copy, "editor/edit.html", start=start, datasets=datasets, is_saved=is_saved)


@require_POST
def autosave(request: HttpRequest, pk: int) -> HttpResponse:
    copy, sent = _copy(request, pk), _sent(request)
    if isinstance(sent, JsonResponse):
        return sent
    try:
        copy = copies.autosave(
            copy.pk, sent.edit, seen=sent.seen, tab=sent.tab, sequence=sent.sequence, actor=signed_in(request)
        )
    except copies.Overtaken as overtaken:
        return JsonResponse({"message": str(overtaken), "revision": overtaken.revision}, status=409)
    except WorkingCopy.DoesNotExist:
        raise Http404 from None
    return JsonResponse(copy_state(copy))


@require_POST
def keep_apart(request: HttpRequest, project_id: int) -> HttpResponse:
    """Gives a tab that has been overtaken a working copy of its own."""
    project, sent = membership_or_404(request, project_id, LEADS).project, _sent(request)
    if isinstance(sent, JsonResponse):
        return sent
    copy = copies.start_copy(project, sent.edit, actor=signed_in(request))
    return JsonResponse({"address": copy.get_absolute_url()})


@require_http_methods(["GET", "HEAD", "POST"])
@_or_where_it_led
def save(request: HttpRequest, pk: int) -> HttpResponse:
    copy = _copy(request, pk)
    try:
        if request.method != "POST":
            return _page(request, copy, "editor/review.html", review=review_copy(copy))
        seen, reviewed = _number(request.POST.get("seen", "")), request.POST.get("reviewed", "")
        plan = save_copy(copy, seen=seen, reviewed=reviewed, actor=signed_in(request))
    except NeedsReview:
        if request.POST.get("reviewed"):
            messages.warning(request, _("Nothing was saved, because things have changed. Look again."))
        return redirect("editor:save", copy.pk)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect(copy)
    except WorkingCopy.DoesNotExist:
        raise Http404 from None
    words = {
        "unchanged": _("Nothing had changed, so this is still version %d."),
        "new_version": _("Saved as version %d. Existing batches keep the version that they were made with."),
    }.get(plan.outcome, _("Saved as version %d. New batches can use it."))
    messages.success(request, words % plan.scheme.version)
    return _note_end(request, copy, redirect("schemes:codebook", copy.project_id, plan.scheme.key))


@require_POST
@_or_where_it_led
def discard(request: HttpRequest, pk: int) -> HttpResponse:
    copy = _copy(request, pk)
    try:
        copies.discard_copy(copy.pk, seen=_number(request.POST.get("seen", "")), actor=signed_in(request))
    except Refusal as refusal:
        messages.error(request, _("Nothing was discarded. %s") % refusal)
        return redirect(copy)
    return _note_end(request, copy, redirect("schemes:list", copy.project_id))


@require_http_methods(["GET", "HEAD", "POST"])
@xframe_options_sameorigin
@csp_replace({"frame-ancestors": [SELF]})  # type: ignore[arg-type]
def preview(request: HttpRequest, pk: int) -> HttpResponse:
    """The last valid state of the copy on the labelling page, with every option on but those in `off`."""
    copy = _copy(request, pk)
    if not copy.last_good:
        raise Http404
    scheme = parse_source(copy.last_good)
    conversations = Conversation.objects.ready().filter(
        dataset=_number(request.GET.get("dataset", "")), dataset__in=copy.project.datasets.all()
    )
    position = max(_number(request.GET.get("conversation", "")) - 1, 0)
    chosen = conversations.order_by("pk")[position:].first() or conversations.order_by("pk").last()
    conversation, turns = (chosen, None) if chosen else sample_chat(scheme)
    options = [key for key in scheme.options if key not in request.GET.getlist("off")]
    action = request.get_full_path()
    return preview_scheme(request, scheme, conversation, options=options, action=action, turns=turns)
