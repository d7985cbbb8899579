"""The worker's pages: the exit survey, and writing to the lead."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from annotation.models.studies import Participation, Step
from annotation.studies.checks import messages
from annotation.studies.checks.survey_responses import answer_survey
from annotation.studies.flow.transitions import address_of
from annotation.web.studies.forms.checks import MessageForm, SurveyForm
from annotation.web.studies.views.context import at_step, own_participation
from common.forms import posted


@require_http_methods(["GET", "HEAD", "POST"])
@at_step(Step.SURVEY)
def survey(request: HttpRequest, participation: Participation) -> HttpResponse:
    form = SurveyForm(posted(request), study=participation.study)
    is_skipped, pasted = "skip" in request.POST, request.POST.getlist("pasted")
    if is_skipped or form.is_valid():
        answer_survey(participation, form.questions, {} if is_skipped else form.answers(), pasted)
        return redirect(address_of(participation))
    context = {"participation": participation, "form": form, "pasted": pasted}
    return render(request, "checks/survey.html", context, status=422 if form.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
@own_participation
def ask(request: HttpRequest, participation: Participation) -> HttpResponse:
    """Open at every step and after the end, when a question about pay is likeliest."""
    form, status = MessageForm(posted(request)), 422
    if form.is_valid():
        try:
            messages.ask(participation, form.cleaned_data["text"])
        except messages.TooManyQuestions as refusal:
            form.add_error(None, str(refusal))
            status = 429
        else:
            return redirect("checks:ask", participation.pk)
    shown = list(messages.shown_to_worker(participation))
    if shown:
        messages.mark_read(participation, by_worker=True, up_to=shown[-1].pk)
    context = {
        "participation": participation,
        "thread": shown,
        "form": form,
        "back": address_of(participation),
    }
    return render(request, "checks/ask.html", context, status=status if form.errors else 200)
