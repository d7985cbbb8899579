from django.shortcuts import get_object_or_404

from accounts.access import LEADS, visible
from accounts.models import User
from annotation.crowd.invited.invitees import with_status
from annotation.crowd.invited.models import Invitee


def invitee_or_404(user: User, pk: int) -> Invitee:
    invitees = visible(
        Invitee.objects.select_related("study__batch"), user, LEADS, via="study__batch__project"
    )
    return get_object_or_404(with_status(invitees), pk=pk)
