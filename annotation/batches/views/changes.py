"""What a lead does to a batch: its state, its settings and its removal."""

from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from accounts.access import LEADS, project_context, signed_in
from accounts.refusal import Refusal
from accounts.stale_buttons import refuse_if_changed
from accounts.stale_forms import merge_edits
from annotation.batches import deletion, lifecycle
from annotation.batches.access import batch_or_404
from annotation.batches.forms import ChangeBatchForm
from annotation.batches.models import BatchState
from annotation.collect.forms import CollectionSettingsForm
from annotation.collect.models import is_collection
from annotation.crowd.launch.briefing import open_points


@require_POST
def change_state(request: HttpRequest, pk: int, verb: Callable[..., None]) -> HttpResponse:
    batch, _membership = batch_or_404(request, pk, LEADS)
    try:
        refuse_if_changed(request, _("the batch's state"), batch.state, batch.pause_reason)
        verb(batch, actor=signed_in(request))
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect(batch)


@require_POST
def open_after_checks(request: HttpRequest, pk: int) -> HttpResponse:
    """A draft's study shows its checklist first, if anything on it is not in order."""
    batch, _membership = batch_or_404(request, pk, LEADS)
    if "checked" in request.POST:
        change_state(request, pk, lifecycle.open_batch)
        return redirect("launch:overview", pk)
    if batch.state == BatchState.DRAFT and open_points(request, pk):
        return redirect("launch:checklist", pk)
    return change_state(request, pk, lifecycle.open_batch)


@require_http_methods(["GET", "HEAD", "POST"])
def change_settings(request: HttpRequest, pk: int) -> HttpResponse:
    batch, membership = batch_or_404(request, pk, LEADS)
    data = request.POST if request.method == "POST" else None
    form = (
        CollectionSettingsForm(data, initial={"name": batch.name, "instructions": batch.instructions})
        if is_collection(batch)
        else ChangeBatchForm(data, batch=batch)
    )
    if merge_edits(form, lists=["visible_meta"]).is_valid():
        try:
            lifecycle.update_batch(batch, actor=signed_in(request), wait=False, **form.cleaned_data)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, _("The settings are saved."))
            return redirect(batch)
    context = project_context(membership, "batches")
    context |= {"batch": batch, "form": form, "holds_work": deletion.holds_work(batch)}
    return render(request, "batches/settings.html", context, status=422 if form.errors else 200)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    batch, _membership = batch_or_404(request, pk, LEADS)
    try:
        job = deletion.delete_batch(batch, actor=signed_in(request))
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect(batch)
    if job is None:
        messages.success(request, _("“%(name)s” is deleted.") % {"name": batch.name})
    return redirect("batches:list", batch.project_id)
