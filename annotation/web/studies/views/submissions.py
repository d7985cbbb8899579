"""The lead's pages for submissions, and for which of them count."""

from collections.abc import Callable

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import signed_in
from annotation.http.access.studies import participation_or_404, study_or_404
from annotation.models.counted import LeftOut
from annotation.models.pay import PlatformSync
from annotation.models.studies import Outcome, Participation, Platform, Study
from annotation.models.submission_status import SubmissionStatus
from annotation.studies.flow import recount
from annotation.studies.flow.places import TALLIES
from annotation.studies.flow.recount import backlog_of
from annotation.studies.platforms import confirmation, keys, rejections, submissions
from annotation.studies.platforms import sync as platforms_sync
from annotation.studies.platforms.approvals import approvable, start_approval
from annotation.studies.platforms.confirmation import unconfirmed
from annotation.studies.platforms.prolific import has_token
from annotation.studies.platforms.rejection_reasons import rejection_reasons_for
from annotation.studies.platforms.statuses import status_in_words
from annotation.studies.platforms.submissions_file import check_against_file
from annotation.web.studies.forms.submissions import (
    AgreementForm,
    DeclineForm,
    StatusForm,
    SubmissionsFileForm,
    TokenForm,
    VouchForm,
)
from annotation.web.studies.views.context import study_context
from common.forms import posted, refusal_returns_to, refusal_shown_on
from common.stale_forms import merge_edits, refuse_if_changed
from jobs.models import Job, JobState

PAGE_SIZE = 100
FILTERS: dict[str, Callable[[submissions.SubmissionRow], bool]] = {
    "flagged": lambda row: bool(row.warnings),
    "awaiting": lambda row: row.participation.platform_status == SubmissionStatus.AWAITING_REVIEW,
}


def _filters(study: Study) -> dict[str, Callable[[submissions.SubmissionRow], bool]]:
    def among(ids: set[int]) -> Callable[[submissions.SubmissionRow], bool]:
        return lambda row: row.participation.pk in ids

    every = study.participations.values_list("pk", flat=True)
    return FILTERS | {name: among(set(every.filter(holds))) for name, holds in TALLIES.items()}


def _awaits_reward(row: submissions.SubmissionRow) -> bool:
    # Someone who withdrew after finishing is still owed the reward.
    is_owed = row.participation.outcome == Outcome.COMPLETED
    return is_owed and FILTERS["awaiting"](row) and not row.is_approving


def _is_ready(row: submissions.SubmissionRow) -> bool:
    return _awaits_reward(row) and not row.is_barred


@require_safe
def review(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "submissions")
    rows = submissions.rows_of(study, submissions.participations_of(study))
    show, search = request.GET.get("show", ""), request.GET.get("q", "").strip()
    filters = _filters(study)
    shown = [row for row in filter(filters.get(show), rows) if row.matches(search)]
    is_prolific, is_stored = study.platform == Platform.PROLIFIC, has_token(study.batch.project_id)
    state = PlatformSync.objects.filter(study=study).first()
    # Not the rounds that come by the clock: their ending would reload the page under the lead's hands.
    job = (
        Job.objects.filter(concurrency_key=platforms_sync.concurrency_key_of(study))
        .exclude(created_by=None)
        .order_by("pk")
        .last()
    )
    has_failed = job and job.state == JobState.FAILED and job.kind != platforms_sync.SYNC_JOB.name
    context |= {
        "page": Paginator(shown, PAGE_SIZE).get_page(request.GET.get("page")),
        "total": len(rows),
        "counts": {name: sum(map(test, rows)) for name, test in filters.items()},
        "ready": sum(map(_is_ready, rows)),
        "barred": sum(_awaits_reward(row) and row.is_barred for row in rows),
        "show": show,
        "search": search,
        "is_prolific": is_prolific,
        "has_token": is_stored,
        "is_connected": is_prolific and is_stored and study.platform_study_id,
        "state": state,
        "backlog": backlog_of(study),
        "unconfirmed": unconfirmed(study.participations.all()).count(),
        "records_status": study.platform in platforms_sync.RECORDED_BY_HAND,
        "job": job if job and not job.is_finished else None,
        "approval_error": job.error if job and has_failed else "",
        "unmatched": [(report, status_in_words(report.status)) for report in submissions.unmatched(study)],
    }
    return render(request, "platforms/review.html", context)


