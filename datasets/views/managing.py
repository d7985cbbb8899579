"""A dataset's settings, and deleting it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from accounts.access import LEADS, signed_in
from accounts.refusal import Refusal
from datasets.access import datasets_for
from datasets.forms import SettingsForm
from datasets.lifecycle import delete_dataset, rename_dataset
from datasets.policy import change_settings, sees_lists
from datasets.views.frame import dataset_context


@require_http_methods(["GET", "HEAD", "POST"])
def dataset_settings(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    dataset = get_object_or_404(datasets_for(user, LEADS), pk=pk)
    data = request.POST if request.method == "POST" else None
    form = SettingsForm(data, dataset=dataset, shows_lists=sees_lists(user, dataset))
    if form.is_valid():
        try:
            if form.cleaned_data["name"] != dataset.name:
                rename_dataset(dataset, name=form.cleaned_data["name"], actor=user)
            change_settings(dataset, actor=user, **form.masking_settings())
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, _("The settings were saved."))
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
