"""The figures as a file: a row for each question in CSV, and everything in JSON."""

from typing import Any

import orjson
from django.http import HttpResponse
from django.utils.http import content_disposition_header

from annotation.labelling.statistics.downloads import NotReady
from annotation.models.batches import Batch
from annotation.quality.agreement.freshness import current_figures
from annotation.quality.agreement.report import build_report
from datasets.formats.files.csv_writer import csv_bytes

MEDIA_TYPES = {"csv": "text/csv; charset=utf-8", "json": "application/json"}
COLUMNS = (
    *("question", "title", "level", "alpha", "ci_low", "ci_high", "raw", "fleiss_kappa", "gwet_ac1"),
    *("overlap", "units", "conversations", "answers", "raters", "lone_units", "band", "reading"),
    *("max_raters", "excluded_workers", "computed_at", "is_stale", "first_ratings", "is_rare", "condition"),
    *("all_units", "all_units_alpha", "all_units_ci_low", "all_units_ci_high", "not_asked_as"),
)


def download_figures(batch: Batch, kind: str) -> HttpResponse:
    current = current_figures(batch, at_once=True)
    if current.is_stale:
        raise NotReady(current.job, current.error)
    report = build_report(batch, current, detailed=kind == "json")
    content = orjson.dumps(report, option=orjson.OPT_INDENT_2) if kind == "json" else _as_csv(report)
    disposition = content_disposition_header(True, f"batch-{batch.pk}-agreement.{kind}")
    return HttpResponse(content, MEDIA_TYPES[kind], headers={"Content-Disposition": disposition})


def _as_csv(report: dict[str, Any]) -> bytes:
    rows = [list(COLUMNS)]
    shared = report | {"computed_at": report["computed_at"].isoformat()}
    for key, figures in report["questions"].items():
        low, high = figures["ci"] or (None, None)
        row = shared | figures | {"question": key, "ci_low": low, "ci_high": high}
        row |= _second_reading(figures["all_units"] or {})
        rows.append([row[column] for column in COLUMNS])
    return csv_bytes(rows)


def _second_reading(figures: dict[str, Any]) -> dict[str, Any]:
    low, high = figures.get("ci") or (None, None)
    return {
        "all_units": figures.get("units"),
        "all_units_alpha": figures.get("alpha"),
        "all_units_ci_low": low,
        "all_units_ci_high": high,
        "not_asked_as": figures.get("not_asked_as"),
    }
