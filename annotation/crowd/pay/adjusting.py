from decimal import Decimal
from uuid import uuid4

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from accounts.refusal import Refusal
from annotation.crowd.models import Participation
from annotation.crowd.pay.ledger import line_of
from annotation.crowd.pay.models import Adjustment
from annotation.crowd.pay.money import in_words
from annotation.crowd.pay.payments import lock_study


@transaction.atomic
def adjust_pay(
    participation: Participation, *, amount: Decimal, reason: str, key: str, actor: User | None
) -> Adjustment:
    """Adds to a line or takes from it. The same `key` again changes nothing."""
    lock_study(participation.study)
    if earlier := participation.adjustments.filter(key=key).first():
        if (earlier.amount, earlier.reason) != (amount, reason):
            raise Refusal(_("Another adjustment was already sent with this form or key. Start a new one."))
        return earlier
    if not amount or not reason.strip():
        raise Refusal(_("An adjustment needs an amount other than 0, and a reason."))
    line = line_of(participation)
    if amount < 0 and line.under_way:
        raise Refusal(_("A payment for this line is under way. Settle or cancel it first."))
    if amount < 0 and line.earned + amount < line.floor:
        raise Refusal(
            _("At most %(most)s can be taken off. A reward and what has been paid cannot be taken back.")
            % {"most": in_words(line.earned - line.floor, line.currency)}
        )
    # Or a top-up that has shrunk since it was paid would swallow the addition.
    if kept := line.earned - line.by_the_rules:
        why = _("Keeps what was already paid or promised.")
        participation.adjustments.create(amount=kept, reason=why, key=uuid4().hex, created_by=actor)
    audit.record(
        "pay.adjusted",
        project=participation.study.batch.project,
        actor=actor,
        target=participation.enrolment.annotator,
        participation=participation.pk,
        amount=str(amount),
        currency=line.currency,
    )
    return participation.adjustments.create(amount=amount, reason=reason, key=key, created_by=actor)
