from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts.access import LEADS, membership_or_404, project_context, signed_in
from accounts.views.forms import posted, refusal_shown_on, render_form
from annotation.batches.access import enrolments_led_by
from annotation.erasure.conversations import erase_conversation
from annotation.erasure.workers import erase_worker
from annotation.privacy.contributors import conversations_of, erase_contributor
from annotation.privacy.erasure_forms import ConfirmationForm, ContributorForm, ProjectNameForm
from annotation.privacy.guardians import erasable_conversations
from annotation.privacy.originals_views import form_page
from annotation.privacy.project_deletion import delete_project
from annotation.privacy.unfinished import unfinished_of
from datasets.views.frame import dataset_context


@form_page
def conversation(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    doomed = get_object_or_404(erasable_conversations(user), pk=pk)
    form = ConfirmationForm(posted(request))
    if form.is_valid():
        erase_conversation(doomed, actor=user)
        messages.success(request, _("The conversation was erased."))
        return redirect(doomed.dataset)
    context = dataset_context(request, doomed.dataset) | {"conversation": doomed}
    return render_form(request, "originals/erase_conversation.html", form, **context)


@form_page
def contributor(request: HttpRequest, project_id: int) -> HttpResponse:
    """Finding is a POST too, so that the id gets into no address bar or access log."""
    own = membership_or_404(request, project_id, LEADS)
    form, context = ContributorForm(posted(request)), project_context(own, "settings")
    ids = conversations_of(own.project, form.cleaned_data["contributor"]) if form.is_valid() else []
    has_unfinished = form.is_valid() and unfinished_of(own.project, form.cleaned_data["contributor"]).exists()
    if not ids and not has_unfinished:
        if form.is_valid():
            form.add_error("contributor", _("No conversation in this project has that contributor."))
        return render_form(request, "originals/find_contributor.html", form, **context)
    given = form.cleaned_data["contributor"]
    confirmation = ConfirmationForm(request.POST if "erase" in request.POST else None)
    if confirmation.is_valid():
        with refusal_shown_on(confirmation):
            count = erase_contributor(own.project, given, actor=signed_in(request))
            done = ngettext(
                "%(count)d conversation was erased.", "%(count)d conversations were erased.", count
            )
            if count:
                messages.success(request, done % {"count": count})
            if has_unfinished:
                messages.success(request, _("What they had begun in a collection was erased."))
            return redirect("originals:erase_contributor", project_id)
    datasets = own.project.datasets.filter(conversations__in=ids).annotate(found=Count("conversations"))
    context |= {"contributor": given, "count": len(ids), "datasets": datasets.order_by("pk")}
    context["has_unfinished"] = has_unfinished
    return render_form(request, "originals/erase_contributor.html", confirmation, **context)


@form_page
def worker(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    enrolment = get_object_or_404(enrolments_led_by(user), pk=pk)
    form = ConfirmationForm(posted(request))
    if form.is_valid():
        erase_worker(enrolment.annotator, actor=user)
        messages.success(request, _("The words of %(who)s were erased.") % {"who": enrolment.annotator})
        return redirect(enrolment.batch)
    context = project_context(membership_or_404(request, enrolment.batch.project_id, LEADS), "batches")
    return render_form(request, "originals/erase_worker.html", form, enrolment=enrolment, **context)


@form_page
def project(request: HttpRequest, project_id: int) -> HttpResponse:
    own = membership_or_404(request, project_id, LEADS)
    form = ProjectNameForm(posted(request), project=own.project)
    if form.is_valid():
        with refusal_shown_on(form):
            delete_project(own.project, actor=signed_in(request))
            messages.success(request, _("The project was deleted."))
            return redirect("accounts:home")
    return render_form(request, "originals/delete_project.html", form, **project_context(own, "settings"))
