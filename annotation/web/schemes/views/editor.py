"""The scheme editor's pages, and the calls that its script makes."""

import json
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, Self

from csp.constants import SELF
from csp.decorators import csp_replace
from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from pydantic import BaseModel, Field, model_validator

from accounts.access import LEADS, membership_or_404, project_context, signed_in, visible
from accounts.models import Project
from annotation.http.access.schemes import scheme_or_404
from annotation.models.schemes import WorkingCopy
from annotation.schemes import working_copies
from annotation.schemes.catalogue import parse_source
from annotation.schemes.engine.yaml_format import read_yaml
from annotation.schemes.engine.yaml_syntax import MOST_BYTES, Unreadable, decode
from annotation.schemes.services import delete_scheme
from annotation.schemes.working_copies import (
    Edit,
    NeedsReview,
    copy_scheme,
    free_key,
    open_copy,
    review_copy,
    save_copy,
    start_copy,
)
from annotation.web.schemes.views.editor_state import copy_state, editor_words, sample_chat
from annotation.web.work.preview import preview_scheme
from common.forms import refusal_returns_to
from common.refusal import Refusal
from datasets.code_pages import name_code_page
from datasets.models import Conversation


class ImportForm(forms.Form):
    file = forms.FileField(
        label=gettext_lazy("Scheme file"),
        help_text=gettext_lazy("A YAML file, such as one downloaded from a codebook."),
        widget=forms.FileInput(attrs={"accept": ".yaml,.yml,.json,.txt"}),
    )

    def clean_file(self) -> str:
        """Only a file that is not text is turned away. Any other fault is mended in the editor."""
        try:
            return decode(self.cleaned_data["file"].read(MOST_BYTES + 1))
        except Unreadable as unreadable:
            raise forms.ValidationError([str(fault) for fault in unreadable.faults]) from None


class Autosave(BaseModel):
    """The script sends JSON, since a large scheme has more fields than Django lets a form have."""

    data: dict[str, Any]
    yaml: Any = None
    seen: int = Field(default=0, ge=0, lt=2**31)
    tab: str = Field(pattern=r"^[A-Za-z0-9]{1,40}$")
    sequence: int = Field(ge=1, lt=2**31)

    # By hand, since pydantic refuses a lone surrogate, and the editor must keep one and point to it.
    @model_validator(mode="after")
    def _yaml_is_text(self) -> Self:
        if not isinstance(self.yaml, str | None):
            raise ValueError("`yaml` must be text")
        return self

    @property
    def edit(self) -> Edit:
        return Edit(self.data, self.yaml)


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
    is_saved = working_copies.is_of_a_saved_scheme(copy)
    if is_saved and not copy.has_changes:
        copy = working_copies.open_copy(copy.project, copy.key, actor=signed_in(request))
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
        copy = working_copies.autosave(
            copy.pk, sent.edit, seen=sent.seen, tab=sent.tab, sequence=sent.sequence, actor=signed_in(request)
        )
    except working_copies.Overtaken as overtaken:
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
    copy = working_copies.start_copy(project, sent.edit, actor=signed_in(request))
    return JsonResponse({"address": copy.get_absolute_url()})


@require_http_methods(["GET", "HEAD", "POST"])
@_or_where_it_led
def save(request: HttpRequest, pk: int) -> HttpResponse:
    copy = _copy(request, pk)
    refusal_returns_to(request, copy)
    try:
        if request.method != "POST":
            return _page(request, copy, "editor/review.html", review=review_copy(copy))
        seen, reviewed = _number(request.POST.get("seen", "")), request.POST.get("reviewed", "")
        plan = save_copy(copy, seen=seen, reviewed=reviewed, actor=signed_in(request))
    except NeedsReview:
        if request.POST.get("reviewed"):
            messages.warning(request, _("Nothing was saved, because things have changed. Look again."))
        return redirect("editor:save", copy.pk)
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
        working_copies.discard_copy(
            copy.pk, seen=_number(request.POST.get("seen", "")), actor=signed_in(request)
        )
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


@require_POST
def start_empty(request: HttpRequest, project_id: int) -> HttpResponse:
    project = membership_or_404(request, project_id, LEADS).project
    return redirect(start_copy(project, Edit({"questions": []}), actor=signed_in(request)))


@require_POST
def start_from(request: HttpRequest, project_id: int, key: str) -> HttpResponse:
    project = membership_or_404(request, project_id, LEADS).project
    scheme = scheme_or_404(project, key, request.POST.get("version", ""))
    return redirect(copy_scheme(project, scheme, actor=signed_in(request)))


@require_POST
def open_saved(request: HttpRequest, project_id: int, key: str) -> HttpResponse:
    project = membership_or_404(request, project_id, LEADS).project
    refusal_returns_to(request, "schemes:list", project.pk)
    return redirect(open_copy(project, key, actor=signed_in(request)))


@require_http_methods(["GET", "HEAD", "POST"])
def import_file(request: HttpRequest, project_id: int) -> HttpResponse:
    membership = membership_or_404(request, project_id, LEADS)
    form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
    if form.is_valid():
        name_code_page(request)
        text = _with_a_free_key(request, membership.project, form.cleaned_data["file"])
        return redirect(start_copy(membership.project, Edit({}, text), actor=signed_in(request)))
    context = project_context(membership, "schemes") | {"form": form}
    return render(request, "editor/import.html", context, status=422 if form.errors else 200)


def _with_a_free_key(request: HttpRequest, project: Project, text: str) -> str:
    """Edits the text, so that its comments stay. A key written some other way is left to the lead."""
    scheme = read_yaml(text).scheme
    if scheme is None or (key := free_key(project, scheme.key)) == scheme.key:
        return text
    text, changed = re.subn(rf"(?m)^key: +(['\"]?){scheme.key}\1(?=\s)", f"key: {key}", text, count=1)
    if changed:
        words = _("The key “%(old)s” is taken, so this new scheme has the key “%(new)s”.")
        messages.info(request, words % {"old": scheme.key, "new": key})
        text = re.sub(r"(?m)^version: +\d+(?=\s)", "version: 1", text, count=1)
    return text


@require_POST
def delete(request: HttpRequest, project_id: int, key: str) -> HttpResponse:
    project = membership_or_404(request, project_id, LEADS).project
    back = refusal_returns_to(request, "schemes:list", project.pk)
    delete_scheme(project, key, actor=signed_in(request))
    messages.success(request, _("The scheme has been deleted."))
    return back
