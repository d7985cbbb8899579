"""Who has come by a personal link."""

from django.http import HttpRequest
from django.utils.translation import gettext as _

from accounts.refusal import Refusal
from annotation.crowd.invited.models import Invitee
from annotation.crowd.journey.admission import Arrival
from annotation.crowd.models import Platform, Study

PARAMETER = "invitation"


def why_not_valid(invitee: Invitee | None) -> str:
    if invitee is None:
        return _("This personal link is not known. Check that you copied all of it, or ask for a new one.")
    if invitee.revoked_at:
        return _("This invitation has been withdrawn. Ask whoever invited you if that is a surprise.")
    return ""


def read_invitation(request: HttpRequest, study: Study) -> Arrival:
    secret = request.GET.get(PARAMETER) or request.POST.get(PARAMETER)
    if not secret:
        raise Refusal(_("This study is by invitation. Open the personal link that you were sent."))
    invitees = study.invitees.select_related("annotator")
    invitee = invitees.filter(secret=secret).first() if secret.isalnum() else None
    if invitee is None or invitee.revoked_at:
        raise Refusal(why_not_valid(invitee))
    return Arrival(
        platform=Platform.INVITED,
        participant_id=invitee.annotator.pseudonym,
        submission_id="",
        is_verified=True,
    )
