"""Reads who is arriving by a study's link or a personal one. It creates no worker."""

import hashlib
import html
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from django.conf import settings
from django.http import HttpRequest
from django.utils.translation import gettext as _

from annotation.models.studies import Invitee, Platform, Study, Verification
from annotation.studies.addresses import PARAMETERS, parameter_names
from annotation.studies.flow.admission import Arrival
from annotation.studies.launch.study_id import another_study
from annotation.studies.platforms import signed_links
from annotation.studies.platforms.verification import is_confirmed, is_same_study
from common.refusal import Refusal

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


# Survey tools write {{%ID%}}, ${e://Field/id}, [ID], <id>, %ID%, #id# or *|ID|*.
PLACEHOLDER = re.compile(r"[{}\[\]<>%$#*]|\\u007b", re.IGNORECASE)
STAND_INS = {"null", "none", "undefined", *(name.lower() for p in PARAMETERS.values() for name in p.values())}
USABLE_ID = re.compile(r"\w[\w.@+:=|~/-]{0,253}|-[\w-]{1,253}")


def is_placeholder(value: str, name: str = "") -> bool:
    # Percent-encoding of any depth leaves a percent sign or a bracket behind.
    plain = html.unescape(unquote(value))
    return bool(PLACEHOLDER.search(plain)) or plain.strip("_").lower() in {*STAND_INS, name.lower()} - {""}


def _read_id(given: Mapping[str, Any], name: str, *, is_required: bool) -> str:
    sent = given.get(name) or []
    values = [str(value).strip() for value in (sent if isinstance(sent, list) else [sent])]
    # A platform may add its parameter after one that the lead left unfilled.
    filled = {value for value in values if value and not is_placeholder(value, name)}
    if not filled and any(values):
        words = _(
            "This link still has a placeholder where “%(name)s” should be, so we cannot tell who you are. "
            "Open the study with the button on the site where you found it, not from a copied address. "
            "If you run the study: paste the link into the platform, which fills it in for each person."
        )
    elif not filled and is_required:
        words = _(
            "This link has no “%(name)s”, so your work could not be paid. Open the study with the button "
            "on the site where you found it. If this happens again, send the researcher this message."
        )
    elif len(filled) > 1 or not all(map(USABLE_ID.fullmatch, filled)):
        words = _("The “%(name)s” in this link is damaged. Open the study again from where you found it.")
    else:
        return next(iter(filled), "")
    raise Refusal(words % {"name": name})


def _read_ids(study: Study, given: Mapping[str, Any]) -> tuple[str, str]:
    names = parameter_names(study)
    needs_submission = study.platform == Platform.PROLIFIC or (
        study.platform == Platform.OTHER and bool(study.parameters.get("submission"))
    )
    participant = _read_id(given, names["participant"], is_required=True)
    submission = _read_id(given, names["submission"], is_required=needs_submission)
    return participant, submission


def _other_study(study: Study, given: Mapping[str, Any], *, is_required: bool) -> str:
    """The id that the link names, if it is not the study's."""
    if not study.platform_study_id:
        return ""
    named = _read_id(given, parameter_names(study)["study"], is_required=is_required)
    return "" if named.lower() == study.platform_study_id.lower() else named


def _is_known(study: Study, participant: str, submission: str) -> bool:
    return study.participations.filter(
        submission_id=submission, enrolment__annotator__platform_identities__participant_id=participant
    ).exists()


def _signed_ids(request: HttpRequest, study: Study, token: str) -> tuple[str, str]:
    """Raises `OtherStudy` unless the link is signed for this study, or the study has no id."""
    signed_for = f"{study.platform_study_id} {token}"
    # Kept in the session, since reading the first page may take longer than the token lasts.
    place, digest = f"arrival:{study.pk}", hashlib.sha256(signed_for.encode()).hexdigest()
    if (kept := request.session.get(place)) and kept[0] == digest:
        return kept[1], kept[2]
    claims = signed_links.verified_claims(token, settings.PUBLIC_URL or request.build_absolute_uri("/"))
    names, signed = parameter_names(study), claims["prolific"]
    given = {names[role]: signed.get(own) for role, own in PARAMETERS[Platform.PROLIFIC].items()} | signed
    ids = _read_ids(study, given | {names["submission"]: claims["sub"]})
    # One set of keys signs for every researcher, so the study's id has to be ours.
    named = _other_study(study, given, is_required=True)
    # Someone who has begun resumes by their ids, whatever the set-up now says.
    if named and (_is_known(study, *ids) or not is_same_study(study, named, *ids)):
        raise signed_links.OtherStudy(named)
    request.session[place] = [digest, *ids]
    return ids


def _checked(study: Study, ids: tuple[str, str], verification: str) -> Arrival:
    return Arrival(study.platform, *ids, bool(verification), verification)


def _from_prolific(request: HttpRequest, study: Study, given: dict[str, Any]) -> Arrival:
    fault = signed_links.BadLink()
    if token := given.get("prolific_token", [""])[-1]:
        try:
            # With no study id to compare, the link may be from any researcher.
            ids = _signed_ids(request, study, token)
            return _checked(study, ids, Verification.SIGNED_LINK if study.platform_study_id else "")
        except signed_links.BadLink as error:
            fault = error
    if not study.requires_signed_link:
        # A plain link's study id proves nothing, and in a quota study it may be a child's.
        ids = _read_ids(study, given)
        is_new_and_real = not _is_known(study, *ids) and is_confirmed(study, *ids)
        return _checked(study, ids, Verification.TOKEN if is_new_and_real else "")
    with suppress(Refusal):
        ids = _read_ids(study, given)
        if _is_known(study, *ids):
            return Arrival(study.platform, *ids, is_verified=True)
        if isinstance(fault, signed_links.NoKeys) and is_confirmed(study, *ids):
            return _checked(study, ids, Verification.TOKEN)
    if isinstance(fault, signed_links.OtherStudy):
        raise another_study(study, str(fault))
    if isinstance(fault, signed_links.ExpiredLink):
        raise Refusal(_("This link has expired. Go back to Prolific and open the study again."))
    if isinstance(fault, signed_links.NoKeys):
        raise Refusal(_("We cannot check your link just now. In a minute, open it again from Prolific."))
    raise Refusal(_("This study opens only from Prolific. Go back there and use the study's button."))


def read_arrival(request: HttpRequest, study: Study) -> Arrival:
    """Reads the query string, or the same names in a posted form. Call it outside any transaction."""
    if study.platform == Platform.LINK:
        return Arrival(study.platform)
    if study.platform == Platform.INVITED:
        return read_invitation(request, study)
    given = dict(request.POST.lists()) | dict(request.GET.lists())
    if study.platform == Platform.PROLIFIC:
        return _from_prolific(request, study, given)
    ids = _read_ids(study, given)
    if (named := _other_study(study, given, is_required=False)) and not _is_known(study, *ids):
        raise another_study(study, named)
    return Arrival(study.platform, *ids)
