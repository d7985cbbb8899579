from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from accounts.access import LEADS, Roles, membership_or_404, signed_in, visible
from accounts.annotators import key_hashes_in_browser
from accounts.models import Membership, User
from annotation.batches.keys import participations_opened_by
from annotation.crowd.models import Participation, Study


def studies_for(user: User, roles: Roles = LEADS) -> QuerySet[Study]:
    studies = Study.objects.select_related("batch__project", "batch__scheme", "batch__dataset", "collection")
    return visible(studies, user, roles, via="batch__project")


def led_study(request: HttpRequest, pk: int) -> Study:
    """`pk` is the batch's."""
    return get_object_or_404(studies_for(signed_in(request)), pk=pk)


def study_or_404(request: HttpRequest, pk: int, roles: Roles = LEADS) -> tuple[Study, Membership]:
    """`pk` is the batch's."""
    study = get_object_or_404(studies_for(signed_in(request), roles), pk=pk)
    return study, membership_or_404(request, study.batch.project_id, roles)


def _participations() -> QuerySet[Participation]:
    return Participation.objects.select_related(
        "study__batch__scheme", "study__collection", "enrolment__annotator"
    )


def participations_led_by(user: User) -> QuerySet[Participation]:
    return visible(_participations(), user, LEADS, via="study__batch__project")


def own_participations(request: HttpRequest) -> QuerySet[Participation]:
    return _participations().filter(participations_opened_by(key_hashes_in_browser(request)))
