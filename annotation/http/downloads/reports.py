"""A report as one HTML file, and its charts and tables as files of their own."""

from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header
from django.utils.safestring import mark_safe
from django.utils.text import slugify
from django.utils.translation import gettext as _

from annotation.labelling.statistics.cache import latest_annotation
from annotation.labelling.statistics.downloads import NotReady
from annotation.models.batches import Batch
from annotation.quality.agreement.freshness import current_figures
from annotation.quality.consensus.resolutions import refresh_consensus
from annotation.reports.charts.render import chart_png, chart_svg, has_chart
from annotation.reports.charts.table_files import table_csv, table_latex
from annotation.reports.charts.tables import shown_sections
from annotation.reports.methods import methods_paragraph
from annotation.reports.services import Report, Spec, current_report
from common.refusal import Refusal
from datasets.stored_counts import large_among

__all__ = ["MEDIA_TYPES", "download_report", "methods_for", "table_csv", "table_latex", "whole_html"]

MEDIA_TYPES = {
    "html": "text/html; charset=utf-8",
    "svg": "image/svg+xml",
    "png": "image/png",
    "csv": "text/csv; charset=utf-8",
    "tex": "application/x-tex; charset=utf-8",
    "txt": "text/plain; charset=utf-8",
}
STYLESHEETS = ("base", "components", "reports")


def whole_html(report: Report, methods: str = "") -> str:
    """It loads nothing, and holds no chat text and no time: the same report gives the same bytes."""
    folder = Path(settings.STATICFILES_DIRS[0]) / "css"
    styles = "\n".join((folder / f"{name}.css").read_text(encoding="utf-8") for name in STYLESHEETS)
    context = {"report": report, "parts": shown_sections(report.sections), "styles": mark_safe(styles)}
    return render_to_string("reports/whole.html", context | {"methods": methods})


def methods_for(spec: Spec) -> str:
    """A report that sets datasets side by side has a paragraph for each."""
    datasets = spec.subject.project.datasets.filter(pk__in=spec.datasets).order_by("pk")
    if len(spec.datasets) < 2:
        return methods_paragraph(spec.subject)
    return "\n\n".join(f"{each.name}: {words}" for each in datasets if (words := methods_paragraph(each)))


def labelled_batches(spec: Spec) -> list[Batch]:
    return [batch for batch in spec.batches() if latest_annotation(batch)]


def stored_methods(spec: Spec, computed_at: datetime | None) -> str:
    """For the page. A large subject's is written again whenever its report or its agreement is."""
    if not large_among([spec.dataset]):
        return methods_for(spec)
    agreements = [current_figures(batch) for batch in labelled_batches(spec)]
    ages = [computed_at, *(None if each.is_stale else each.row.computed_at for each in agreements)]
    return str(spec.stored_count("methods", lambda: methods_for(spec), depends_on=ages))


def download_report(spec: Spec, kind: str, key: str = "") -> HttpResponse:
    """`key` names a table. The kinds "html" and "txt", the methods paragraph, need none."""
    if kind not in MEDIA_TYPES:
        raise Refusal(_("Choose one of these kinds of file: %(known)s.") % {"known": ", ".join(MEDIA_TYPES)})
    name = {"html": "report", "txt": "methods"}.get(kind, key)
    content = _current_methods(spec) + "\n" if kind == "txt" else _content(spec, kind, key)
    file_name = f"{slugify(spec.subject.name)[:60] or spec.subject.pk}-{name}.{kind}"
    headers = {"Content-Disposition": content_disposition_header(True, file_name)}
    return HttpResponse(content, MEDIA_TYPES[kind], headers=headers)


def fresh_report(spec: Spec) -> tuple[Report, datetime | None]:
    """With when it was computed."""
    report, freshness = current_report(spec, at_once=True)
    if report is None or freshness.is_stale:
        raise NotReady(freshness.job, freshness.error)
    return report, freshness.computed_at


def _current_methods(spec: Spec) -> str:
    _require_figures(spec)
    words = methods_for(spec)
    # The paragraph leaves out figures that a submit has outdated while it was written.
    _require_figures(spec)
    return words


def _require_figures(spec: Spec) -> None:
    """Each batch's agreement and consensus. All their jobs are started before it waits."""
    waiting: list[NotReady] = []
    for batch in labelled_batches(spec):
        if (agreement := current_figures(batch, at_once=True)).is_stale:
            waiting.append(NotReady(agreement.job, agreement.error))
        if job := refresh_consensus(batch, actor=None, insist=True)[1]:
            waiting.append(NotReady(job))
    if waiting:
        raise waiting[-1]


def _content(spec: Spec, kind: str, key: str) -> str | bytes:
    report = fresh_report(spec)[0]
    if kind == "html":
        return whole_html(report, _current_methods(spec))
    if (table := report.tables.get(key)) is None:
        known = ", ".join(report.tables)
        raise Refusal(_("This report has no such table. Its tables are: %(known)s.") % {"known": known})
    if kind in ("svg", "png") and not has_chart(table):
        raise Refusal(_("This table has no chart. Download it as CSV or LaTeX."))
    if kind == "png":
        return chart_png(table)
    return {"svg": chart_svg, "csv": table_csv, "tex": table_latex}[kind](table)
