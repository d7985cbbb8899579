from django.contrib import messages
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from accounts.access import LEADS, membership_or_404, project_context, signed_in
from annotation.http.access.batches import endpoint_or_404
from annotation.llm.endpoints import capabilities, services
from annotation.llm.endpoints.connection_test import try_endpoint
from annotation.llm.endpoints.services import uses_of
from annotation.web.llm.forms import EndpointForm
from common.forms import posted, refusal_shown_on
from common.refusal import Refusal
from common.stale_forms import merge_edits


@sensitive_post_parameters("key")
def endpoint_list(request: HttpRequest, project_id: int) -> HttpResponse:
    membership = membership_or_404(request, project_id, LEADS)
    form = EndpointForm(posted(request))
    if form.is_valid():
        with refusal_shown_on(form):
            services.add_endpoint(membership.project, actor=signed_in(request), **form.settings())
            messages.success(request, _("The model was added. Test it before a study depends on it."))
            return redirect("endpoints:list", project_id)
    context = {"form": form, "endpoints": membership.project.endpoints.all()}
    return render(request, "endpoints/list.html", project_context(membership, "settings") | context)


@sensitive_post_parameters("key")
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    endpoint = endpoint_or_404(request, pk)
    sent = posted(request)
    initial = model_to_dict(endpoint) | {"thinking_tokens": endpoint.thinking_tokens or None}
    if not (endpoint.input_price or endpoint.output_price):
        del initial["input_price"], initial["output_price"]
    form = EndpointForm(sent, initial=initial, has_key=endpoint.has_key)
    if merge_edits(form, dependents=form.dependents).is_valid():
        with refusal_shown_on(form):
            services.change_endpoint(endpoint, actor=signed_in(request), **form.settings())
            messages.success(request, _("The model was saved."))
            return redirect("endpoints:list", endpoint.project_id)
    context = project_context(membership_or_404(request, endpoint.project_id, LEADS), "settings")
    context |= {"form": form, "endpoint": endpoint, "learnt": capabilities.described(endpoint)}
    return render(request, "endpoints/edit.html", context)


@require_POST
def test(request: HttpRequest, pk: int) -> HttpResponse:
    endpoint = endpoint_or_404(request, pk)
    try:
        trial = try_endpoint(endpoint, actor=signed_in(request))
    except Refusal as refusal:
        messages.error(request, f"{endpoint}: {refusal}")
    else:
        say = messages.warning if trial.has_faults else messages.success
        say(request, " ".join([_("%(name)s answered.") % {"name": endpoint}, *trial.notes]))
    return redirect("endpoints:list", endpoint.project_id)


def remove(request: HttpRequest, pk: int) -> HttpResponse:
    endpoint = endpoint_or_404(request, pk)
    if request.method == "POST":
        try:
            services.remove_endpoint(endpoint, actor=signed_in(request), confirm="confirm" in request.POST)
        except Refusal:
            messages.error(request, _("The model has come into use, and was not removed."))
            return redirect("endpoints:remove", pk)
        messages.success(request, _("The model and its key were removed."))
        return redirect("endpoints:list", endpoint.project_id)
    context = project_context(membership_or_404(request, endpoint.project_id, LEADS), "settings")
    return render(
        request, "endpoints/remove.html", context | {"endpoint": endpoint, "uses": uses_of(endpoint)}
    )
