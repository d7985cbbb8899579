from django.utils.translation import gettext as _

from accounts.refusal import Refusal
from annotation.batches.models import Batch
from annotation.crowd.models import Study
from annotation.crowd.pay.ledger import ledger


def refuse_while_pay_is_owed(batch: Batch) -> None:
    """Deleting the batch would destroy the only record of who is owed what."""
    study = Study.objects.filter(batch=batch).first()
    if study and any(line.owed or line.under_way for line in ledger(study)):
        raise Refusal(
            _("Workers are still owed pay in “%(batch)s”. First pay them, or record it, under Study, Pay.")
            % {"batch": batch.name}
        )
