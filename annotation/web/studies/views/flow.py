from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from annotation.models.collections import collection_of
from annotation.models.studies import Outcome, Participation, Step
from annotation.studies.flow import admission, consent, places, reopen, transitions, work
from annotation.studies.flow.transitions import ending_for
from annotation.web.studies.views.context import at_step, own_participation, to_current_step
from common.refusal import Refusal

# A page reports at least this often, so a larger figure is not a measurement.
MOST_SECONDS_AT_ONCE = 120
page_with_form = require_http_methods(["GET", "HEAD", "POST"])


@require_safe
@own_participation
def current(request: HttpRequest, participation: Participation) -> HttpResponse:
    return to_current_step(request, participation)


@page_with_form
@at_step(Step.CONSENT)
def ask_consent(request: HttpRequest, participation: Participation) -> HttpResponse:
    problem, answer = "", request.POST.get("answer")
    if answer in ("agree", "decline"):
        try:
            version = request.POST.get("version", "")
            consent.answer_consent(participation, version=version, is_given=answer == "agree")
            return to_current_step(request, participation)
        except Refusal as refusal:
            problem = str(refusal)
    context = {
        "participation": participation,
        "text": participation.study.consent,
        "is_new_version": participation.consents.exists(),
        "problem": problem,
    }
    return render(request, "journey/consent.html", context, status=409 if problem else 200)


@page_with_form
@at_step(Step.WORK)
def at_work(request: HttpRequest, participation: Participation) -> HttpResponse:
    wants_out = "finish" in request.POST
    if request.method == "POST" and not wants_out and (address := work.start(participation)):
        return redirect(address)
    # The completion code is not to be had early while the task can go on.
    if wants_out and (
        not participation.items_done or (collection_of(participation.study) and not work.start(participation))
    ):
        transitions.advance(participation, done=Step.WORK)
    # With work to offer there is nothing to end, and so nothing to lock.
    has_more = (
        request.method != "POST" and transitions.supply_within_quota(participation) == work.Supply.READY
    )
    supply = (
        work.Supply.READY
        if has_more
        else transitions.finish_if_over(participation, rather_than_wait=wants_out)
    )
    # A way of collecting may be unable to start although its batch is open, as when its budget is spent.
    is_stuck = request.method == "POST" and not wants_out and collection_of(participation.study) is not None
    if wants_out and participation.step == Step.WORK:
        return redirect(f"{transitions.address_of(participation)}?resumed")
    if participation.step != Step.WORK or (request.method == "POST" and not is_stuck):
        return to_current_step(request, participation)
    is_ready = supply == work.Supply.READY and not is_stuck
    context = {
        "participation": participation,
        "is_ready": is_ready,
        "why_waiting": "" if is_ready else work.why_waiting(participation.enrolment),
        "was_withheld": "withheld" in request.GET,
        "has_resumed": is_ready and "resumed" in request.GET,
    }
    return render(request, "journey/work.html", context | work.overview(participation))


@page_with_form
@at_step(Step.END)
def ending(request: HttpRequest, participation: Participation) -> HttpResponse:
    if request.method == "POST":
        reopen.reopen(participation)
        return to_current_step(request, participation)
    # The way back is a link: the CSP's form-action would stop a redirect that follows a form.
    study, outcome = participation.study, participation.outcome
    is_readmitted = reopen.is_readmitted(participation)
    may_go_on = is_readmitted or outcome == Outcome.COMPLETED
    is_asked_to_return = may_go_on and reopen.is_asked_to_return(participation)
    context = {
        "participation": participation,
        "ending": ending_for(participation),
        "may_take_again": may_go_on and admission.has_work_for(study, participation.enrolment),
        "is_readmitted": is_readmitted,
        "is_asked_to_return": is_asked_to_return,
        "has_finished_since": is_asked_to_return and not is_readmitted and reopen.was_reopened(participation),
        "can_reopen": is_readmitted and not reopen.is_settled(participation),
    }
    return render(request, "journey/end.html", context | work.overview(participation))


@page_with_form
@own_participation
def withdraw(request: HttpRequest, participation: Participation) -> HttpResponse:
    if request.method == "POST":
        consent.withdraw(participation)
    if participation.withdrawn_at:
        return to_current_step(request, participation)
    return render(request, "journey/withdraw.html", {"participation": participation})


@require_POST
@own_participation
def report_time(request: HttpRequest, participation: Participation) -> HttpResponse:
    try:
        seconds = float(request.POST.get("seconds", ""))
    except ValueError:
        return HttpResponse(status=400)
    if not 0 <= seconds <= MOST_SECONDS_AT_ONCE:
        return HttpResponse(status=400)
    places.note_presence(participation)
    transitions.add_training_time(participation, seconds)
    return HttpResponse(status=204)
