"""A dataset's settings, and deleting it."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from accounts.access import LEADS, signed_in
from accounts.models import User
from accounts.refusal import Refusal
from accounts.stale_forms import merge_edits
from accounts.views.forms import refusal_shown_on
from datasets.access import datasets_for
from datasets.forms import SettingsForm
from datasets.lifecycle import delete_dataset, rename_dataset
from datasets.models import Dataset
from datasets.policy import LISTS, change_settings, sees_lists
from datasets.views.frame import dataset_context


@require_http_methods(["GET", "HEAD", "POST"])
def dataset_settings(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    dataset = get_object_or_404(datasets_for(user, LEADS), pk=pk)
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
    user = signed_in(request)
    dataset = get_object_or_404(datasets_for(user, LEADS), pk=pk)
    try:
        job = delete_dataset(dataset, actor=user)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("datasets:settings", pk)
    if job is None:
        messages.success(request, _("“%(name)s” was deleted.") % {"name": dataset.name})
    return redirect("datasets:list", dataset.project_id)
