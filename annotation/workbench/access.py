"""Whose work a request may touch: a browser's worker keys, a member's own identity, or a script's token."""

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from rest_framework.request import Request

from accounts.access import LABELLERS, projects_for
from accounts.annotators import key_hashes_in_browser
from accounts.models import Annotator, ApiToken, User
from annotation.batches.models import Enrolment
from annotation.workbench.models import Assignment


def _identities(request: HttpRequest | Request, prefix: str) -> Q:
    if isinstance(request, Request):
        script = request.auth.annotator_id if isinstance(request.auth, ApiToken) else None
        mine = Q(**{f"{prefix}annotator": script}) if script else Q(pk__in=[])
    else:
        mine = Q(**{f"{prefix}annotator__key_hash__in": key_hashes_in_browser(request)})
    if isinstance(request.user, User):
        projects = projects_for(request.user, LABELLERS)
        mine |= Q(**{f"{prefix}annotator__user": request.user, f"{prefix}annotator__project__in": projects})
    return mine


def has_identity(request: HttpRequest) -> bool:
    keys = key_hashes_in_browser(request)
    return request.user.is_authenticated or Annotator.objects.filter(key_hash__in=keys).exists()


def enrolments_of(request: HttpRequest | Request) -> QuerySet[Enrolment]:
    return Enrolment.objects.filter(_identities(request, "")).select_related("batch__scheme", "annotator")


def assignments_of(request: HttpRequest | Request) -> QuerySet[Assignment]:
    return Assignment.objects.filter(_identities(request, "enrolment__")).select_related(
        "enrolment__batch__scheme", "enrolment__annotator", "item__conversation"
    )
