"""A lead's pages: choosing a way, and watching what comes in."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import LEADS, STAFF, membership_or_404, project_context, signed_in
from annotation.http.access.studies import collection_or_404
from annotation.models.batches import BatchState
from annotation.models.collections import Collection, CollectionMode
from annotation.studies.collections.contributions import retry_storing
from annotation.studies.collections.descriptions import summary_of
from annotation.studies.collections.services import conversations_in, create_collection, intake_of
from annotation.studies.flow.modes import work_of
from annotation.web.collections.forms import NewCollectionForm
from common.forms import posted, refusal_shown_on

LATEST = 10


@require_http_methods(["GET", "HEAD", "POST"])
def new(request: HttpRequest, project_id: int) -> HttpResponse:
    membership = membership_or_404(request, project_id, LEADS)
    form = NewCollectionForm(posted(request), project=membership.project)
    if form.is_valid():
        with refusal_shown_on(form):
            collection = create_collection(membership.project, actor=signed_in(request), **form.cleaned_data)
            return redirect(collection.study.batch)
    context = {"form": form, "ways": [(way, summary_of(way)) for way in CollectionMode]}
    context |= project_context(membership, "batches")
    return render(request, "collect/new.html", context, status=422 if form.errors else 200)


def intake_context(collection: Collection) -> dict[str, Any]:
    batch = collection.study.batch
    is_running = batch.state in (BatchState.OPEN, BatchState.PAUSED)
    return {
        "collection": collection,
        "batch": batch,
        "problems": work_of(collection.way).problems(collection) if is_running else [],
        "intake": intake_of(collection),
        "latest": conversations_in(collection).released().order_by("-pk")[:LATEST],
    }


@require_safe
def intake(request: HttpRequest, pk: int) -> HttpResponse:
    collection = collection_or_404(request, pk, STAFF)
    membership = membership_or_404(request, collection.study.batch.project_id, STAFF)
    context = project_context(membership, "batches") | intake_context(collection)
    return render(request, "collect/_intake.html", context)


@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    collection = collection_or_404(request, pk, LEADS)
    if retry_storing(collection, actor=signed_in(request)):
        messages.success(request, _("They are being masked again."))
    return redirect(collection.study.batch)