@require_POST
def sync(request: HttpRequest, pk: int) -> HttpResponse:
    back = refusal_returns_to(request, "platforms:review", pk)
    platforms_sync.start_sync(study_or_404(request, pk)[0], actor=signed_in(request))
    return back


@require_POST
def approve(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "submissions")
    # The confirmation sends one field, as Django takes no more than a thousand.
    chosen = set(" ".join(request.POST.getlist("chosen")).split())
    rows = [
        row
        for row in submissions.rows_of(
            study, approvable(study).select_related("enrolment__annotator").order_by("pk")
        )
        if (_is_ready(row) if "ready" in request.POST else str(row.participation.pk) in chosen)
    ]
    if rows and "confirm" not in request.POST:
        if barred := [str(row.participation.enrolment.annotator) for row in rows if row.is_barred]:
            words = _("Left out, as paid by a bonus already or someone else's on Prolific: %(workers)s.")
            messages.warning(request, words % {"workers": ", ".join(barred)})
        if not (rows := [row for row in rows if not row.is_barred]):
            return redirect("platforms:review", pk)
        return render(request, "platforms/approve.html", context | {"rows": rows})
    back = refusal_returns_to(request, "platforms:review", pk)
    start_approval(study, [row.participation.pk for row in rows], actor=signed_in(request))
    return back


