"""A batch's page, and the parts of it that keep themselves up to date."""

from collections.abc import Callable
from dataclasses import astuple
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from accounts.access import LEADS, STAFF, project_context
from accounts.models import Membership
from annotation.http.access.batches import batch_or_404
from annotation.labelling.batches.creation import BY_FILE
from annotation.labelling.batches.credentials import shared_link, single_use_tally, unused_links
from annotation.labelling.batches.lifecycle import rater_changes_of
from annotation.labelling.batches.overview import Overview, labels_of, overview_of
from annotation.labelling.batches.progress import flags_of, skips_of
from annotation.labelling.batches.worker_progress import describe_workers, enrolments_of
from annotation.labelling.statistics.cache import latest_annotation
from annotation.models.batches import Batch
from annotation.models.collections import Collection, collection_of
from annotation.models.studies import study_of
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine.answers import is_on
from annotation.web.batches.forms import ScriptForm, SingleUseLinksForm
from annotation.web.collections.views.collections import intake_context
from common.forms import absolute_url

Context = dict[str, Any]

POLL_SECONDS = {"progress": 3, "workers": 5, "labels": 10, "remarks": 10}


def _page(request: HttpRequest, name: str, rows: QuerySet[Any], size: int = 10) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get(name))


def _workers(request: HttpRequest, batch: Batch, overview: Overview) -> Context:
    # In the order of joining, so that no row moves from under the pointer.
    page = _page(request, "workers", enrolments_of(batch).order_by("pk"), 25)
    return {"workers_page": page, "workers": describe_workers(batch, list(page), overview.activity)}


def _labels(request: HttpRequest, batch: Batch, overview: Overview) -> Context:
    counts, freshness = labels_of(batch)
    # A job's end changes no stamp, so stale counts are asked for again without one.
    again = {"url": reverse("batches:labels", args=[batch.pk]), "seconds": 10 if counts else 2}
    return {"counts": counts, "labels_freshness": freshness, "labels_again": again}


def _remarks(request: HttpRequest, batch: Batch, overview: Overview) -> Context:
    return {
        "flags": _page(request, "flags", flags_of(batch)),
        "skips": _page(request, "skips", skips_of(batch).filter(declined_warning=False)),
        "declined": _page(request, "declined", skips_of(batch).filter(declined_warning=True)),
    }


PARTS: dict[str, Callable[[HttpRequest, Batch, Overview], Context]] = {
    "progress": lambda request, batch, overview: {},
    "workers": _workers,
    "labels": _labels,
    "remarks": _remarks,
}


def _live(request: HttpRequest, batch: Batch, overview: Overview) -> Context:
    """Each part sends back the stamp that it was drawn at, and is redrawn only if that has changed."""
    progress, freshness = overview.progress, overview.freshness
    age = (
        freshness
        and freshness.computed_at
        and (freshness.computed_at.timestamp(), freshness.is_stale, bool(freshness.error))
    )
    # A revision changes the label counts and nothing else.
    stamp = "-".join(map(str, (batch.state, latest_annotation(batch), *astuple(progress), *(age or ()))))
    pages = {
        name: request.GET[name] for name in ("workers", "flags", "skips", "declined") if name in request.GET
    }
    polls = {
        part: {
            "url": reverse(f"batches:{part}", args=[batch.pk], query=pages | {"seen": stamp}),
            "seconds": POLL_SECONDS[part],
        }
        for part in PARTS
    }
    return {"batch": batch, "progress": progress, "freshness": freshness, "stamp": stamp, "polls": polls}


def _links(request: HttpRequest, batch: Batch) -> Context:
    shared, page = shared_link(batch), _page(request, "links", unused_links(batch), 5)
    return {
        "shared_link": shared,
        "join_url": shared and absolute_url(request, shared.get_absolute_url()),
        "links_page": page,
        "links": [(link, absolute_url(request, link.get_absolute_url())) for link in page],
        **single_use_tally(batch),
        "links_form": SingleUseLinksForm(),
        "script_form": ScriptForm(),
    }


def _render_collection(
    request: HttpRequest, collection: Collection, membership: Membership, failed: Context
) -> HttpResponse:
    batch = collection.study.batch
    workers = batch.enrolments.select_related("annotator").annotate(
        given=Count(
            "participations__contributions",
            filter=Q(participations__contributions__conversation__is_left_out=False),
        )
    )
    context = project_context(membership, "batches") | intake_context(collection)
    context["workers_page"] = _page(request, "workers", workers.order_by("pk"), 25)
    if membership.role in LEADS:
        context |= _links(request, batch)
    context |= failed | {"form": next(iter(failed.values()), None)}
    return render(request, "collect/detail.html", context, status=422 if failed else 200)


def render_detail(request: HttpRequest, batch: Batch, membership: Membership, **failed: Any) -> HttpResponse:
    """`failed` holds a form with errors, under the name that it has on the page."""
    if collection := collection_of(study_of(batch)):
        return _render_collection(request, collection, membership, failed)
    if job := rater_changes_of(batch).first():
        context = project_context(membership, "batches") | {"batch": batch, "job": job}
        return render(request, "batches/changing.html", context)
    scheme, overview = scheme_of(batch.scheme), overview_of(batch)
    context = project_context(membership, "batches") | _live(request, batch, overview)
    context |= {
        "scheme": scheme,
        "options": [option.title for key, option in scheme.options.items() if key in batch.options],
        "hides_later_turns": any(
            q.picks_a_reply and q.key in scheme.comparisons and is_on(q, batch.options)
            for q in scheme.questions
        ),
        "is_stratified_by_file": batch.selection.get("stratify_by") == BY_FILE,
    }
    for part in PARTS.values():
        context |= part(request, batch, overview)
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
    overview = overview_of(batch)
    context = _live(request, batch, overview)
    if request.GET.get("seen") == context["stamp"]:
        return HttpResponse(status=204)
    context |= project_context(membership, "batches") | PARTS[part](request, batch, overview)
    return render(request, f"batches/_{part}.html", context)
