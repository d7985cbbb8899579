"""Giving, declining and withdrawing consent."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from annotation.models.checks import SurveyResponse
from annotation.models.studies import Consent, Outcome, Participation, Step
from annotation.studies.flow import transitions, work
from annotation.studies.flow.recount import lock_for_recount, recount
from common.refusal import Refusal


@transaction.atomic
def answer_consent(participation: Participation, *, version: str, is_given: bool) -> None:
    """`version` is that of the text that the worker had on screen."""
    transitions.lock(participation)
    text = participation.study.consent
    if participation.step != Step.CONSENT or text is None:
        return
    if is_given and version != str(text.version):
        raise Refusal(_("This text changed while you were reading it. Please read it again."))
    Consent.objects.create(participation=participation, text=text, is_given=is_given)
    if is_given:
        transitions.advance(participation, done=Step.CONSENT)
    else:
        # Work done under an earlier text is still owed its code.
        transitions.finish(participation, unless_worked=Outcome.NO_CONSENT)


@transaction.atomic
def withdraw(participation: Participation) -> None:
    """Possible after the end too. Time, counts and an outcome already earned stay, and with them the pay."""
    enrolment = participation.enrolment
    lock_for_recount(participation)
    if participation.withdrawn_at:
        return
    now = timezone.now()
    for each in list(enrolment.participations.all()) if participation.is_proven else [participation]:
        work.drop_unfinished(each)
        transitions.end(each, Outcome.WITHDREW)
        transitions.close(each)
        each.consents.filter(is_given=True, withdrawn_at=None).update(withdrawn_at=now)
        each.withdrawn_at = each.withdrawn_at or now
        each.save(update_fields=["withdrawn_at"])
        SurveyResponse.objects.filter(participation=each).delete()
        each.messages.all().delete()
        recount(each)
    work.take_out(participation, reason=_("They withdrew from the study."))
    batch = enrolment.batch
    audit.record(
        "worker.withdrew", project=batch.project, actor=None, target=enrolment.annotator, batch=batch.pk
    )
    transitions.lock(participation)
