"""The pages before and between items: joining, coming back, and a worker's own overview."""

from django import forms
from django.contrib.auth.decorators import login_not_required
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts import annotators
from accounts.access import LABELLERS, Roles, projects_for, signed_in, visible
from accounts.models import Annotator, Role, User
from accounts.secrets import hash_secret
from annotation.http.access.assignments import enrolments_of, has_identity, signed_out
from annotation.http.access.studies import own_participations
from annotation.labelling.assignments import enrolments, leases, statements
from annotation.labelling.batches import credentials
from annotation.models.assignments import MAX_REASON, AssignmentState, FlagKind
from annotation.models.batches import Batch, BatchState, Enrolment
from annotation.models.collections import is_collection
from annotation.models.studies import Participation, study_of
from annotation.quality.adjudication.returned_work import comments_for
from annotation.schemes.catalogue import scheme_of
from annotation.studies.flow import transitions
from annotation.web.studies.views import entry
from annotation.web.task_page import private_link
from common.refusal import Refusal
from datasets.models import withheld


def _turned_away(request: HttpRequest, reason: str, status: int) -> HttpResponse:
    return render(request, "work/turned_away.html", {"reason": reason}, status=status)


def _start(enrolment: Enrolment) -> HttpResponse:
    assignment = leases.claim(enrolment)
    return redirect(assignment) if assignment else redirect("work:home", enrolment.pk)


def _member(request: HttpRequest, project_id: int, roles: Roles = LABELLERS) -> User | None:
    user = request.user
    return (
        user if isinstance(user, User) and projects_for(user, roles).filter(pk=project_id).exists() else None
    )


def _note_member(request: HttpRequest, project_id: int, key: str | None = None) -> None:
    """`key` is one that the browser is about to be given."""
    key = key or annotators.key_in_browser(request, project_id)
    if key and (member := _member(request, project_id)):
        enrolments.note_member_behind(key, member, project_id)


def _known_annotator(request: HttpRequest, batch: Batch) -> Annotator | None:
    # One identity a project, or the same person could rate an item twice. A study's link takes its staff
    # through it as participants, since that is how they try it.
    if member := _member(request, batch.project_id, (Role.ANNOTATOR,) if study_of(batch) else LABELLERS):
        return annotators.annotator_of_member(member, batch.project_id)
    if not (key := annotators.key_in_browser(request, batch.project_id)):
        return None
    return Annotator.objects.filter(
        credentials.whole_annotator([hash_secret(key)]), project=batch.project_id
    ).first()


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest, secret: str) -> HttpResponse:
    link = statements.join_link_by_secret(secret)
    if link is None:
        return _turned_away(request, _("This link is not known. Check that you copied all of it."), 404)
    batch = link.batch
    _note_member(request, batch.project_id)
    known = _known_annotator(request, batch)
    if study_of(batch) and (not (known and known.user_id) or is_collection(batch)):
        response = entry.enter(request, link)
        if key := annotators.key_in_response(response, batch.project_id):
            _note_member(request, batch.project_id, key)
        return response
    if known and (enrolment := known.enrolments.filter(batch=batch).first()):
        return _start(enrolment) if request.method == "POST" else redirect("work:home", enrolment.pk)
    if reason := enrolments.why_not_admitted(link):
        return _turned_away(request, reason, 409 if link.admits else 410)
    # Only a POST makes a worker, so that a link preview in a mail or chat program uses nothing up.
    if request.method != "POST":
        context = {"batch": batch, "scheme": scheme_of(batch.scheme), "is_member": known and known.user_id}
        return render(request, "work/welcome.html", context)
    try:
        enrolment = enrolments.join(link, known)
    except Refusal as refusal:
        return _turned_away(request, str(refusal), 410)
    response = _start(enrolment)
    if known is None:
        annotators.remember_key(response, batch.project_id, annotators.issue_key(enrolment.annotator))
    return response


@login_not_required
@require_safe
def resume(request: HttpRequest, key: str) -> HttpResponse:
    hashes = [hash_secret(key)]
    opened = Participation.objects.filter(credentials.one_participation(hashes)).values("enrolment")
    theirs = credentials.whole_annotator(hashes, "annotator__") | Q(pk__in=opened)
    enrolment = Enrolment.objects.filter(theirs).order_by("pk").last()
    if enrolment is None:
        reason = _("This private link is not known. Check that you copied all of it, or ask for a new one.")
        return _turned_away(request, reason, 404)
    _note_member(request, enrolment.batch.project_id, key)
    response = redirect("work:home", enrolment.pk)
    annotators.remember_key(response, enrolment.batch.project_id, key)
    return response


@require_POST
def enter(request: HttpRequest, pk: int) -> HttpResponse:
    begun = Batch.objects.filter(study__collection=None).exclude(state=BatchState.DRAFT)
    batches = visible(begun, signed_in(request), LABELLERS)
    batch = get_object_or_404(batches, pk=pk)
    _note_member(request, batch.project_id)
    return _start(enrolments.enrol_member(batch, signed_in(request)))


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def home(request: HttpRequest, pk: int) -> HttpResponse:
    enrolment = enrolments_of(request).filter(pk=pk).first()
    is_in_study = enrolment is None or enrolments.must_take_part(enrolment)
    if is_in_study and (latest := own_participations(request).filter(enrolment=pk).order_by("pk").last()):
        return redirect(transitions.address_of(latest) + ("?withheld=1" if "withheld" in request.GET else ""))
    if enrolment is None:
        if has_identity(request):
            raise Http404
        return signed_out(request)
    if is_in_study:
        reason = _("This batch is now run as a study. Your work is kept. Open the study's link to carry on.")
        return _turned_away(request, reason, 409)
    if request.method == "POST":
        return _start(enrolment)
    batch = enrolment.batch
    submitted = enrolment.assignments.filter(state=AssignmentState.SUBMITTED, item__is_erased=False).exclude(
        withheld("item__conversation__")
    )
    context = {
        "enrolment": enrolment,
        "batch": batch,
        "scheme": scheme_of(batch.scheme),
        "prospect": leases.prospect(enrolment),
        "returned": comments_for(enrolment),
        "was_withheld": "withheld" in request.GET,
        "why_stopped": leases.why_stopped(enrolment),
        "why_shut": enrolments.why_shut(batch),
        "private_link": private_link(request, enrolment),
        "recent": submitted.select_related("item__conversation").order_by("-finished_at")[:10]
        if batch.state != BatchState.CLOSED
        else [],
        "others": enrolment.annotator.enrolments.exclude(pk=pk).select_related("batch").order_by("-pk"),
    }
    return render(request, "work/home.html", context)


class SkipForm(forms.Form):
    reason = forms.CharField(label=gettext_lazy("Reason"), max_length=MAX_REASON)


class FlagForm(SkipForm):
    kind = forms.ChoiceField(label=gettext_lazy("What is wrong"), choices=FlagKind.choices)
