"""The agreement pages. Places in their charts are whole numbers, which no locale respells."""

from math import floor
from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.dateparse import parse_datetime
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST, require_safe

from accounts.access import STAFF, project_context, signed_in
from annotation.http.access.batches import labelling_batch_or_404, question_or_404
from annotation.http.downloads.agreement import download_figures
from annotation.labelling.statistics.downloads import as_first_asked
from annotation.models.batches import Batch
from annotation.quality.agreement import confusion_matrix
from annotation.quality.agreement.conditions import not_asked_in_words
from annotation.quality.agreement.figures import MAX_PAIRS, Figures
from annotation.quality.agreement.freshness import current_figures
from annotation.quality.agreement.references import find_references, name_references
from annotation.quality.agreement.report import build_report
from annotation.quality.stats.interpretation import RELIABLE, TENTATIVE
from common.forms import refusal_returns_to
from datasets.pagination import page_within

LEFT, RIGHT, TOP, BOTTOM = 56, 520, 12, 182


def interval_bar(figures: dict[str, Any]) -> dict[str, int] | None:
    """On a line from 0 to 1 that is 100 long."""
    if figures["alpha"] is None:
        return None
    low, high = figures["ci"] or [figures["alpha"]] * 2
    values = {"at": figures["alpha"], "low": low, "high": high}
    return {name: round(100 * min(max(value, 0), 1)) for name, value in values.items()}


def drift_chart(parts: list[dict[str, Any]]) -> dict[str, Any] | None:
    defined = [(number, part) for number, part in enumerate(parts) if part["alpha"] is not None]
    if len(defined) < 2:
        return None
    lowest = min((part["ci"] or [part["alpha"]])[0] for _number, part in defined)
    bottom = max(min(floor(lowest * 2) / 2, 0), -1)

    def x(number: int) -> int:
        return round(LEFT + (RIGHT - LEFT) * (number + 0.5) / len(parts))

    def y(value: float) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * (max(value, bottom) - bottom) / (1 - bottom))

    points = [
        {"x": x(number), "y": y(part["alpha"]), "ends": [y(end) for end in part["ci"] or ()]}
        for number, part in defined
    ]
    return {
        "left": LEFT,
        "right": RIGHT,
        "points": points,
        "line": " ".join(f"{point['x']},{point['y']}" for point in points),
        "columns": [x(number) for number in range(len(parts))],
        "ticks": [(step / 2, y(step / 2)) for step in range(round(bottom * 2), 3)],
        "reliable": y(RELIABLE),
        "tentative": y(TENTATIVE),
    }


PAGE_SIZE = 20
LEVEL_NAMES = {
    "nominal": gettext_lazy("Nominal"),
    "ordinal": gettext_lazy("Ordinal"),
    "interval": gettext_lazy("Interval"),
    "masi": gettext_lazy("Multiple choice, by MASI distance"),
    "spans": gettext_lazy("Passages, by overlap"),
}


def _frame(request: HttpRequest, pk: int) -> tuple[Batch, dict[str, Any]]:
    batch, membership = labelling_batch_or_404(request, pk, STAFF)
    return batch, project_context(membership, "batches") | {"batch": batch}


def _report(request: HttpRequest, batch: Batch, *, detailed: bool) -> dict[str, Any]:
    current = current_figures(batch)
    report = build_report(batch, current, detailed=detailed)
    return {"report": report, "job": current.job, "reference": _chosen(request, report["references"])}


def _chosen(request: HttpRequest, references: list[Figures]) -> Figures | None:
    return next((each for each in references if each["id"] == request.GET.get("reference")), None)


def _shown(request: HttpRequest, key: str, figures: Figures) -> Figures:
    return figures | {
        "key": key,
        "bar": interval_bar(figures),
        "level_name": LEVEL_NAMES.get(figures["level"]),
        "not_asked": figures["all_units"] and not_asked_in_words(figures["all_units"]["not_asked_as"]),
        "against": _chosen(request, figures["references"]),
    }


