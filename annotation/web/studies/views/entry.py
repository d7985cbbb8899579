"""The page behind a study's link."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from accounts.annotators import key_in_browser, remember_key
from accounts.secrets import hash_secret
from annotation.labelling.assignments import enrolments
from annotation.labelling.batches import credentials
from annotation.models.batches import JoinLink
from annotation.models.studies import Step
from annotation.studies.flow import admission, transitions
from annotation.studies.launch.estimate import advertised_minutes
from annotation.web.studies.views.arrival import read_arrival
from common.refusal import Refusal


def enter(request: HttpRequest, link: JoinLink) -> HttpResponse:
    try:
        return _enter(request, link)
    except Refusal as refusal:
        return render(request, "work/turned_away.html", {"reason": str(refusal)}, status=409)


def _enter(request: HttpRequest, link: JoinLink) -> HttpResponse:
    batch, study = link.batch, link.batch.study
    arrival = read_arrival(request, study)
    key = key_in_browser(request, batch.project_id)
    # Only a POST makes a worker, so that a link preview in a mail or chat program uses nothing up.
    if request.method == "POST":
        participation, key = admission.admit(
            link, arrival, key, again="again" in request.POST, leaves="leave" in request.POST
        )
        response = redirect(transitions.address_of(participation))
        remember_key(response, batch.project_id, key)
        return response
    visitor = admission.recognise(study, arrival, key)
    if visitor.enrolment is None and not link.admits:
        return render(
            request, "work/turned_away.html", {"reason": enrolments.why_not_admitted(link)}, status=410
        )
    has_work = admission.has_work_for(study, visitor.enrolment)
    earlier = visitor.resumes
    is_retake = bool(earlier and earlier.ended_at and has_work and not arrival.submission_id)
    if earlier and key and not is_retake:
        opened = study.participations.filter(credentials.participations_opened_by([hash_secret(key)]))
        if opened.filter(pk=earlier.pk).exists():
            return redirect(transitions.address_of(earlier))
    context = {
        "batch": batch,
        "study": study,
        "steps": [step for step in study.steps if step != Step.END],
        "minutes": advertised_minutes(study),
        "arrival": arrival,
        "is_back": earlier is not None,
        "is_retake": is_retake,
        "has_work": has_work,
        "has_had_enough": visitor.enrolment and not admission.may_take_again(study, visitor.enrolment),
        "why_shut": enrolments.why_shut(batch),
    }
    return render(request, "journey/landing.html", context)
