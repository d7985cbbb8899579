"""The lead's pages: questions from workers, the survey, and the record of attention checks."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from accounts.access import signed_in
from annotation.http.access.studies import participation_or_404, study_or_404
from annotation.models.checks import AttentionCheck, Message
from annotation.studies.checks import messages as checks_messages
from annotation.studies.checks import survey_responses
from annotation.studies.checks.survey import DEFAULT_SURVEY
from annotation.studies.checks.survey_responses import set_survey
from annotation.web.studies.forms.checks import MessageForm, SurveyEditForm
from annotation.web.studies.views.context import study_context
from common.forms import posted
from common.stale_forms import merge_edits

PAGE_SIZE = 50
WITH_WORKER = "participation__enrolment__annotator"


@require_safe
def inbox(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "questions")
    page = Paginator(checks_messages.threads_in(study), PAGE_SIZE).get_page(request.GET.get("page"))
    latest = Message.objects.select_related(WITH_WORKER).in_bulk([thread["last"] for thread in page])
    threads = [(latest[thread["last"]], thread["unread"]) for thread in page if thread["last"] in latest]
    return render(request, "checks/inbox.html", context | {"page": page, "threads": threads})


@require_http_methods(["GET", "HEAD", "POST"])
def thread(request: HttpRequest, pk: int) -> HttpResponse:
    participation = participation_or_404(request, pk)
    form = MessageForm(posted(request))
    if form.is_valid():
        checks_messages.reply(participation, form.cleaned_data["text"], actor=signed_in(request))
        messages.success(request, _("Your reply is sent."))
        return redirect("checks:thread", pk)
    shown = list(checks_messages.thread_of(participation).select_related("author"))
    if shown:
        checks_messages.mark_read(participation, by_worker=False, up_to=shown[-1].pk)
    context = study_context(request, participation.study_id, "questions")[1]
    context |= {"participation": participation, "thread": shown, "form": form}
    return render(request, "checks/thread.html", context, status=422 if form.errors else 200)


@require_safe
def responses(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "responses")
    given = list(survey_responses.responses_to(study))
    skipped = sum(response.is_skipped for response in given)
    context |= {
        "results": survey_responses.results_of(study, given),
        "answered": len(given) - skipped,
        "skipped": skipped,
    }
    return render(request, "checks/responses.html", context)


@require_safe
def responses_csv(request: HttpRequest, pk: int) -> HttpResponse:
    study = study_or_404(request, pk)[0]
    response = HttpResponse(survey_responses.as_csv(study), content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = content_disposition_header(True, f"survey-{pk}.csv") or ""
    return response


@require_http_methods(["GET", "HEAD", "POST"])
def edit_survey(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "responses")
    shown = DEFAULT_SURVEY if "default" in request.GET else study.survey or DEFAULT_SURVEY
    form = SurveyEditForm(posted(request), current=study.survey, shown=shown)
    if merge_edits(form, is_new=not study.survey).is_valid():
        set_survey(study, form.cleaned_data["questions"], actor=signed_in(request))
        messages.success(request, _("The survey is saved.") if study.survey else _("The survey is off."))
        return redirect("checks:responses", pk)
    context["form"] = form
    return render(request, "checks/edit_survey.html", context, status=422 if form.errors else 200)


@require_safe
def record(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "checks")
    judged = AttentionCheck.objects.filter(participation__study=study).exclude(is_passed=None)
    rows = judged.select_related(WITH_WORKER).order_by("is_passed", "participation", "number")
    page = Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
    context |= {"page": page, "failed": judged.filter(is_passed=False).count()}
    return render(request, "checks/record.html", context)
