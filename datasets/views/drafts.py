"""The preview before an import. Its text is not masked, so it is for the sender alone."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from accounts.access import LEADS, membership_or_404, project_context, signed_in
from common.forms import refusal_returns_to
from common.refusal import Refusal
from datasets.access import drafts_for
from datasets.forms.imports import ReadingForm
from datasets.importing import drafts
from datasets.importing.uploads import name_person
from datasets.models import ImportDraft


def _own(request: HttpRequest, pk: int) -> ImportDraft:
    return get_object_or_404(drafts_for(signed_in(request)), pk=pk)


@require_safe
def preview(request: HttpRequest, pk: int) -> HttpResponse:
    draft = _own(request, pk)
    files = list(draft.files.select_related("job").order_by("pk"))
    busy = [file for file in files if drafts.is_being_previewed(file)]
    context = project_context(membership_or_404(request, draft.project_id, LEADS), "datasets") | {
        "draft": draft,
        "dataset": draft.dataset,
        "files": [(file, ReadingForm(file)) for file in files],
        "busy": busy,
        "can_import": not busy and any(map(drafts.will_be_imported, files)),
        "left_out": sum(bool(file.preview and file.preview["error"]) for file in files),
    }
    return render(request, "datasets/preview.html", context)


@require_POST
def change(request: HttpRequest, pk: int) -> HttpResponse:
    draft = _own(request, pk)
    file = next((each for each in draft.files.all() if str(each.pk) == request.POST.get("file")), None)
    back = refusal_returns_to(request, draft)
    if not (file and (form := ReadingForm(file, request.POST)).is_valid()):
        raise Refusal(_("That choice no longer fits the file. Choose again."))
    drafts.change_reading(file, **form.choices())
    return back


@require_POST
def confirm(request: HttpRequest, pk: int) -> HttpResponse:
    draft = _own(request, pk)
    try:
        _name_people(request, draft)
        return redirect(drafts.import_draft(draft))
    except Refusal as refusal:
        messages.error(request, str(refusal))
    is_left = ImportDraft.objects.filter(pk=pk).exists()
    return redirect("datasets:draft", pk) if is_left else redirect("datasets:list", draft.project_id)


def _name_people(request: HttpRequest, draft: ImportDraft) -> None:
    for file in draft.files.all():
        if (typed := request.POST.get(f"file-{file.pk}-person")) is not None:
            name_person(file, typed)


@require_POST
def discard(request: HttpRequest, pk: int) -> HttpResponse:
    draft = _own(request, pk)
    drafts.discard_draft(draft)
    messages.success(request, _("The files were discarded."))
    return redirect(draft.dataset) if draft.dataset else redirect("datasets:list", draft.project_id)
