"""How a lead lets annotators in: join links, private links and scripts' tokens."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from accounts.access import LEADS, membership_or_404, project_context, signed_in
from annotation.http.access.batches import batch_or_404, enrolment_or_404, links_led_by
from annotation.labelling.batches import credentials
from annotation.web.batches.forms import ScriptForm, SingleUseLinksForm
from annotation.web.batches.views.detail import render_detail
from common.forms import absolute_url, refusal_returns_to
from common.stale_forms import refuse_if_changed
from datasets.formats.files.csv_writer import csv_bytes


@require_POST
def replace_link(request: HttpRequest, pk: int) -> HttpResponse:
    batch, _membership = batch_or_404(request, pk, LEADS)
    shared = credentials.shared_link(batch)
    refuse_if_changed(request, _("the shared link"), shared and shared.pk)
    credentials.replace_shared_link(batch, actor=signed_in(request))
    messages.success(request, _("There is a new shared link. No earlier one admits anybody."))
    return redirect(batch)


@require_POST
def make_links(request: HttpRequest, pk: int) -> HttpResponse:
    batch, membership = batch_or_404(request, pk, LEADS)
    form = SingleUseLinksForm(request.POST)
    if not form.is_valid():
        return render_detail(request, batch, membership, links_form=form)
    credentials.make_single_use_links(batch, form.cleaned_data["count"], actor=signed_in(request))
    return redirect(f"{batch.get_absolute_url()}?links=1#links")


@require_safe
def download_links(request: HttpRequest, pk: int) -> HttpResponse:
    batch, _membership = batch_or_404(request, pk, LEADS)
    urls = [absolute_url(request, link.get_absolute_url()) for link in credentials.unused_links(batch)]
    return HttpResponse(
        csv_bytes([line] for line in ["join_url", *urls]),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="batch-{batch.pk}-links.csv"'},
    )


@require_POST
def revoke_unused_links(request: HttpRequest, pk: int) -> HttpResponse:
    batch, _membership = batch_or_404(request, pk, LEADS)
    newest = credentials.single_use_tally(batch)["newest_link"]
    refuse_if_changed(request, _("the single-use links"), newest)
    credentials.revoke_unused_links(batch, actor=signed_in(request))
    messages.success(request, _("The unused single-use links are revoked."))
    return redirect(batch)


@require_POST
def revoke_link(request: HttpRequest, pk: int) -> HttpResponse:
    link = get_object_or_404(links_led_by(signed_in(request)), pk=pk)
    refuse_if_changed(request, _("the link"), link.revoked_at)
    credentials.revoke_link(link, actor=signed_in(request))
    messages.success(request, _("The link is revoked. Workers who have already joined can carry on."))
    return redirect(f"{link.batch.get_absolute_url()}{'?links=1' if link.is_single_use else ''}")


# A secret goes straight into the reply. A redirect would have to keep it in the session meanwhile.


@require_POST
def add_script(request: HttpRequest, pk: int) -> HttpResponse:
    batch, membership = batch_or_404(request, pk, LEADS)
    form = ScriptForm(request.POST)
    if not form.is_valid():
        return render_detail(request, batch, membership, script_form=form)
    enrolment, token = credentials.add_script(batch, **form.cleaned_data, actor=signed_in(request))
    api_url = absolute_url(request, reverse("api:batch", args=[batch.pk]))
    context = {"batch": batch, "annotator": enrolment.annotator, "token": token, "api_url": api_url}
    return render(request, "batches/token.html", project_context(membership, "batches") | context)


@require_POST
def revoke_script(request: HttpRequest, pk: int) -> HttpResponse:
    enrolment = enrolment_or_404(request, pk)
    back = refusal_returns_to(request, enrolment.batch)
    credentials.revoke_script(enrolment, actor=signed_in(request))
    messages.success(request, _("The script's token is revoked. Its answers are kept."))
    return back


@require_POST
def reissue_private_link(request: HttpRequest, pk: int) -> HttpResponse:
    enrolment = enrolment_or_404(request, pk)
    batch = enrolment.batch
    context = project_context(membership_or_404(request, batch.project_id, LEADS), "batches")
    refusal_returns_to(request, batch)
    refuse_if_changed(request, _("the worker's private link"), enrolment.annotator.key_hash)
    key = credentials.reissue_private_key(enrolment, actor=signed_in(request))
    url = absolute_url(request, reverse("work:resume", args=[key]))
    context |= {"batch": batch, "annotator": enrolment.annotator, "private_url": url}
    return render(request, "batches/private_link.html", context)
