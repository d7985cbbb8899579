from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from accounts.access import LEADS, Roles, membership_or_404, signed_in, visible
from accounts.annotators import key_hashes_in_browser
from accounts.models import Membership, User
from annotation.labelling.batches.credentials import participations_opened_by
from annotation.models.chats import ChatSetup
from annotation.models.collections import Collection, DonationSettings
from annotation.models.pay import Payment
from annotation.models.studies import Invitee, Participation, Study
from annotation.studies.collections.chat.design import Part
from annotation.studies.invitations.invitees import with_status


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


def participation_or_404(request: HttpRequest, pk: int) -> Participation:
    return get_object_or_404(participations_led_by(signed_in(request)), pk=pk)


def own_participations(request: HttpRequest) -> QuerySet[Participation]:
    return _participations().filter(participations_opened_by(key_hashes_in_browser(request)))


def invitee_or_404(user: User, pk: int) -> Invitee:
    invitees = visible(
        Invitee.objects.select_related("study__batch"), user, LEADS, via="study__batch__project"
    )
    return get_object_or_404(with_status(invitees), pk=pk)


def payments_led_by(user: User) -> QuerySet[Payment]:
    payments = Payment.objects.select_related("study__batch__project", "job")
    return visible(payments, user, LEADS, via="study__batch__project")


def payment_or_404(request: HttpRequest, pk: int) -> Payment:
    return get_object_or_404(payments_led_by(signed_in(request)), pk=pk)


def collections_for(user: User, roles: Roles) -> QuerySet[Collection]:
    collections = Collection.objects.select_related("study__batch__project", "study__batch__dataset")
    return visible(collections, user, roles, via="study__batch__project")


def collection_or_404(request: HttpRequest, pk: int, roles: Roles) -> Collection:
    return get_object_or_404(collections_for(signed_in(request), roles), pk=pk)


def _setups(request: HttpRequest) -> QuerySet[ChatSetup]:
    setups = ChatSetup.objects.select_related("collection__study__batch")
    return visible(setups, signed_in(request), LEADS, via="collection__study__batch__project")


def setup_or_404(request: HttpRequest, pk: int) -> ChatSetup:
    """`pk` is the batch's."""
    return get_object_or_404(_setups(request), pk=pk)


def part_or_404(request: HttpRequest, model: type[Part], pk: int) -> Part:
    return get_object_or_404(model, pk=pk, setup__in=_setups(request).values("pk"))


def settings_or_404(study: Study) -> DonationSettings:
    return get_object_or_404(DonationSettings, pk=study.pk)
