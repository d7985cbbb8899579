"""What a methods paragraph says of a paid study: recruiting, consent, work left out, and pay."""

from collections.abc import Iterator

from django.db.models import Count, Q
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from annotation.models.batches import Batch
from annotation.models.counted import LeftOut
from annotation.models.studies import DENIED, Consent, Outcome, Platform, Study, Verification
from annotation.models.submission_status import SubmissionStatus
from annotation.studies.pay.ledger import pay_summary
from annotation.studies.pay.money import in_words
from annotation.studies.platforms.confirmation import with_work


def with_count(words: str, n: int, **more: object) -> str:
    return words % {"n": f"{n:,}", **more}


def study_sentences(batch: Batch) -> Iterator[str]:
    study = Study.objects.filter(batch=batch).first()
    if study is None or not study.participations.exists():
        return
    if study.platform == Platform.PROLIFIC:
        yield from _prolific(study)
    elif study.platform == Platform.CONNECT:
        yield _("Workers were recruited on %(platform)s.") % {"platform": study.get_platform_display()}
    elif study.platform == Platform.INVITED:
        yield _("Workers were invited from a list.")
    given = Consent.objects.filter(participation__study=study, is_given=True, withdrawn_at=None)
    # The people that the paragraph counts. The others are told of below.
    labelled = Q(participation__in=batch.annotations.counted().values("assignment__participation"))
    gave = Q(participation__contributions__conversation__is_left_out=False)
    given = given.filter(labelled | gave)
    if n := given.values("participation__enrolment").distinct().count():
        words = ngettext(
            "Consent is on record for %(n)s person whose work counts.",
            "Consent is on record for %(n)s people whose work counts.",
            n,
        )
        yield with_count(words, n)
    if study.pass_mark is not None:
        yield _("The qualification test had a pass mark of %(mark)s.") % {"mark": f"{study.pass_mark:.0%}"}
    for outcome in (Outcome.SCREENED_OUT, Outcome.FAILED_CHECKS, Outcome.WITHDREW):
        ended = Q(outcome=outcome)
        if outcome == Outcome.WITHDREW:
            # One may withdraw long after finishing.
            ended |= Q(withdrawn_at__isnull=False)
        real = study.participations.exclude(verification__in=DENIED)
        if n := real.filter(ended).values("enrolment").distinct().count():
            endings = {
                Outcome.SCREENED_OUT: ngettext(
                    "%(n)s person did not qualify.", "%(n)s people did not qualify.", n
                ),
                Outcome.FAILED_CHECKS: ngettext(
                    "%(n)s person failed the attention checks.",
                    "%(n)s people failed the attention checks.",
                    n,
                ),
                Outcome.WITHDREW: ngettext("%(n)s person withdrew.", "%(n)s people withdrew.", n),
            }
            yield with_count(endings[outcome], n)
    yield from _left_out(study)
    yield from _pay(study)


def _prolific(study: Study) -> Iterator[str]:
    counted = with_work(study.participations.filter(left_out=""))
    counts = dict(counted.values_list("verification").annotate(Count("pk")).order_by())
    unchecked, vouched = counts.pop("", 0), counts.pop(Verification.VOUCHED, 0)
    if unchecked and not (counts or vouched):
        yield _("Workers came through a link that was made for Prolific.")
    else:
        yield _("Workers were recruited on Prolific.")
    if n := sum(counts.values()):
        words = ngettext("Prolific confirmed %(n)s submission.", "Prolific confirmed %(n)s submissions.", n)
        yield with_count(words, n)
    if vouched:
        words = ngettext(
            "%(n)s submission was not checked against Prolific's records; the research team vouches for it.",
            "%(n)s submissions were not checked against Prolific's records; the research team vouches for "
            "them.",
            vouched,
        )
        yield with_count(words, vouched)
    if unchecked:
        words = ngettext(
            "%(n)s submission has not been checked against Prolific's records.",
            "%(n)s submissions have not been checked against Prolific's records.",
            unchecked,
        )
        yield with_count(words, unchecked)


def _left_out(study: Study) -> Iterator[str]:
    worked = with_work(study.participations.all())
    counts = dict(worked.values_list("left_out").annotate(Count("pk")).order_by())
    reasons = {
        LeftOut.WITHDREW: _("%(n)s withdrawn"),
        LeftOut.RETURNED: _("%(n)s returned on the platform"),
        LeftOut.REJECTED: _("%(n)s rejected on the platform"),
        LeftOut.FAILED_CHECKS: _("%(n)s stopped for failed attention checks"),
        LeftOut.UNKNOWN: _("%(n)s unknown to Prolific"),
    }
    if parts := [with_count(words, counts[reason]) for reason, words in reasons.items() if reason in counts]:
        n = sum(counts.values()) - counts.get("", 0)
        words = ngettext(
            "The work of %(n)s submission is left out (%(why)s).",
            "The work of %(n)s submissions is left out (%(why)s).",
            n,
        )
        yield with_count(words, n, why=", ".join(parts))
    if n := worked.filter(left_out="", platform_status=SubmissionStatus.RETURNED).count():
        words = ngettext(
            "%(n)s returned submission is included, with the person's agreement.",
            "%(n)s returned submissions are included, with each person's agreement.",
            n,
        )
        yield with_count(words, n)


def _pay(study: Study) -> Iterator[str]:
    first = pay_summary(study)
    for pay in (first, *(pay_summary(study, currency) for currency in first.other_currencies)):
        if not (pay.total or pay.paid):
            continue
        amounts = {name: in_words(getattr(pay, name), pay.currency) for name in ("total", "paid", "owed")}
        if is_settled := not pay.owed:
            yield _("Workers were paid %(paid)s in all.") % amounts
        elif pay.overpaid:
            yield _("Workers were paid %(paid)s so far, and %(owed)s is still owed.") % amounts
        elif pay.paid:
            yield _("Workers earned %(total)s in all, of which %(paid)s is recorded as paid.") % amounts
        else:
            yield _("Workers earned %(total)s in all; no payment is recorded yet.") % amounts
        if rate := pay.paid_hourly if is_settled else pay.median_hourly:
            words = (
                _("For finished submissions, the median paid was %(rate)s an hour of active time.")
                if is_settled
                else _("For finished submissions, the median earned was %(rate)s an hour of active time.")
            )
            yield words % {"rate": in_words(rate, pay.currency)}
