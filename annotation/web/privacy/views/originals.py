from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from accounts.access import signed_in
from annotation.http.access.privacy import erasable_datasets, unmaskable_conversations
from annotation.privacy.originals import (
    keep_originals_for,
    originals_of,
    purge_of,
    purge_originals,
    read_original,
)
from annotation.privacy.side_by_side import pairs_of
from annotation.web.privacy.forms import ConfirmationForm, KeepingForm
from common.forms import posted, render_form
from common.stale_forms import merge_edits
from datasets.models import Conversation
from datasets.records import load_records
from datasets.views.datasets import dataset_context

form_page = require_http_methods(["GET", "HEAD", "POST"])


@require_safe
@never_cache
def conversation(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    shown = get_object_or_404(unmaskable_conversations(user), pk=pk)
    masked = dict(load_records(Conversation.objects.filter(pk=pk))).get(pk)
    original = read_original(shown, actor=user)
    context = {
        "conversation": shown,
        "pairs": list(pairs_of(original, masked)) if original and masked else [],
    }
    return render(request, "originals/conversation.html", dataset_context(request, shown.dataset) | context)


@form_page
def keeping(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    dataset = get_object_or_404(erasable_datasets(user), pk=pk)
    form = merge_edits(KeepingForm(posted(request), initial={"days": dataset.keep_originals_days}))
    if form.is_valid():
        keep_originals_for(dataset, form.cleaned_data["days"], actor=user)
        messages.success(request, _("The time for keeping the originals was saved."))
        return redirect("originals:settings", pk)
    context = dataset_context(request, dataset) | {
        "count": originals_of(dataset).count(),
        "job": purge_of(dataset),
    }
    return render_form(request, "originals/settings.html", form, **context)


@form_page
def purge(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    dataset = get_object_or_404(erasable_datasets(user), pk=pk)
    form = ConfirmationForm(posted(request))
    if form.is_valid():
        count = purge_originals(dataset, actor=user)
        done = ngettext("%(count)d original was purged.", "%(count)d originals were purged.", count)
        if purge_of(dataset):
            done = _("%(count)d originals can no longer be read, and are being deleted.")
        messages.success(request, done % {"count": count})
        return redirect("originals:settings", pk)
    return render_form(request, "originals/purge.html", form, **dataset_context(request, dataset))
