from django.db.models import QuerySet

from annotation.crowd.checks.models import Message, SurveyResponse
from annotation.crowd.models import Participation


def erase_survey_texts_and_messages(participations: QuerySet[Participation]) -> None:
    """Call in the erasure's transaction. Replies go too, since they may repeat what was asked."""
    Message.objects.filter(participation__in=participations).delete()
    responses = SurveyResponse.objects.filter(participation__in=participations)
    for response in responses.select_for_update(of=["self"]):
        texts = response.texts
        response.answers = {key: value for key, value in response.answers.items() if key not in texts}
        response.pasted, response.awaits_masking = [], False
        response.save(update_fields=["answers", "pasted", "awaits_masking"])
