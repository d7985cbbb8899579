"""What a lead chooses about a donation, and how far it has come."""

from typing import Any

from django.db import transaction
from django.db.models import Count
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.models.collections import MOST_CHATS, ChatState, DonatedChat, DonationSettings
from annotation.models.studies import Study
from common.refusal import Refusal

MOST_WANTED_LENGTH = 4000


@transaction.atomic
def change_settings(study: Study, *, actor: User | None, **changes: Any) -> DonationSettings:
    settings = DonationSettings.objects.select_for_update().get(pk=study.pk)
    for name, value in changes.items():
        setattr(settings, name, value)
    if not 1 <= settings.least <= settings.most <= MOST_CHATS:
        message = _("The fewest chats must be at least 1, and no more than the most, which is up to %(top)d.")
        raise Refusal(message % {"top": MOST_CHATS})
    settings.save()
    batch = study.batch
    audit.record("donation.changed", project=batch.project, actor=actor, target=batch, fields=sorted(changes))
    return settings


def chat_counts(study: Study) -> dict[str, int]:
    chats = DonatedChat.objects.filter(participation__study=study)
    counts = dict(chats.values_list("state").annotate(Count("pk")))
    return {state: counts.get(state, 0) for state in ChatState.values if state != ChatState.SENDING}
