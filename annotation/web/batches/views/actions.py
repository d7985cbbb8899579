"""What a lead does to a batch: making, changing and deleting it."""

from collections.abc import Callable

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import LEADS, membership_or_404, project_context, signed_in
from accounts.models import Project
from annotation.http.access.batches import batch_or_404
from annotation.http.study_summary import open_points
from annotation.labelling.batches import lifecycle
from annotation.labelling.batches.creation import BadSetting, create_batch
from annotation.models.batches import BatchState
from annotation.models.collections import is_collection
from annotation.web.batches.forms import ChangeBatchForm, NewBatchForm, SizeForm
from annotation.web.collections.forms import CollectionSettingsForm
from annotation.workflows import batch_deletion
from common.forms import posted, refusal_returns_to, refusal_shown_on
from common.refusal import Refusal
from common.stale_forms import merge_edits, refuse_if_changed
from datasets.filters import chosen_filters
from datasets.models import Dataset


@require_POST
def change_state(request: HttpRequest, pk: int, verb: Callable[..., None]) -> HttpResponse:
    batch, _membership = batch_or_404(request, pk, LEADS)
    back = refusal_returns_to(request, batch)
    refuse_if_changed(request, _("the batch's state"), batch.state, batch.pause_reason)
    verb(batch, actor=signed_in(request))
    return back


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
    data = posted(request)
    form = (
        CollectionSettingsForm(data, instance=batch)
        if is_collection(batch)
        else ChangeBatchForm(data, batch=batch)
    )
    if merge_edits(form, lists=["visible_meta"]).is_valid():
        with refusal_shown_on(form):
            lifecycle.update_batch(batch, actor=signed_in(request), wait=False, **form.cleaned_data)
            messages.success(request, _("The settings are saved."))
            return redirect(batch)
    context = project_context(membership, "batches")
    context |= {"batch": batch, "form": form, "holds_work": batch_deletion.holds_work(batch)}
    return render(request, "batches/settings.html", context, status=422 if form.errors else 200)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    batch, _membership = batch_or_404(request, pk, LEADS)
    refusal_returns_to(request, batch)
    job = batch_deletion.delete_batch(batch, actor=signed_in(request))
    if job is None:
        messages.success(request, _("“%(name)s” is deleted.") % {"name": batch.name})
    return redirect("batches:list", batch.project_id)


def _named_dataset(project: Project, text: str) -> Dataset | None:
    is_id = text.isascii() and text.isdigit() and len(text) < 19
    return project.datasets.filter(pk=text).first() if is_id else None


@require_http_methods(["GET", "HEAD", "POST"])
def new_batch(request: HttpRequest, project_id: int) -> HttpResponse:
    membership = membership_or_404(request, project_id, LEADS)
    project, context = membership.project, project_context(membership, "batches")
    data = posted(request)
    params = request.GET if data is None else data
    dataset = _named_dataset(project, params.get("dataset", ""))
    if dataset is None and data is None and params.get("dataset"):
        raise Http404
    dataset = dataset or project.datasets.last()
    if dataset is None:
        return render(request, "batches/new.html", context, status=200 if data is None else 422)
    carried = {
        name: params[name]
        for name in ("raters", "max_raters", "scheme", "window", "is_self_report")
        if name in params
    }
    asked = {"raters": "3", **carried, **chosen_filters(params)}
    form = NewBatchForm(data, project=project, dataset=dataset, initial=asked)
    if form.is_valid():
        try:
            batch = create_batch(actor=signed_in(request), wait=False, **form.settings())
        except Refusal as refusal:
            setting = refusal.setting if isinstance(refusal, BadSetting) else None
            form.add_error(setting if setting in form.fields else None, str(refusal))
        else:
            if batch.hidden_at:
                return redirect("batches:list", project.pk)
            messages.success(request, _("The batch is made."))
            return redirect(batch)
    context |= {"form": form, "size": SizeForm(data or asked, dataset=dataset).size()}
    return render(request, "batches/new.html", context, status=422 if form.errors else 200)


@require_safe
def batch_size(request: HttpRequest, project_id: int) -> HttpResponse:
    project = membership_or_404(request, project_id, LEADS).project
    dataset = _named_dataset(project, request.GET.get("dataset", ""))
    if dataset is None:
        raise Http404
    return render(request, "batches/_size.html", {"size": SizeForm(request.GET, dataset=dataset).size()})
