"""The worker quality pages."""

from collections.abc import Callable

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import LEADS, STAFF, membership_or_404, project_context, signed_in
from annotation.http.access.batches import enrolments_for, labelling_batch_or_404
from annotation.models.assignments import AssignmentState
from annotation.models.batches import Enrolment, Standing
from annotation.quality.workers.report import report_on
from annotation.quality.workers.rules import set_rules
from annotation.web.quality.forms.workers import ReasonForm, RulesForm
from common.forms import posted, refusal_shown_on
from common.stale_forms import merge_edits, refuse_if_changed

PAGE_SIZE = 50
HISTORY_SIZE = 20


@require_safe
def worker_list(request: HttpRequest, pk: int) -> HttpResponse:
    batch, membership = labelling_batch_or_404(request, pk, STAFF)
    report = report_on(batch)
    # Those who wait for a decision come first.
    order: dict[str, int] = {Standing.PAUSED: 0, Standing.ACTIVE: 1, Standing.EXCLUDED: 2}
    workers = sorted(report.by_enrolment.values(), key=lambda w: (order[w.enrolment.standing], -len(w.flags)))
    context = project_context(membership, "batches") | {
        "batch": batch,
        "report": report,
        "page": Paginator(workers, PAGE_SIZE).get_page(request.GET.get("page")),
        "flagged": sum(bool(w.flags) for w in workers if w.counts),
    }
    return render(request, "workers/list.html", context)


@require_safe
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    enrolment = get_object_or_404(enrolments_for(signed_in(request), STAFF), pk=pk)
    return _render_detail(request, enrolment, ReasonForm())


def _render_detail(request: HttpRequest, enrolment: Enrolment, form: ReasonForm) -> HttpResponse:
    batch = enrolment.batch
    membership, report = membership_or_404(request, batch.project_id, STAFF), report_on(batch)
    events = membership.project.audit_events.filter(
        action__startswith="worker.", target=enrolment.annotator.pseudonym, details__batch=batch.pk
    )
    context = project_context(membership, "batches") | {
        "batch": batch,
        "report": report,
        "worker": report.by_enrolment[enrolment.pk],
        "history": events.select_related("actor").order_by("-pk")[:HISTORY_SIZE],
        "form": form,
    }
    return render(request, "workers/detail.html", context, status=422 if form.errors else 200)


@require_POST
def change_standing(request: HttpRequest, pk: int, verb: Callable[..., None]) -> HttpResponse:
    user = signed_in(request)
    enrolment, form = get_object_or_404(enrolments_for(user, LEADS), pk=pk), ReasonForm(request.POST)
    refuse_if_changed(
        request, _("their standing"), enrolment.standing, enrolment.standing_reason, enrolment.resumed_at
    )
    if form.is_valid():
        with refusal_shown_on(form):
            verb(enrolment, reason=form.cleaned_data["reason"], actor=user)
            messages.success(request, _news(enrolment))
            return redirect("workers:detail", pk)
    return _render_detail(request, enrolment, form)


def _news(enrolment: Enrolment) -> str:
    who = {"who": enrolment.annotator.pseudonym}
    if enrolment.standing == Standing.EXCLUDED:
        return _("%(who)s is excluded. Their conversations are open to others.") % who
    is_active = enrolment.standing == Standing.ACTIVE
    news = [(_("%(who)s can work again.") if is_active else _("%(who)s is paused.")) % who]
    done = enrolment.assignments.filter(state=AssignmentState.SUBMITTED, item__is_gold=False)
    total, surplus = done.count(), done.filter(is_surplus=True).count()
    if surplus == total > 0:
        news.append(_("Others have taken their places, so all their answers are surplus and do not count."))
    elif surplus:
        words = _("Surplus and not counted, since others took their place: %(surplus)d of %(total)d items.")
        news.append(words % {"surplus": surplus, "total": total})
    if enrolment.participations.exclude(left_out="").exists():
        news.append(_("Their participations that are left out stay out."))
    elif total > surplus:
        news.append(_("The rest count.") if surplus else _("Their answers count."))
    return " ".join(news)


@require_http_methods(["GET", "HEAD", "POST"])
def rules(request: HttpRequest, pk: int) -> HttpResponse:
    batch, membership = labelling_batch_or_404(request, pk, LEADS)
    form = merge_edits(RulesForm(posted(request), batch=batch))
    if form.is_valid():
        set_rules(batch, form.rules(), actor=signed_in(request))
        messages.success(request, _("The rules are saved. They apply when each worker next submits."))
        return redirect("workers:list", pk)
    context = project_context(membership, "batches") | {"batch": batch, "form": form}
    return render(request, "workers/rules.html", context, status=422 if form.errors else 200)
