"""What a lead chooses about a donation, and how far it has come."""

from typing import Any

from django.db import transaction
from django.db.models import Count
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.models.collections import ChatState, DonatedChat, DonationSettings
from annotation.models.studies import Study
from common.bounds import check_fields
from common.refusal import Refusal


@transaction.atomic
def change_settings(study: Study, *, actor: User | None, **changes: Any) -> DonationSettings:
    settings = DonationSettings.objects.select_for_update().get(pk=study.pk)
    for name, value in changes.items():
        setattr(settings, name, value)
    check_fields(settings, changes)
    if settings.least > settings.most:
        raise Refusal(_("The fewest chats must be no more than the most."))
    settings.save()
    batch = study.batch
    audit.record("donation.changed", project=batch.project, actor=actor, target=batch, fields=sorted(changes))
    return settings


def chat_counts(study: Study) -> dict[str, int]:
    chats = DonatedChat.objects.filter(participation__study=study)
    counts = dict(chats.values_list("state").annotate(Count("pk")))
    return {state: counts.get(state, 0) for state in ChatState.values if state != ChatState.SENDING}
