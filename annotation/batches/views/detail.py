"""A batch's page, and the parts of it that keep themselves up to date."""

from collections.abc import Callable
from dataclasses import astuple
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from accounts.access import LEADS, STAFF, project_context
from accounts.links import absolute_url
from accounts.models import Membership
from annotation.batches.access import batch_or_404
from annotation.batches.creation import BY_FILE
from annotation.batches.forms import ScriptForm, SingleUseLinksForm
from annotation.batches.join_links import shared_link, unused_links
from annotation.batches.label_counts import label_counts_of
from annotation.batches.models import Batch
from annotation.batches.progress import Progress, progress_of
from annotation.batches.remarks import flags_of, skips_of
from annotation.batches.workers import describe_workers, enrolments_of
from annotation.schemes.catalogue import scheme_of

Context = dict[str, Any]

# With more ratings than this, the page opens first and the label counts follow.
COUNTED_AT_ONCE = 2000


def _page(request: HttpRequest, name: str, rows: QuerySet[Any], size: int = 10) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get(name))


def _workers(request: HttpRequest, batch: Batch) -> Context:
    # In the order of joining, so that no row moves from under the pointer.
    page = _page(request, "workers", enrolments_of(batch).order_by("pk"), 25)
    return {"workers_page": page, "workers": describe_workers(batch, list(page))}


def _remarks(request: HttpRequest, batch: Batch) -> Context:
    return {
        "flags": _page(request, "flags", flags_of(batch)),
        "skips": _page(request, "skips", skips_of(batch).filter(declined_warning=False)),
        "declined": _page(request, "declined", skips_of(batch).filter(declined_warning=True)),
    }


PARTS: dict[str, Callable[[HttpRequest, Batch], Context]] = {
    "progress": lambda request, batch: {},
    "workers": _workers,
    "labels": lambda request, batch: {"counts": label_counts_of(batch)},
    "remarks": _remarks,
}


def _live(request: HttpRequest, batch: Batch, progress: Progress) -> Context:
    """Each part sends back the stamp that it was drawn at, and is redrawn only if that has changed."""
    # A revision changes the label counts and nothing else.
    latest = batch.annotations.order_by("-pk").values_list("pk", flat=True).first()
    stamp = "-".join(map(str, (batch.state, latest, *astuple(progress))))
    pages = {
        name: request.GET[name] for name in ("workers", "flags", "skips", "declined") if name in request.GET
    }
    # The parts that read every submission ask less often as the batch grows.
    seconds = {
        "progress": 3 + progress.wanted // 50_000,
        "workers": 5 + progress.filled // 2000,
        "labels": 10 + progress.filled // 500,
        "remarks": 10,
    }
    polls = {
        part: {
            "url": reverse(f"batches:{part}", args=[batch.pk], query=pages | {"seen": stamp}),
            "seconds": seconds[part],
        }
        for part in PARTS
    }
    return {"batch": batch, "progress": progress, "stamp": stamp, "polls": polls}


def _links(request: HttpRequest, batch: Batch) -> Context:
    shared, page = shared_link(batch), _page(request, "links", unused_links(batch), 5)
    return {
        "shared_link": shared,
        "join_url": shared and absolute_url(request, shared.get_absolute_url()),
        "links_page": page,
        "links": [(link, absolute_url(request, link.get_absolute_url())) for link in page],
        "used_links": batch.join_links.filter(is_single_use=True, uses__gt=0).count(),
        "links_form": SingleUseLinksForm(),
        "script_form": ScriptForm(),
    }


def render_detail(request: HttpRequest, batch: Batch, membership: Membership, **failed: Any) -> HttpResponse:
    """`failed` holds a form with errors, under the name that it has on the page."""
    scheme, progress = scheme_of(batch.scheme), progress_of(batch)
    context = project_context(membership, "batches") | _live(request, batch, progress)
    context |= {
        "scheme": scheme,
        "options": [option.title for key, option in scheme.options.items() if key in batch.options],
        "is_stratified_by_file": batch.selection.get("stratify_by") == BY_FILE,
        "labels_follow": progress.filled > COUNTED_AT_ONCE,
    }
    for name, part in PARTS.items():
        if name != "labels" or not context["labels_follow"]:
            context |= part(request, batch)
    if membership.role in LEADS:
        context |= _links(request, batch)
    context |= failed | {"form": next(iter(failed.values()), None)}
    return render(request, "batches/detail.html", context, status=422 if failed else 200)


@require_safe
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    return render_detail(request, *batch_or_404(request, pk, STAFF))


@require_safe
def live_part(request: HttpRequest, pk: int, part: str) -> HttpResponse:
    batch, membership = batch_or_404(request, pk, STAFF)
    context = _live(request, batch, progress_of(batch))
    if request.GET.get("seen") == context["stamp"]:
        return HttpResponse(status=204)
    context |= project_context(membership, "batches") | PARTS[part](request, batch)
    return render(request, f"batches/_{part}.html", context)
