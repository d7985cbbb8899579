"""The form for a new batch."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from accounts.access import LEADS, membership_or_404, project_context, signed_in
from accounts.models import Project
from accounts.refusal import Refusal
from annotation.batches.creation import BadSetting, create_batch
from annotation.batches.forms import NewBatchForm, SizeForm
from datasets.filters import chosen_filters
from datasets.models import Dataset


def _named_dataset(project: Project, text: str) -> Dataset | None:
    is_id = text.isascii() and text.isdigit() and len(text) < 19
    return project.datasets.filter(pk=text).first() if is_id else None


@require_http_methods(["GET", "HEAD", "POST"])
def new_batch(request: HttpRequest, project_id: int) -> HttpResponse:
    membership = membership_or_404(request, project_id, LEADS)
    project, context = membership.project, project_context(membership, "batches")
    data = request.POST if request.method == "POST" else None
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