def _linked_page(batch: Batch, rows: list[Figures], number: str | None, *columns: str) -> Page[Figures]:
    """Stored figures name workers by pseudonym, and a link needs the enrolment."""
    page = Paginator(rows, PAGE_SIZE).get_page(number)
    named = batch.enrolments.filter(annotator__pseudonym__in={row[key] for row in page for key in columns})
    ids = dict(named.values_list("annotator__pseudonym", "pk"))
    page.object_list = [row | {f"{key}_enrolment": ids.get(row[key]) for key in columns} for row in page]
    return page


@require_safe
def overview(request: HttpRequest, pk: int) -> HttpResponse:
    batch, context = _frame(request, pk)
    context |= _report(request, batch, detailed=False)
    rows = [_shown(request, key, figures) for key, figures in context["report"]["questions"].items()]
    context |= {
        "measured": [row for row in rows if row["level"]],
        "unanswered": [row for row in rows if row["level"] and not row["units"] and not row["lone_units"]],
        "unmeasured": [row for row in rows if not row["level"]],
        "has_answers": any(row["units"] or row["lone_units"] for row in rows),
    }
    return render(request, "agreement/overview.html", context)


@require_safe
def question_page(request: HttpRequest, pk: int, key: str) -> HttpResponse:
    batch, context = _frame(request, pk)
    question = question_or_404(batch, key)
    context |= _report(request, batch, detailed=True)
    figures = _shown(request, key, context["report"]["questions"][key])
    labels, confusion, against = figures["labels"] or [], figures["confusion"], figures["against"]
    ordered = [
        labels[index]
        for index in confusion_matrix.in_scheme_order(question, [each["label"] for each in labels])
    ]
    context |= {
        "question": question,
        "figures": figures,
        "labels": [each | {"name": confusion_matrix.name_of(question, each["label"])} for each in ordered],
        "matrix": confusion
        and confusion_matrix.draw_matrix(question, confusion["labels"], confusion["units"]),
        "pairs": _linked_page(batch, figures["pairs"], request.GET.get("pairs"), "first", "second"),
        "pairs_are_cut": len(figures["pairs"]) == MAX_PAIRS,
        "is_ordered": figures["level"] in ("ordinal", "interval"),
        "chart": drift_chart(figures["drift"]),
        "drift": [
            part | {end: parse_datetime(part[end] or "") for end in ("start", "end")}
            for part in figures["drift"]
        ],
    }
    if against:
        context["workers"] = _linked_page(batch, against["workers"], request.GET.get("workers"), "worker")
        if table := against["confusion"]:
            context["reference_matrix"] = confusion_matrix.draw_matrix(
                question, table["labels"], table["answers"]
            )
    return render(request, "agreement/question.html", context)


@require_safe
def turns(request: HttpRequest, pk: int, key: str) -> HttpResponse:
    batch, context = _frame(request, pk)
    question, reference = question_or_404(batch, key), request.GET.get("reference", "")
    row, column = (
        confusion_matrix.read_label(question, request.GET.get(side, "")) for side in ("row", "column")
    )
    if row is None or column is None or (reference and reference not in find_references(batch)):
        messages.error(request, _("That cell is not in the matrix. Choose one here."))
        return redirect("agreement:question", batch.pk, key)
    cases = confusion_matrix.cases_in_cell(batch, question, row, column, reference)
    page = page_within(batch.dataset, cases, PAGE_SIZE, request.GET.get("page"))
    context |= {
        "question": question,
        "row": confusion_matrix.name_of(question, row),
        "column": confusion_matrix.name_of(question, column),
        "reference": reference and {"id": reference, "name": name_references([reference]).get(reference)},
        "page": page,
        "cases": confusion_matrix.describe_cases(question, page.object_list),  # type: ignore[arg-type]
    }
    return render(request, "agreement/turns.html", context)


@require_POST
def refresh(request: HttpRequest, pk: int) -> HttpResponse:
    current_figures(labelling_batch_or_404(request, pk, STAFF)[0], at_once=True)
    return redirect("agreement:overview", pk)


@require_safe
def download(request: HttpRequest, pk: int, kind: str) -> HttpResponse:
    batch = labelling_batch_or_404(request, pk, STAFF)[0]
    refusal_returns_to(request, "agreement:overview", pk)
    with as_first_asked(signed_in(request), request.get_full_path(), batch.project):
        return download_figures(batch, kind)
