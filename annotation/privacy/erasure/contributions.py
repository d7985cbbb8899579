"""Taking back what a participant gave."""

from annotation.models.collections import Handover
from annotation.models.studies import Participation
from annotation.privacy.erasure.conversations import erase_conversations
from annotation.privacy.erasure.vacuum import clear_remnants_on_commit
from datasets.models import Conversation


def take_back(participation: Participation) -> None:
    """Erases all that they gave, a partner's half too. Call with the batch and the worker locked."""
    # Whoever holds an unproven submission may not be the person who did the earlier ones.
    theirs = (
        list(participation.enrolment.participations.all()) if participation.is_proven else [participation]
    )
    Handover.objects.filter(participations__in=theirs).update(record=None)
    given = Conversation.objects.filter(contributions__participation__in=theirs)
    erase_conversations(
        participation.study.batch.dataset, list(given.values_list("pk", flat=True)), actor=None
    )
    clear_remnants_on_commit()
