import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from accounts.access import LEADS, membership_or_404, project_context, signed_in
from accounts.models import Project
from annotation.http.access.batches import enrolment_or_404
from annotation.http.access.privacy import erasable_conversations, led_uploads
from annotation.http.forms import ProjectNameForm
from annotation.privacy.contributor_field import name_people, nameless_counts, without_person
from annotation.privacy.erasure.conversations import erase_conversation, unfinished_erasure
from annotation.privacy.erasure.copies import copies_of
from annotation.privacy.erasure.mask_lists import list_changes
from annotation.privacy.erasure.workers import erase_worker
from annotation.web.privacy.forms import (
    ConfirmationForm,
    ContributorErasureForm,
    ContributorForm,
    ErasureForm,
    FilePersonForm,
    PersonFieldForm,
)
from annotation.web.privacy.views.originals import form_page
from annotation.workflows.contributor_erasure import erase_contributor, find_contributor
from annotation.workflows.project_deletion import delete_project
from common.forms import posted, refusal_returns_to, refusal_shown_on, render_form
from common.refusal import Refusal
from datasets.access import dataset_or_404
from datasets.hashes import person_of
from datasets.importing.drafts import open_drafts_of
from datasets.importing.erased import allow_conversations
from datasets.models import Conversation, Dataset
from datasets.views.datasets import dataset_context


