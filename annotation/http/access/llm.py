from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from accounts.access import Roles, signed_in, visible
from accounts.models import User
from annotation.llm.endpoints.services import endpoints_for
from annotation.llm.probes.services import probes_for
from annotation.models.llm import Endpoint, ModelRun, Probe


def run_or_404(user: User, pk: int, roles: Roles) -> ModelRun:
    runs = ModelRun.objects.select_related("batch__project", "batch__scheme", "job")
    return get_object_or_404(visible(runs, user, roles, via="batch__project"), pk=pk)


def endpoint_or_404(request: HttpRequest, pk: int) -> Endpoint:
    return get_object_or_404(endpoints_for(signed_in(request)), pk=pk)


def probe_or_404(request: HttpRequest, pk: int) -> Probe:
    return get_object_or_404(probes_for(signed_in(request)), pk=pk)
