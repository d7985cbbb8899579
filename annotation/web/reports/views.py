from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from accounts.access import STAFF, membership_or_404, project_context, signed_in
from annotation.http.access.batches import labelling_batch_or_404
from annotation.http.downloads.reports import download_report, stored_methods
from annotation.labelling.statistics.downloads import as_first_asked
from annotation.reports.charts.numbers import written, written_count, written_interval
from annotation.reports.charts.tables import shown_sections
from annotation.reports.drill_down import first_turns_behind
from annotation.reports.excerpts import describe_turns
from annotation.reports.services import Spec, choices_for, current_report
from annotation.reports.spec import BY_DATASET
from common.forms import refusal_returns_to
from common.refusal import Refusal
from datasets.access import dataset_or_404
from datasets.pagination import page_within

PAGE_SIZE = 20
FILE_KINDS = (("svg", "SVG"), ("png", "PNG"), ("csv", "CSV"), ("tex", "LaTeX"))


def _frame(request: HttpRequest, pk: int, of: str) -> dict[str, Any]:
    if of == "batch":
        batch, membership = labelling_batch_or_404(request, pk, STAFF)
        return project_context(membership, "batches") | {"batch": batch, "subject": batch}
    dataset = dataset_or_404(request, pk)
    membership = membership_or_404(request, dataset.project_id, STAFF)
    return project_context(membership, "datasets") | {"dataset": dataset, "subject": dataset}


def _asked(request: HttpRequest, context: dict[str, Any]) -> Spec:
    split = request.GET.get("split", "")
    # The form sends its ticks even when another split has just been chosen.
    ticked = request.GET.getlist("datasets") if split == BY_DATASET else []
    datasets = tuple(_number(each) for each in ticked)
    return Spec(context["subject"], request.GET.get("source", ""), split, datasets).settled()


def _number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise Refusal(_("That address is not one of this report's. Choose again here."))
    return int(text)


def _address(spec: Spec, page: str = "") -> str:
    query: dict[str, Any] = {"source": spec.source, "split": spec.split, "datasets": spec.datasets}
    route = f"reports:{'batch' if spec.batch else 'dataset'}{page}"
    return f"{reverse(route, args=[spec.subject.pk])}?{urlencode(query, doseq=True)}"


def _asked_or_back(request: HttpRequest, context: dict[str, Any]) -> Spec:
    """A refusal returns to the plain report until the query is understood, and then to the one asked for."""
    refusal_returns_to(request, _address(Spec(context["subject"])))
    spec = _asked(request, context)
    refusal_returns_to(request, _address(spec))
    return spec


@require_safe
def report_page(request: HttpRequest, pk: int, of: str) -> HttpResponse:
    context = _frame(request, pk, of)
    spec = _asked_or_back(request, context)
    report, freshness = current_report(spec)
    choices = choices_for(spec.subject)
    if spec.source not in dict(choices.sources):
        choices.sources.append((spec.source, spec.source_title))
    context |= {"spec": spec, "choices": choices, "freshness": freshness, "job": freshness.job}
    if report and report.conversations:
        turns = _address(spec, "_turns")
        context |= {
            "parts": shown_sections(
                report.sections, lambda key, row, column: f"{turns}&table={key}&row={row}&column={column}"
            ),
            "methods": stored_methods(spec, freshness.computed_at),
            "files": _address(spec, "_file"),
            "file_kinds": FILE_KINDS,
        }
    return render(request, "reports/report.html", context | {"report": report})


@require_safe
def turns_page(request: HttpRequest, pk: int, of: str) -> HttpResponse:
    context = _frame(request, pk, of)
    spec = _asked_or_back(request, context)
    gone = Refusal(_("That figure is not in the report now. Choose one here."))
    down, across = (_number(request.GET.get(side, "")) for side in ("row", "column"))
    report, freshness = current_report(spec)
    table = report.tables.get(request.GET.get("table", "")) if report else None
    if table is None or down >= len(table.rows) or across >= len(table.columns):
        raise gone
    row, column = table.rows[down], table.columns[across]
    cell = row.cells[across]
    if cell.where is None:
        raise gone
    page = page_within(spec.dataset, first_turns_behind(spec, cell.where), PAGE_SIZE, request.GET.get("page"))
    is_flow = table.chart == "flow"
    context |= {
        "name": f"{row.cells[0].value} → {row.cells[1].value}"
        if is_flow
        else f"{row.title} · {column.title}",
        "figure": [written(cell.value, column.kind), written_interval(cell, column.kind)],
        "count": written_count(cell, column.kind),
        "table": table,
        "freshness": freshness,
        "back": _address(spec),
        "page": page,
        "cases": describe_turns(list(page), cell.where),
    }
    return render(request, "reports/turns.html", context)


@require_safe
def download(request: HttpRequest, pk: int, of: str) -> HttpResponse:
    spec = _asked_or_back(request, _frame(request, pk, of))
    with as_first_asked(signed_in(request), request.get_full_path(), spec.subject.project):
        return download_report(spec, request.GET.get("kind", "html"), request.GET.get("table", ""))
