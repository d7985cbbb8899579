"""Whose work a request may touch: a browser's worker keys, a member's own identity, or a script's token."""

from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from rest_framework.request import Request

from accounts.access import LABELLERS, projects_for
from accounts.annotators import key_hashes_in_browser
from accounts.models import Annotator, ApiToken, User
from annotation.labelling.assignments.statements import assignment_by_id
from annotation.labelling.batches import credentials
from annotation.models.assignments import Assignment
from annotation.models.batches import Enrolment


def _identities(request: HttpRequest | Request, prefix: str) -> Q:
    if isinstance(request, Request):
        script = _script_of(request)
        mine = Q(**{f"{prefix}annotator": script}) if script else Q(pk__in=[])
    else:
        mine = credentials.whole_annotator(key_hashes_in_browser(request), f"{prefix}annotator__")
    if isinstance(request.user, User):
        projects = projects_for(request.user, LABELLERS)
        mine |= Q(**{f"{prefix}annotator__user": request.user, f"{prefix}annotator__project__in": projects})
    return mine


def _script_of(request: Request) -> int | None:
    """The annotator whose token it is."""
    return request.auth.annotator_id if isinstance(request.auth, ApiToken) else None


def has_identity(request: HttpRequest) -> bool:
    owners = Annotator.objects.filter(credentials.owner_of(key_hashes_in_browser(request)))
    return request.user.is_authenticated or owners.exists()


def signed_out(request: HttpRequest) -> HttpResponse:
    return render(request, "work/signed_out.html", status=401)


def enrolments_of(request: HttpRequest | Request) -> QuerySet[Enrolment]:
    return _enrolments().filter(_identities(request, ""))


def scripts_enrolment(request: Request, batch_id: int) -> Enrolment | None:
    script = _script_of(request)
    return _enrolments().filter(annotator=script, batch=batch_id).first() if script else None


def _enrolments() -> QuerySet[Enrolment]:
    return Enrolment.objects.select_related("batch__scheme", "batch__study", "annotator")


def assignments_of(request: HttpRequest | Request) -> QuerySet[Assignment]:
    mine = _identities(request, "enrolment__") & (Q(participation=None) | Q(participation__is_proven=True))
    if not isinstance(request, Request):
        mine |= credentials.one_participation(key_hashes_in_browser(request), "participation__")
    return _assignments().filter(mine)


def find_assignment(request: HttpRequest | Request, pk: UUID) -> Assignment | None:
    """As `assignments_of`, but the usual worker is known by their first key or their token."""
    if request.user.is_authenticated:
        return assignments_of(request).filter(pk=pk).first()
    found = assignment_by_id(pk)
    if found is None:
        return None
    if isinstance(request, Request):
        is_theirs = found.enrolment.annotator_id == _script_of(request)
    else:
        is_theirs = found.enrolment.annotator.key_hash in key_hashes_in_browser(request)
    if is_theirs and (found.participation is None or found.participation.is_proven):
        return found
    return found if assignments_of(request).filter(pk=pk).exists() else None


def _assignments() -> QuerySet[Assignment]:
    return Assignment.objects.select_related(
        "enrolment__batch__scheme",
        "enrolment__batch__study",
        "enrolment__annotator",
        "item__conversation",
        "participation",
    )
