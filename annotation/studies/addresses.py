"""The address that brings a worker here, and the one that takes them back."""

from urllib.parse import quote

from annotation.models.studies import Outcome, Participation, Platform, PlatformIdentity, Study

PROLIFIC_RETURN = "https://app.prolific.com/submissions/complete?cc="
PARAMETERS: dict[str, dict[str, str]] = {
    Platform.PROLIFIC: {"participant": "PROLIFIC_PID", "study": "STUDY_ID", "submission": "SESSION_ID"},
    Platform.CONNECT: {"participant": "participantId", "study": "projectId", "submission": "assignmentId"},
    Platform.OTHER: {"participant": "participant", "study": "study", "submission": "submission"},
}


def parameter_names(study: Study) -> dict[str, str]:
    usual = PARAMETERS.get(study.platform, {})
    return {role: study.parameters.get(role) or name for role, name in usual.items()}


def study_url(study: Study, join_url: str) -> str:
    """The address to paste into the platform. Others than Prolific add their parameters themselves."""
    if study.platform != Platform.PROLIFIC:
        return join_url
    names = parameter_names(study)
    # Prolific does not find a placeholder whose braces are percent-encoded.
    pairs = [f"{quote(names[role])}={{{{%{own}%}}}}" for role, own in PARAMETERS[study.platform].items()]
    return join_url + ("&" if "?" in join_url else "?") + "&".join(pairs)


def _completion_url(study: Study) -> str:
    return (study.endings.get(Outcome.COMPLETED) or {}).get("url") or ""


def default_return_url(study: Study, code: str) -> str:
    """For an outcome with no address of its own. Connect's completion redirect is never lent to another."""
    if study.platform == Platform.PROLIFIC and code:
        return PROLIFIC_RETURN + quote(code, safe="")
    if study.platform == Platform.OTHER and "{code}" in _completion_url(study):
        return _completion_url(study).replace("{code}", quote(code, safe=""))
    return ""


def participant_id_of(participation: Participation) -> str:
    identities = PlatformIdentity.objects.filter(
        annotator=participation.enrolment.annotator_id, platform=participation.study.platform
    )
    return identities.values_list("participant_id", flat=True).first() or ""


def return_url(participation: Participation, code: str, url: str) -> str:
    """An ending's address for one worker, with its placeholders filled in."""
    study = participation.study
    is_completion = url == _completion_url(study) and "{code}" not in url
    if study.platform == Platform.CONNECT and is_completion and participation.outcome != Outcome.COMPLETED:
        return ""
    values = {"code": code, "submission": participation.submission_id, "study": study.platform_study_id}
    if "{participant}" in url:
        values["participant"] = participant_id_of(participation)
    for name, value in values.items():
        url = url.replace(f"{{{name}}}", quote(value, safe=""))
    return url
