"""Whose work a request may touch: a browser's worker keys, a member's own identity, or a script's token."""

from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from rest_framework.request import Request

from accounts.access import LABELLERS, projects_for
from accounts.annotators import key_hashes_in_browser
from accounts.models import Annotator, ApiToken, User
from annotation.batches import keys
from annotation.batches.models import Enrolment
from annotation.workbench.models import Assignment
from datasets.prebuilt import prebuilt


def _identities(request: HttpRequest | Request, prefix: str) -> Q:
    if isinstance(request, Request):
        script = request.auth.annotator_id if isinstance(request.auth, ApiToken) else None
        mine = Q(**{f"{prefix}annotator": script}) if script else Q(pk__in=[])
    else:
        mine = keys.whole_annotator(key_hashes_in_browser(request), f"{prefix}annotator__")
    if isinstance(request.user, User):
        projects = projects_for(request.user, LABELLERS)
        mine |= Q(**{f"{prefix}annotator__user": request.user, f"{prefix}annotator__project__in": projects})
    return mine


def has_identity(request: HttpRequest) -> bool:
    owners = Annotator.objects.filter(keys.owner_of(key_hashes_in_browser(request)))
    return request.user.is_authenticated or owners.exists()


def signed_out(request: HttpRequest) -> HttpResponse:
    return render(request, "work/signed_out.html", status=401)


def enrolments_of(request: HttpRequest | Request) -> QuerySet[Enrolment]:
    return Enrolment.objects.filter(_identities(request, "")).select_related(
        "batch__scheme", "batch__study", "annotator"
    )


def assignments_of(request: HttpRequest | Request) -> QuerySet[Assignment]:
    mine = _identities(request, "enrolment__") & (Q(participation=None) | Q(participation__is_proven=True))
    if not isinstance(request, Request):
        mine |= keys.one_participation(key_hashes_in_browser(request), "participation__")
    return _assignments().filter(mine)


def find_assignment(request: HttpRequest, pk: UUID) -> Assignment | None:
    """As `assignments_of`, but the usual worker is known by their first key, which spares its subqueries."""
    if request.user.is_authenticated:
        return assignments_of(request).filter(pk=pk).first()
    found = _by_id(pk).first()
    if found is None:
        return None
    has_first_key = found.enrolment.annotator.key_hash in key_hashes_in_browser(request)
    if has_first_key and (found.participation is None or found.participation.is_proven):
        return found
    return found if assignments_of(request).filter(pk=pk).exists() else None


@prebuilt
def _by_id(pk: UUID) -> QuerySet[Assignment]:
    return _assignments().filter(pk=pk)


def _assignments() -> QuerySet[Assignment]:
    return Assignment.objects.select_related(
        "enrolment__batch__scheme",
        "enrolment__batch__study",
        "enrolment__annotator",
        "item__conversation",
        "participation",
    )