@form_page
def conversation(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    doomed = get_object_or_404(erasable_conversations(user), pk=pk)
    project = doomed.dataset.project
    copies = copies_of(project.pk, [pk])
    form = ErasureForm(posted(request), has_copies=bool(copies))
    if form.is_valid():
        count = erase_conversation(doomed, actor=user, copies=form.cleaned_data.get("copies", False))
        messages.success(request, _erased(project, count) if count > 1 else _("The conversation was erased."))
        _tell_of_copies(request, len(copies) if count <= 1 else 0)
        return redirect(doomed.dataset)
    context = dataset_context(request, doomed.dataset) | _consequences(project, [pk], copies)
    return render_form(request, "originals/erase_conversation.html", form, conversation=doomed, **context)


@form_page
def contributor(request: HttpRequest, project_id: int) -> HttpResponse:
    """Finding is a POST too, so that the id gets into no address bar or access log."""
    own = membership_or_404(request, project_id, LEADS)
    form = ContributorForm(posted(request), initial={"contributor": _named_by_link(request, own.project)})
    context = project_context(own, "settings") | {"nameless": nameless_counts(own.project)}
    found = None
    if form.is_valid():
        with refusal_shown_on(form):
            found = find_contributor(own.project, form.cleaned_data["contributor"])
    if found is None:
        context["job"] = unfinished_erasure(project_id)
        return render_form(request, "originals/find_contributor.html", form, **context)
    given, copies = form.cleaned_data["contributor"], copies_of(project_id, found.conversations)
    confirmation = ContributorErasureForm(
        request.POST if "erase" in request.POST else None, has_copies=bool(copies), similar=found.similar
    )
    if confirmation.is_valid():
        with refusal_shown_on(confirmation):
            with_copies = confirmation.cleaned_data.get("copies", False)
            also, user = confirmation.cleaned_data.get("similar", []), signed_in(request)
            count = erase_contributor(own.project, given, actor=user, copies=with_copies)
            for name in also:
                # Refused if all that they had has just gone, as copies.
                with suppress(Refusal):
                    count += erase_contributor(own.project, name, actor=user, copies=with_copies)
            found.similar = [name for name in found.similar if name not in also]
            if count:
                messages.success(request, _erased(own.project, count))
            if found.has_unfinished:
                messages.success(request, _("What they had begun in a collection was erased."))
            if found.has_written_to_leads:
                messages.success(request, _("Their messages and written survey answers were erased."))
            if found.is_importing:
                messages.success(request, _("The unfinished imports will skip any conversation of theirs."))
            _tell_of_copies(request, 0 if with_copies else len(copies))
            if found.warning:
                messages.warning(request, found.warning)
            return redirect("originals:erase_contributor", project_id)
    context |= _consequences(own.project, found.conversations, copies, found.names)
    context |= {"contributor": given, "found": found, "count": len(found.conversations)}
    context["datasets"] = _by_dataset(own.project, found.conversations)
    return render_form(request, "originals/erase_contributor.html", confirmation, **context)


def _named_by_link(request: HttpRequest, project: Project) -> str:
    """The link from a conversation gives its pk, which says nothing in a log."""
    pk = request.GET.get("conversation", "")
    if not (pk.isascii() and pk.isdecimal() and len(pk) < 19):
        return ""
    linked = Conversation.objects.ready().filter(dataset__in=project.datasets.all(), pk=int(pk))
    return person_of(linked.values("contributor").first() or {})


def _consequences(
    project: Project, ids: list[int], copies: list[int], names: Iterable[str] = ()
) -> dict[str, Any]:
    changes = list_changes(project.pk, [*ids, *copies], names)
    return {
        "copies": _by_dataset(project, copies),
        "hidden_entries": sum(len(change.hidden) for change in changes),
        "removed_entries": sum(len(change.removed) for change in changes),
        "previews": open_drafts_of(project.pk).count(),
    }


def _by_dataset(project: Project, ids: list[int]) -> QuerySet[Dataset]:
    return (
        project.datasets.filter(conversations__in=ids).annotate(found=Count("conversations")).order_by("pk")
    )


def _erased(project: Project, count: int) -> str:
    if unfinished_erasure(project.pk):
        done = ngettext(
            "%(count)d conversation is hidden from everyone, and is being erased.",
            "%(count)d conversations are hidden from everyone, and are being erased.",
            count,
        )
        return done % {"count": count}
    done = ngettext("%(count)d conversation was erased.", "%(count)d conversations were erased.", count)
    return done % {"count": count}


def _tell_of_copies(request: HttpRequest, count: int) -> None:
    if count:
        left = ngettext("%(count)d copy is still stored.", "%(count)d copies are still stored.", count)
        messages.warning(request, left % {"count": count})


@form_page
def people(request: HttpRequest, pk: int) -> HttpResponse:
    """Two forms: a metadata field names the person, or a whole file is one person's."""
    dataset = dataset_or_404(request, pk, LEADS)
    is_for_file = "person" in request.POST
    by_field = PersonFieldForm(None if is_for_file else posted(request), dataset=dataset)
    by_file = FilePersonForm(posted(request) if is_for_file else None, dataset=dataset)
    form = by_file if is_for_file else by_field
    if form.is_valid():
        with refusal_shown_on(form):
            naming = name_people(dataset, actor=signed_in(request), **form.cleaned_data)
            done = ngettext(
                "%(count)d conversation now names its person.",
                "%(count)d conversations now name their person.",
                naming.conversations,
            )
            messages.success(request, done % {"count": naming.conversations})
            if naming.unknown:
                unknown = _("In %(count)d more it is unknown: the field is masked, and the original is gone.")
                messages.warning(request, unknown % {"count": naming.unknown})
            return redirect("originals:people", pk)
    context = dataset_context(request, dataset) | {"by_field": by_field, "by_file": by_file}
    context["total"] = dataset.conversations.filter(is_ready=True).count()
    context["nameless"] = without_person(dataset.conversations.filter(is_ready=True)).count()
    return render_form(request, "originals/people.html", form, **context)


@require_POST
def allow(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    upload = get_object_or_404(led_uploads(user), pk=pk)
    chosen = [int(each) for each in request.POST.getlist("note") if re.fullmatch("[0-9]{1,18}", each)]
    refusal_returns_to(request, upload)
    count = allow_conversations(upload, chosen, actor=user)
    done = ngettext(
        "Add the file again, and that conversation will be imported. The server kept no copy of it.",
        "Add the file again, and those conversations will be imported. The server kept no copy of them.",
        count,
    )
    messages.success(request, done)
    return redirect("datasets:add_files", upload.dataset_id)


@form_page
def worker(request: HttpRequest, pk: int) -> HttpResponse:
    enrolment = enrolment_or_404(request, pk)
    form = ConfirmationForm(posted(request))
    if form.is_valid():
        erase_worker(enrolment.annotator, actor=signed_in(request))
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
            if delete_project(own.project, actor=signed_in(request)):
                messages.success(request, _("Nobody can open the project now. Its data is being deleted."))
            else:
                messages.success(request, _("The project was deleted."))
            return redirect("accounts:home")
    return render_form(request, "originals/delete_project.html", form, **project_context(own, "settings"))
