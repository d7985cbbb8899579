"""The labelling page and the requests that it sends."""

from collections.abc import Callable
from functools import wraps
from uuid import UUID

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect, push_url

from accounts.annotators import key_hashes_in_browser
from annotation.http.access.assignments import assignments_of, find_assignment, has_identity, signed_out
from annotation.labelling.assignments import leases
from annotation.labelling.assignments.drafts import Draft, NewerWorkExists, save_draft, stored_draft
from annotation.labelling.assignments.reveal import reveal_next
from annotation.labelling.assignments.statements import save_usual_draft
from annotation.labelling.assignments.task import AnnotationTask, AnswersRefused
from annotation.models.assignments import Assignment, AssignmentState, FlagKind
from annotation.models.batches import BatchState
from annotation.schemes.catalogue import scheme_of
from annotation.web.task_page import (
    caveat,
    erased_response,
    render_assignment,
    render_problems,
    render_refusal,
    withheld,
)
from annotation.web.work.join import FlagForm, SkipForm
from annotation.workflows import submit as workflows_submit
from common.refusal import Refusal


def own_assignment(view: Callable[[HttpRequest, Assignment], HttpResponse]) -> Callable[..., HttpResponse]:
    @login_not_required
    @wraps(view)
    def fetch(request: HttpRequest, pk: UUID) -> HttpResponse:
        assignment = find_assignment(request, pk)
        if assignment is None:
            if has_identity(request):
                raise Http404
            # No redirect: the page keeps the answers on screen and sends them again later.
            return signed_out(request)
        if assignment.participation and assignment.participation.withdrawn_at:
            return _leave(request, assignment)
        if assignment.item.is_erased:
            return erased_response(request, assignment)
        try:
            return view(request, assignment)
        except Refusal as refusal:
            return render_refusal(request, str(refusal))

    return fetch


def _leave(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    home = reverse("work:home", args=[assignment.enrolment_id])
    if request.headers.get("HX-Request"):
        return HttpResponseClientRedirect(home)
    return (
        HttpResponse(status=204, headers={"Turnmark-Reload": "1"})
        if request.method == "POST"
        else redirect(home)
    )


def _draft(text: str | bytes, assignment: Assignment) -> Draft:
    return Draft.parse(text, scheme_of(assignment.enrolment.batch.scheme), assignment.turn_count)


def _go_on(request: HttpRequest, done: Assignment, following: Assignment | None) -> HttpResponse:
    if following is None or following.participation_id != done.participation_id:
        return HttpResponseClientRedirect(reverse("work:home", args=[done.enrolment_id]))
    return push_url(render_assignment(request, following, whole=False), following.get_absolute_url())


@require_safe
@ensure_csrf_cookie
@own_assignment
def label(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    if assignment.is_withheld:
        return withheld(request, assignment)
    is_unfinished = assignment.state != AssignmentState.SUBMITTED and bool(assignment.draft)
    is_closed = assignment.enrolment.batch.state == BatchState.CLOSED
    if assignment.state == AssignmentState.SKIPPED or (is_closed and not is_unfinished):
        return redirect("work:home", assignment.enrolment_id)
    is_over = assignment.participation is not None and assignment.participation.outcome != ""
    if is_over and assignment.state != AssignmentState.SUBMITTED:
        return redirect("work:home", assignment.enrolment_id)
    if assignment.state != AssignmentState.SUBMITTED and not assignment.draft:
        # Nothing is begun, so if the slot has gone, spare the worker an item that nobody needs.
        held = leases.claim(assignment.enrolment)
        if held != assignment:
            return redirect(held) if held else redirect("work:home", assignment.enrolment_id)
    return render_assignment(request, assignment, whole=True)


@login_not_required
@require_POST
def autosave(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Nine requests in ten come here, so the usual one loads nothing."""
    hashes = key_hashes_in_browser(request)
    draft = Draft.parse_if_small(request.body) if hashes else None
    if draft and save_usual_draft(pk, hashes, draft, leases.LEAST_RENEWAL):
        # The same headers as below, where a gold item's first save goes, or a worker could tell gold.
        return HttpResponse(status=204, headers={"Turnmark-Caveat": "", "Vary": "Cookie"})
    return _any_autosave(request, pk)


@own_assignment
def _any_autosave(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    try:
        draft = _draft(request.body, assignment)
    except ValueError:
        return JsonResponse({"detail": "The draft could not be read."}, status=400)
    if save_draft(assignment, draft):
        response = HttpResponse(status=204, headers={"Turnmark-Caveat": caveat(assignment)})
    else:
        assignment.refresh_from_db(fields=["draft", "asides", "revision", "turn_seconds", "text_version"])
        answers = AnnotationTask.of(assignment).with_positions(assignment.draft)
        response = JsonResponse(stored_draft(assignment) | {"answers": answers}, status=409)
    if assignment.is_withheld or draft.text_version != assignment.text_version:
        # The tab shows text that it must not go on showing.
        response["Turnmark-Reload"] = "true"
    return response


@require_POST
@own_assignment
def submit(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    try:
        draft = _draft(request.POST.get("draft", ""), assignment)
    except ValueError:
        return render_refusal(request, _("The answers could not be read. Reload the page."), status=422)
    if draft.text_version != assignment.text_version and not assignment.is_withheld:
        # The answers were given on other text, so the worker looks again before they count.
        if not save_draft(assignment, draft):
            raise NewerWorkExists
        assignment = assignments_of(request).get(pk=assignment.pk)
        return render_assignment(request, assignment, whole=False, was_remasked=True)
    draft = draft.caught_up(assignment)
    task = AnnotationTask.of(assignment)
    try:
        if draft.locked_turns != assignment.locked_turns:
            # A repeat, or a tab that is a step behind: show where the work stands.
            return render_assignment(request, assignment, whole=False)
        if task.has_hidden_turns:
            reveal_next(task, task.with_locked(draft.answers), draft)
            return render_assignment(request, assignment, whole=False)
        return _go_on(request, assignment, workflows_submit.submit_and_claim(task, draft))
    except AnswersRefused as refused:
        return render_problems(request, task.scheme, refused.problems)


@require_POST
@own_assignment
def skip(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    form = SkipForm(request.POST)
    if not form.is_valid():
        return render_refusal(request, _("Give a reason for skipping."), status=422)
    workflows_submit.skip(assignment, form.cleaned_data["reason"])
    return _go_on(request, assignment, leases.claim(assignment.enrolment))


@require_POST
@own_assignment
def flag(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    form = FlagForm(request.POST)
    if not form.is_valid():
        return render_refusal(request, _("Say what is wrong, and give a reason for the flag."), status=422)
    workflows_submit.flag(assignment, **form.cleaned_data)
    if form.cleaned_data["kind"] == FlagKind.PERSONAL_DATA:
        return _go_on(request, assignment, leases.claim(assignment.enrolment))
    return HttpResponse(status=204)
