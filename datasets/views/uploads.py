"""Sending files, and reading what became of them."""

from collections.abc import Callable
from functools import wraps
from itertools import chain
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import LEADS, membership_or_404, project_context, signed_in
from common.forms import refusal_returns_to, refusal_shown_on
from datasets.access import dataset_or_404, drafts_for, uploads_for
from datasets.formats import READERS
from datasets.formats.files.csv_writer import csv_lines
from datasets.forms.datasets import FilesForm, NewDatasetForm
from datasets.importing import retry_imports, summarise
from datasets.importing.drafts import start_draft
from datasets.importing.report import report_of
from datasets.models import NoteKind
from datasets.upload_handlers import receive_files
from datasets.views.datasets import dataset_context

REPORT_PAGE_SIZE = 100


def _takes_files(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Puts the CSRF check, which reads the whole body, after the choice of where files go."""
    protected = csrf_protect(require_http_methods(["GET", "HEAD", "POST"])(view))

    @csrf_exempt
    @wraps(view)
    def checked(request: HttpRequest, **arguments: int) -> HttpResponse:
        receive_files(request)
        return protected(request, **arguments)

    return checked


@_takes_files
def new_dataset(request: HttpRequest, project_id: int) -> HttpResponse:
    membership = membership_or_404(request, project_id, LEADS)
    form = NewDatasetForm(request.POST, request.FILES) if request.method == "POST" else NewDatasetForm()
    return _take(request, form, project_context(membership, "datasets"))


@_takes_files
def add_files(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = dataset_or_404(request, pk, LEADS)
    form = FilesForm(request.POST, request.FILES) if request.method == "POST" else FilesForm()
    return _take(request, form, dataset_context(request, dataset))


def _is_from_script(request: HttpRequest) -> bool:
    """upload.js keeps the page, and so the chosen files, and asks for the outcome as JSON."""
    return request.method == "POST" and request.headers.get("Accept") == "application/json"


def _take(request: HttpRequest, form: FilesForm, context: dict[str, Any]) -> HttpResponse:
    user, project, dataset = signed_in(request), context["project"], context.get("dataset")
    if form.is_valid():
        files = form.cleaned_data["files"]
        with refusal_shown_on(form, "files"):
            draft = start_draft(project, files, actor=user, dataset=dataset, new_dataset=form.new_dataset())
            address = draft.get_absolute_url()
            return JsonResponse({"next": address}) if _is_from_script(request) else redirect(address)
    if _is_from_script(request):
        errors = [f"{field.label}: {error}" for field in form for error in field.errors]
        return JsonResponse({"errors": errors}, status=422)
    context |= {
        "form": form,
        "drafts": drafts_for(user).filter(project=project),
    }
    return render(request, "datasets/upload_form.html", context, status=422 if form.errors else 200)


@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = dataset_or_404(request, pk, LEADS)
    back = refusal_returns_to(request, dataset)
    retry_imports(dataset, masking=request.POST.get("masking", ""), actor=signed_in(request))
    return back


@require_safe
def report(request: HttpRequest, pk: int) -> HttpResponse:
    upload = get_object_or_404(uploads_for(signed_in(request)).select_related("dataset"), pk=pk)
    counts = dict(upload.notes.values_list("kind").annotate(Count("pk")))
    kind = request.GET.get("kind") if request.GET.get("kind") in counts else None
    notes = report_of(upload).filter(kind=kind) if kind else report_of(upload)
    context = {
        "upload": upload,
        "summary": summarise(upload),
        "format": READERS[upload.format].title if upload.format in READERS else "",
        "kind": kind,
        "kinds": [(key, label, counts[key]) for key, label in NoteKind.choices if key in counts],
        "page": Paginator(notes, REPORT_PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "datasets/report.html", dataset_context(request, upload.dataset) | context)


@require_safe
def report_file(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    upload = get_object_or_404(uploads_for(signed_in(request)), pk=pk)
    columns = ("line", "kind", "message")
    lines = csv_lines(chain([columns], report_of(upload).values_list(*columns).iterator()), bom=True)
    response = StreamingHttpResponse(lines, content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = content_disposition_header(True, f"{upload.name}.report.csv") or ""
    return response
