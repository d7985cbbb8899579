from django.contrib import messages
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from accounts.access import LEADS, membership_or_404, project_context, signed_in
from accounts.refusal import Refusal
from annotation.endpoints import keeping
from annotation.endpoints.forms import EndpointForm
from annotation.endpoints.models import Endpoint


def _endpoint(request: HttpRequest, pk: int) -> Endpoint:
    return get_object_or_404(keeping.endpoints_for(signed_in(request)), pk=pk)


@sensitive_post_parameters("key")
def endpoint_list(request: HttpRequest, project_id: int) -> HttpResponse:
    membership = membership_or_404(request, project_id, LEADS)
    form = EndpointForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            keeping.add_endpoint(membership.project, actor=signed_in(request), **form.settings())
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, _("The model was added. Test it before a study depends on it."))
            return redirect("endpoints:list", project_id)
    context = {"form": form, "endpoints": membership.project.endpoints.all()}
    return render(request, "endpoints/list.html", project_context(membership, "settings") | context)


@sensitive_post_parameters("key")
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    endpoint = _endpoint(request, pk)
    sent = request.POST if request.method == "POST" else None
    form = EndpointForm(sent, initial=model_to_dict(endpoint), has_key=endpoint.has_key)
    if form.is_valid():
        try:
            keeping.change_endpoint(endpoint, actor=signed_in(request), **form.settings())
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, _("The model was saved."))
            return redirect("endpoints:list", endpoint.project_id)
    context = project_context(membership_or_404(request, endpoint.project_id, LEADS), "settings")
    return render(request, "endpoints/edit.html", context | {"form": form, "endpoint": endpoint})


@require_POST
def test(request: HttpRequest, pk: int) -> HttpResponse:
    endpoint = _endpoint(request, pk)
    try:
        keeping.try_endpoint(endpoint)
    except Refusal as refusal:
        messages.error(request, f"{endpoint}: {refusal}")
    else:
        messages.success(request, _("%(name)s answered.") % {"name": endpoint})
    return redirect("endpoints:list", endpoint.project_id)


@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    endpoint = _endpoint(request, pk)
    try:
        keeping.remove_endpoint(endpoint, actor=signed_in(request))
    except Refusal as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(request, _("The model and its key were removed."))
    return redirect("endpoints:list", endpoint.project_id)