@require_http_methods(["GET", "HEAD", "POST"])
def decline(request: HttpRequest, pk: int) -> HttpResponse:
    participation = participation_or_404(request, pk)
    study, context = study_context(request, participation.study_id, "submissions")
    grounds = rejection_reasons_for(participation)
    held = [ground for ground in grounds if ground.holds]
    form = DeclineForm(posted(request), held)
    if form.is_valid():
        asked = form.cleaned_data
        is_rejection = asked["action"] == "reject"
        verb = rejections.reject if is_rejection else rejections.ask_for_return
        with refusal_shown_on(form):
            verb(participation, asked["ground"], note=asked["note"], actor=signed_in(request))
            done = (
                _("Prolific has the rejection.") if is_rejection else _("The worker is asked to return it.")
            )
            messages.success(request, done)
            return redirect("platforms:review", study.pk)
    context |= {"participation": participation, "grounds": grounds, "held": held, "form": form}
    return render(request, "platforms/decline.html", context, status=422 if form.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
def token(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "submissions")
    project, action = study.batch.project, request.POST.get("action", "")
    form = TokenForm(request.POST if action == "save" else None)
    if action == "remove":
        refuse_if_changed(request, _("the token"), keys.saved_at(project))
        keys.remove_token(project, actor=signed_in(request))
        messages.success(request, _("The token is removed. It works on Prolific until you delete it there."))
        return redirect("platforms:token", pk)
    if form.is_valid():
        with refusal_shown_on(form, "token"):
            untried = keys.try_and_store_token(project, form.cleaned_data["token"], actor=signed_in(request))
            if untried:
                messages.warning(request, _("The token is saved, but not tested. %(why)s") % {"why": untried})
            else:
                messages.success(request, _("Prolific accepts the token, and it is saved."))
            return redirect("platforms:token", pk)
    if action == "test":
        back = refusal_returns_to(request, "platforms:token", pk)
        keys.try_token(project)
        messages.success(request, _("Prolific accepts the token."))
        return back
    context |= {"form": form, "saved_at": keys.saved_at(project)}
    return render(request, "platforms/token.html", context, status=422 if form.errors else 200)


@require_http_methods(["GET", "HEAD", "POST"])
def confirm(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "submissions")
    action, lead = request.POST.get("action"), signed_in(request)
    upload = SubmissionsFileForm(*((request.POST, request.FILES) if action == "upload" else ()))
    vouching = VouchForm(request.POST if action == "vouch" else None)
    if upload.is_valid():
        with refusal_shown_on(upload, "file"):
            checked = check_against_file(study, actor=lead, **upload.cleaned_data)
            words = _(
                "The file is read. Confirmed: %(confirmed)d. Unknown to Prolific: %(unknown)d. "
                "Left out in all: %(left_out)d."
            )
            messages.success(request, words % vars(checked))
            if checked.unchecked:
                words = _(
                    "Still unchecked: %(unchecked)d. The file does not list them, but it may be older than "
                    "they are. Download it again, and tick that it is up to date."
                )
                messages.warning(request, words % vars(checked))
            return redirect("platforms:review", pk)
    if vouching.is_valid():
        back = refusal_returns_to(request, "platforms:review", pk)
        count = confirmation.vouch(study, actor=lead)
        messages.success(request, _("Submissions that you vouch for: %(n)d.") % {"n": count})
        return back
    waiting = confirmation.unconfirmed(study.participations.all()).count()
    context |= {"upload": upload, "vouching": vouching, "waiting": waiting}
    status = 422 if upload.errors or vouching.errors else 200
    return render(request, "platforms/confirm.html", context, status=status)


@require_http_methods(["GET", "HEAD", "POST"])
def counting(request: HttpRequest, pk: int) -> HttpResponse:
    lead, action = signed_in(request), request.POST.get("action")
    participation = participation_or_404(request, pk)
    study, context = study_context(request, participation.study_id, "submissions")
    agreement = AgreementForm(request.POST if action == "bring_back" else None)
    status = StatusForm(
        request.POST if action == "status" else None, initial={"status": participation.platform_status}
    )
    merge_edits(status)
    if agreement.is_valid() or status.is_valid() or action == "leave_out":
        back = refusal_returns_to(request, "platforms:review", study.pk)
        if action == "bring_back":
            recount.bring_back(participation, note=agreement.cleaned_data["note"], actor=lead)
        elif action == "status":
            platforms_sync.record_status(participation, status.cleaned_data["status"], actor=lead)
        else:
            recount.take_back_agreement(participation, actor=lead)
        messages.success(request, _verdict(participation))
        return back
    context |= {
        "participation": participation,
        "verdict": _verdict(participation),
        "agreement": agreement if recount.can_bring_back(participation) else None,
        "status": status if study.platform in platforms_sync.RECORDED_BY_HAND else None,
    }
    code = 422 if agreement.errors or status.errors else 200
    return render(request, "platforms/counting.html", context, status=code)


def _verdict(participation: Participation) -> str:
    names = {"worker": participation.enrolment.annotator.pseudonym}
    if participation.left_out:
        reason = LeftOut(participation.left_out).label
        return _("This participation of %(worker)s is left out. %(reason)s.") % (names | {"reason": reason})
    if participation.enrolment.standing == "excluded":
        return _("This participation is not left out, but %(worker)s is excluded from the batch.") % names
    words = _("This participation of %(worker)s counts.") % names
    if surplus := participation.assignments.filter(is_surplus=True).count():
        words += " " + _("Ratings of it that are surplus, since others took their slots: %d.") % surplus
    return words


@require_POST
def backlog(request: HttpRequest, pk: int) -> HttpResponse:
    study, action = study_or_404(request, pk)[0], request.POST.get("action")
    done = recount.clear_backlog(
        study, reopens=action == "reopen", withdraws=action == "withdraw", actor=signed_in(request)
    )
    if action == "reopen":
        messages.success(request, _("Submissions whose places and slots are open again: %d.") % done.places)
    else:
        messages.success(request, _("Files withdrawn: %d.") % len(done.files))
    return redirect("platforms:review", pk)
