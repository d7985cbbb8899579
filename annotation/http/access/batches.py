"""The batches that a member may see, and what belongs to them."""

from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from accounts.access import LEADS, Roles, membership_or_404, signed_in, visible
from accounts.models import Membership, User
from annotation.llm.endpoints.services import endpoints_for
from annotation.llm.probes.services import probes_for
from annotation.models.batches import Batch, Enrolment, JoinLink
from annotation.models.llm import Endpoint, ModelRun, Probe
from annotation.models.quality import Gold
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question
from annotation.schemes.levels import level_of


def batches_for(user: User, roles: Roles) -> QuerySet[Batch]:
    return visible(Batch.objects.select_related("project", "dataset", "scheme"), user, roles)


def visible_batch(request: HttpRequest, pk: int, roles: Roles) -> Batch:
    return get_object_or_404(batches_for(signed_in(request), roles), pk=pk)


def batch_or_404(request: HttpRequest, pk: int, roles: Roles) -> tuple[Batch, Membership]:
    batch = visible_batch(request, pk, roles)
    return batch, membership_or_404(request, batch.project_id, roles)


def labelling_batch_or_404(request: HttpRequest, pk: int, roles: Roles) -> tuple[Batch, Membership]:
    """A collection has no raters, so the pages about them do not exist for it."""
    batch = get_object_or_404(batches_for(signed_in(request), roles), pk=pk, study__collection=None)
    return batch, membership_or_404(request, batch.project_id, roles)


def links_led_by(user: User) -> QuerySet[JoinLink]:
    return visible(JoinLink.objects.select_related("batch"), user, LEADS, via="batch__project")


def enrolments_for(user: User, roles: Roles) -> QuerySet[Enrolment]:
    return visible(Enrolment.objects.select_related("batch", "annotator"), user, roles, via="batch__project")


def enrolments_led_by(user: User) -> QuerySet[Enrolment]:
    return enrolments_for(user, LEADS)


def enrolment_or_404(request: HttpRequest, pk: int) -> Enrolment:
    return get_object_or_404(enrolments_led_by(signed_in(request)), pk=pk)


def run_or_404(user: User, pk: int, roles: Roles) -> ModelRun:
    runs = ModelRun.objects.select_related("batch__project", "batch__scheme", "job")
    return get_object_or_404(visible(runs, user, roles, via="batch__project"), pk=pk)


def endpoint_or_404(request: HttpRequest, pk: int) -> Endpoint:
    return get_object_or_404(endpoints_for(signed_in(request)), pk=pk)


def probe_or_404(request: HttpRequest, pk: int) -> Probe:
    return get_object_or_404(probes_for(signed_in(request)), pk=pk)


def gold_or_404(user: User, pk: int, roles: Roles) -> Gold:
    golds = Gold.objects.select_related("batch__project", "batch__scheme", "conversation")
    return get_object_or_404(visible(golds, user, roles, via="batch__project"), pk=pk)


def question_or_404(batch: Batch, key: str) -> Question:
    question = scheme_of(batch.scheme).leaves.get(key)
    if question is None or level_of(question) is None:
        raise Http404
    return question
