"""The set-up page, and its consent records."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import LEADS, project_context, signed_in
from annotation.http.access.batches import batch_or_404
from annotation.http.access.studies import studies_for, study_or_404
from annotation.models.studies import Study
from annotation.studies.launch.consent import records_of, versions_of
from annotation.studies.launch.pace import pace_of
from annotation.studies.launch.pay_terms import CORRECTIONS, changes_pay, prolific_reward
from annotation.studies.launch.services import copy_study, remove_study, set_up_study
from annotation.studies.launch.validation import BadStudy
from annotation.web.studies.forms.setup import StudyForm
from annotation.web.studies.views.context import study_context
from common.forms import posted, refusal_returns_to
from common.refusal import Refusal
from common.stale_forms import merge_edits
from datasets.formats.files.csv_writer import csv_bytes


@require_http_methods(["GET", "HEAD", "POST"])
def set_up(request: HttpRequest, pk: int) -> HttpResponse:
    batch, membership = batch_or_404(request, pk, LEADS)
    study = Study.objects.filter(batch=batch).first()
    pace = pace_of(study or Study(batch=batch))
    form = StudyForm(posted(request), study=study)
    if study is None:
        form.initial["seconds_per_turn"] = pace.seconds_per_turn
    if merge_edits(form, dependents=form.dependents(), is_new=study is None).is_valid():
        try:
            saved = set_up_study(batch, actor=signed_in(request), **form.settings())
        except BadStudy as refusal:
            form.blame(refusal)
        else:
            messages.success(request, _what_was_saved(study, saved, form.cleaned_data["pay_change"]))
            return redirect("launch:overview", pk)
    context = project_context(membership, "batches") | {
        "batch": batch,
        "study": study,
        "part": "setup",
        "form": form,
        "pace": pace,
        "prolific_reward": study and prolific_reward(study),
        "has_workers": study and study.participations.exists(),
    }
    return render(request, "launch/setup.html", context, status=422 if form.errors else 200)


def _what_was_saved(before: Study | None, study: Study, pay_change: str) -> str:
    if before and pay_change in CORRECTIONS:
        words = _(
            "The study is saved. Submissions that now have %(pay)s: %(n)d of %(all)d. "
            "Bonuses and adjustments keep their amounts, so look over the Pay page."
        )
    elif before and pay_change and changes_pay(before, study):
        words = _("The study is saved. Those who arrive from now on get %(pay)s. The others keep their pay.")
    else:
        return _("The study is saved.")
    every = study.participations.all()
    alike = every.filter(reward=study.reward, currency=study.currency)
    return words % {"pay": f"{study.reward:,.2f} {study.currency}", "n": alike.count(), "all": every.count()}


@require_POST
def copy(request: HttpRequest, pk: int) -> HttpResponse:
    batch, _membership = batch_or_404(request, pk, LEADS)
    user, wanted = signed_in(request), request.POST.get("source", "")
    is_id = wanted.isdecimal() and len(wanted) < 18
    refusal_returns_to(request, "launch:overview", pk)
    if not (source := is_id and studies_for(user).filter(pk=int(wanted)).first()):
        raise Refusal(_("Choose another batch of this project to copy from."))
    copy_study(batch, source, actor=user)
    messages.success(request, _("The settings are copied. The codes are new, and places are not limited."))
    return redirect("launch:setup", pk)


@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    study, _membership = study_or_404(request, pk)
    back = refusal_returns_to(request, "launch:overview", pk)
    remove_study(study, actor=signed_in(request))
    messages.success(request, _("The study is removed. The batch's link leads straight to the work."))
    return back


@require_safe
def consents(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "setup")
    return render(request, "launch/consents.html", context | {"versions": versions_of(study)})


@require_safe
def download_consents(request: HttpRequest, pk: int) -> HttpResponse:
    study, _membership = study_or_404(request, pk)
    response = HttpResponse(
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="batch-{pk}-consents.csv"'},
    )
    rows: list[list[object]] = [
        ["worker", "participation", "version", "is_given", "created_at", "withdrawn_at"]
    ]
    for record in records_of(study).iterator():
        times = [time.isoformat() if time else "" for time in (record.created_at, record.withdrawn_at)]
        worker = record.participation.enrolment.annotator.pseudonym
        rows.append([worker, record.participation_id, record.text.version, str(record.is_given), *times])
    response.write(csv_bytes(rows))
    return response
