"""A study's Invitations page, its file of links, and the personal link."""

from collections import Counter
from collections.abc import Callable

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.core.paginator import Paginator
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts import audit
from accounts.access import signed_in
from accounts.mail import mail_is_set_up
from accounts.models import User
from annotation.http.access.studies import invitee_or_404, study_or_404
from annotation.models.studies import Invitee, Platform, Status, Study
from annotation.studies.invitations import invitees, mail
from annotation.studies.invitations.invitees import find_invitees
from annotation.web.studies.forms.invitations import FilterForm, ListForm
from annotation.web.studies.views.arrival import PARAMETER, why_not_valid
from annotation.web.studies.views.context import study_context
from common.forms import refusal_returns_to, refusal_shown_on, site_of
from common.stale_forms import refuse_if_changed
from datasets.code_pages import name_code_page
from datasets.formats.files.csv_writer import csv_bytes


def links_as_csv(study: Study, *, site: str, actor: User | None) -> bytes:
    rows: list[list[object]] = [["name", "email", "link", "status", "conversations"]]
    for invitee in find_invitees(study):
        link = "" if invitee.revoked_at else site + invitee.personal_path
        rows.append([invitee.name, invitee.email, link, invitee.status, invitee.items_done or 0])
    audit.record("invitees.downloaded", project=study.batch.project, actor=actor, target=study.batch)
    return csv_bytes(rows, bom=True)


PAGE_SIZE = 50
DUPLICATES_NAMED = 10


def _add(request: HttpRequest, study: Study, form: ListForm) -> None:
    added = invitees.add_invitees(study, form.cleaned_data["people"], actor=signed_in(request))
    if count := len(added.invitees):
        messages.success(request, ngettext("%d person was added.", "%d people were added.", count) % count)
    if added.duplicates:
        named = ", ".join(added.duplicates[:DUPLICATES_NAMED])
        words = _("Already on the list, and not added again (%(count)d): %(addresses)s")
        more = ", …" if len(added.duplicates) > DUPLICATES_NAMED else ""
        messages.warning(request, words % {"count": len(added.duplicates), "addresses": named + more})


@require_http_methods(["GET", "HEAD", "POST"])
def invitee_list(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "invitations")
    form = ListForm(request.POST, request.FILES) if request.method == "POST" else ListForm()
    if form.is_valid():
        with refusal_shown_on(form):
            _add(request, study, form)
            name_code_page(request)
            return redirect("invited:list", pk)
    filters = FilterForm(request.GET)
    found = invitees.find_invitees(study, **(filters.cleaned_data if filters.is_valid() else {}))
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    counts = Counter(invitees.find_invitees(study).values_list("status", flat=True))
    site = site_of(request)
    context |= {
        "form": form,
        "filters": filters,
        "page": page,
        "rows": [(each, Status(each.status).label, site + each.personal_path) for each in page],
        "total": counts.total(),
        "counts": [(status.label, counts[status]) for status in Status if counts[status]],
        "is_by_invitation": study.platform == Platform.INVITED,
        "can_mail": mail_is_set_up(),
        "uninvited": mail.uninvited(study).count(),
        "remindable": mail.remindable(study).count(),
        "refused": mail.refused(study).count(),
        "deferred": study.invitees.filter(retry_at__isnull=False, revoked_at=None).count(),
        "job": mail.latest_mailing(study),
    }
    return render(request, "invited/list.html", context, status=422 if form.errors else 200)


def _mail(request: HttpRequest, study: Study, chosen: QuerySet[Invitee]) -> HttpResponse:
    back = refusal_returns_to(request, "invited:list", study.pk)
    mail.mail_invitees(study, chosen, site=site_of(request), actor=signed_in(request))
    return back


@require_POST
def mail_many(request: HttpRequest, pk: int, choose: Callable[[Study], QuerySet[Invitee]]) -> HttpResponse:
    study, _membership = study_or_404(request, pk)
    return _mail(request, study, choose(study))


@require_POST
def mail_one(request: HttpRequest, pk: int) -> HttpResponse:
    invitee = invitee_or_404(signed_in(request), pk)
    return _mail(request, invitee.study, Invitee.objects.filter(pk=pk))


@require_POST
def change(request: HttpRequest, pk: int, verb: Callable[..., None], words: str) -> HttpResponse:
    invitee = invitee_or_404(signed_in(request), pk)
    back = refusal_returns_to(request, "invited:list", invitee.study_id)
    refuse_if_changed(request, _("their link"), invitee.secret, invitee.revoked_at)
    verb(invitee, actor=signed_in(request))
    messages.success(request, words % {"person": invitee})
    return back


@require_safe
def download(request: HttpRequest, pk: int) -> HttpResponse:
    study, _membership = study_or_404(request, pk)
    return HttpResponse(
        links_as_csv(study, site=site_of(request), actor=signed_in(request)),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="invitations-{pk}.csv"'},
    )


@login_not_required
@require_safe
def personal(request: HttpRequest, secret: str) -> HttpResponse:
    """Leads to the batch's join link of the day, so that replacing that link breaks no mail."""
    invitee = Invitee.objects.select_related("study__batch").filter(secret=secret).first()
    if invitee is None or invitee.revoked_at:
        reason, status = why_not_valid(invitee), 410 if invitee else 404
        return render(request, "work/turned_away.html", {"reason": reason}, status=status)
    links = invitee.study.batch.join_links.filter(is_single_use=False)
    link = links.order_by(F("revoked_at").desc(nulls_first=True), "-pk").first()
    if link is None or invitee.study.platform != Platform.INVITED:
        reason = _("This study is not taking invited people now. Ask whoever invited you.")
        return render(request, "work/turned_away.html", {"reason": reason}, status=409)
    return redirect(reverse("work:join", args=[link.secret], query={PARAMETER: secret}))
