"""A project's datasets, and one dataset with its files, conversations and settings."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import F, OuterRef, Q, Subquery
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import LEADS, STAFF, membership_or_404, project_context, signed_in
from accounts.models import User
from common.forms import refusal_returns_to, refusal_shown_on
from common.stale_forms import merge_edits
from datasets.access import dataset_or_404, datasets_for, drafts_for
from datasets.counts import add_totals, with_figures, with_note_counts
from datasets.filters import ConversationFilter, chosen_filters, filter_keys
from datasets.forms.datasets import SettingsForm
from datasets.importing import summarise
from datasets.importing.uploads import waits_for_model
from datasets.lifecycle import DELETE_DATASET, delete_dataset, rename_dataset
from datasets.masking.phrases import pattern_of
from datasets.metadata import title_of
from datasets.models import Conversation, Dataset, Turn
from datasets.pagination import counted_page
from datasets.policy import LISTS, change_settings, sees_lists
from datasets.removal import jobs_on
from datasets.search import contains, excerpt, searched_page


def dataset_context(request: HttpRequest, dataset: Dataset) -> dict[str, Any]:
    """What every page under a dataset needs."""
    membership = membership_or_404(request, dataset.project_id, STAFF)
    return project_context(membership, "datasets") | {"dataset": dataset}


PAGE_SIZE = 25
# Older files that have finished fold away, so that the conversations stay within reach.
FILES_SHOWN = 5


@require_safe
def dataset_list(request: HttpRequest, project_id: int) -> HttpResponse:
    membership = membership_or_404(request, project_id, STAFF)
    datasets = with_figures(membership.project.datasets.all()).order_by("-pk")
    page = Paginator(datasets, PAGE_SIZE).get_page(request.GET.get("page"))
    add_totals(list(page))
    context = {
        "page": page,
        "drafts": drafts_for(signed_in(request)).filter(project=project_id),
        "hidden": jobs_on(Dataset.all_objects.all(), project_id, "dataset", [DELETE_DATASET]),
    }
    return render(request, "datasets/list.html", project_context(membership, "datasets") | context)


@require_safe
def dataset_detail(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = get_object_or_404(with_figures(datasets_for(signed_in(request))), pk=pk)
    add_totals([dataset])
    filters = chosen_filters(request.GET)
    form = _filter_form(dataset, filters)
    context = dataset_context(request, dataset) | _files(dataset)
    context |= {"form": form, "drafts": drafts_for(signed_in(request)).filter(dataset=dataset)}
    if not form.is_valid():
        return render(request, "datasets/detail.html", context, status=422)
    conversations = form.unsearched().order_by("pk").only("name", "turn_count", "mask_count", "meta")
    number, total = request.GET.get("page"), dataset.conversation_count  # type: ignore[attr-defined]
    page = (
        searched_page(dataset, conversations, form.cleaned_data["q"], PAGE_SIZE, number)
        if filters
        else counted_page(conversations, PAGE_SIZE, number, total)
    )
    rows = _rows(list(page), form.cleaned_data["q"], with_titles=context["is_lead"])
    context |= {
        "page": page,
        "rows": rows,
        "has_titles": any(row["title"] for row in rows),
        "filters": urlencode(filters),
        "description": form.describe(),
    }
    return render(request, "datasets/detail.html", context)


def _filter_form(dataset: Dataset, filters: dict[str, Any]) -> ConversationFilter:
    form = ConversationFilter(filters, dataset=dataset)
    keys = dict.fromkeys(["", *filter_keys(dataset), filters.get("meta_key", "")])
    form.fields["meta_key"].widget = forms.Select(choices=[(key, key or _("Any")) for key in keys])
    return form


def _files(dataset: Dataset) -> dict[str, Any]:
    shown: list[dict[str, Any]] = []
    folded: list[dict[str, Any]] = []
    for upload in with_note_counts(dataset.uploads.select_related("job")).order_by("-pk"):
        is_busy = upload.job is not None and not upload.job.is_finished
        row = {"upload": upload, "summary": summarise(upload), "is_busy": is_busy}
        (shown if is_busy or len(shown) < FILES_SHOWN else folded).append(row)
    files = [*shown, *folded]
    # Files are imported in turn, so only the oldest unfinished one has progress to poll for.
    current = next((row["upload"] for row in reversed(files) if row["is_busy"]), None)
    has_failed = any(row["upload"].job and row["upload"].job.error for row in folded)
    uploads = [row["upload"] for row in files]
    return {
        "files": shown,
        "earlier_files": folded,
        "current_upload": current,
        "earlier_failed": has_failed,
        "has_erased": any(upload.erased_count for upload in uploads),
        "has_kept_out": any(upload.kept_out_count for upload in uploads),
        "waiting": sum(map(waits_for_model, uploads)),
    }


def _rows(conversations: Sequence[Conversation], words: str, *, with_titles: bool) -> list[dict[str, Any]]:
    """Each conversation with its first matching turn or, failing that, its opening."""
    pks = [conversation.pk for conversation in conversations]
    openings = _first_turns(pks, ~Q(role="system"))
    matches = _first_turns(pks, contains(F("text"), words)) if words else {}
    rows = []
    for conversation in conversations:
        turn = matches.get(conversation.pk) or openings.get(conversation.pk)
        title = title_of(conversation) if with_titles else ""
        rows.append(
            {
                "conversation": conversation,
                "name": excerpt(conversation.name, words, length=60),
                "title": excerpt(title, words, length=60) if title else "",
                "is_found_by_name": bool(words and re.search(pattern_of(words), conversation.name)),
                "excerpt": excerpt(turn.text, words) if turn else "",
                "match": turn.index + 1 if turn and conversation.pk in matches else None,
            }
        )
    return rows


def _first_turns(pks: list[int], condition: Q) -> dict[int, Turn]:
    first = Turn.objects.filter(condition, conversation=OuterRef("pk")).order_by("index").values("pk")[:1]
    wanted = Conversation.objects.filter(pk__in=pks).annotate(turn=Subquery(first)).values("turn")
    turns = Turn.objects.filter(pk__in=wanted).only("conversation", "index", "text")
    return {turn.conversation_id: turn for turn in turns}


@require_http_methods(["GET", "HEAD", "POST"])
def dataset_settings(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    dataset = dataset_or_404(request, pk, LEADS)
    if request.method != "POST":
        form = _settings_form(None, dataset, user)
    elif (form := _save_settings(request.POST, dataset, user)).is_valid():
        messages.success(request, _("The settings were saved."))
        return redirect(dataset)
    context = dataset_context(request, dataset) | {"form": form}
    return render(request, "datasets/settings.html", context, status=422 if form.errors else 200)


def _settings_form(data: QueryDict | None, dataset: Dataset, user: User) -> SettingsForm:
    return merge_edits(
        SettingsForm(data, dataset=dataset, shows_lists=sees_lists(user, dataset)), lists=LISTS
    )


@transaction.atomic
def _save_settings(data: QueryDict, dataset: Dataset, user: User) -> SettingsForm:
    # Read under the lock, or a phrase that a reviewer adds at this very moment would be lost.
    dataset = get_object_or_404(Dataset.objects.select_for_update(), pk=dataset.pk)
    form = _settings_form(data, dataset, user)
    if form.is_valid():
        with refusal_shown_on(form):
            if form.cleaned_data["name"] != dataset.name:
                rename_dataset(dataset, name=form.cleaned_data["name"], actor=user)
            change_settings(dataset, actor=user, **form.masking_settings())
    return form


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = dataset_or_404(request, pk, LEADS)
    refusal_returns_to(request, "datasets:settings", pk)
    job = delete_dataset(dataset, actor=signed_in(request))
    if job is None:
        messages.success(request, _("“%(name)s” was deleted.") % {"name": dataset.name})
    return redirect("datasets:list", dataset.project_id)
