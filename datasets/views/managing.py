"""Renaming and deleting."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from accounts.access import LEADS, signed_in
from accounts.refusal import Refusal
from datasets.access import datasets_for
from datasets.forms import NameForm
from datasets.lifecycle import delete_dataset, rename_dataset
from datasets.views.frame import dataset_context


@require_http_methods(["GET", "HEAD", "POST"])
def dataset_settings(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    dataset = get_object_or_404(datasets_for(user, LEADS), pk=pk)
    form = NameForm(request.POST if request.method == "POST" else None, initial={"name": dataset.name})
    if form.is_valid():
        try:
            rename_dataset(dataset, name=form.cleaned_data["name"], actor=user)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, _("The dataset was renamed."))
            return redirect(dataset)
    context = dataset_context(request, dataset) | {"form": form}
    return render(request, "datasets/settings.html", context, status=422 if form.errors else 200)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    dataset = get_object_or_404(datasets_for(user, LEADS), pk=pk)
    try:
        delete_dataset(dataset, actor=user)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("datasets:settings", pk)
    messages.success(request, _("“%(name)s” was deleted.") % {"name": dataset.name})
    return redirect("datasets:list", dataset.project_id)
