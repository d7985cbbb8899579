"""The figures as a table, and the ratios between products."""

from collections.abc import Iterator
from typing import Any

Figures = dict[str, Any]
RUN_ROWS = {
    "cycles_per_second": "cycles a second",
    "median_ms": "submit and next, median (ms)",
    "p95_ms": "submit and next, p95 (ms)",
    "server_cpu_ms": "server CPU a cycle (ms)",
    "generator_cpu_ms": "load generator CPU a cycle (ms)",
    "errors": "errors",
    "acknowledged": "submits acknowledged",
    "stored": "submits stored",
    "lost": "submits lost",
    "most_raters": "most raters on an item",
}
TIME_ROWS = {"seconds": "seconds", "cpu_seconds": "CPU seconds"}
SECTIONS = {
    "submit": ("Submit and next", RUN_ROWS),
    "autosave": ("With autosaves", {"autosaves": "autosaves a cycle"} | RUN_ROWS),
    "reading": ("Import, before masking", TIME_ROWS),
    "import": (
        "Import, ready to label with masking off",
        TIME_ROWS | {"opening_seconds": "seconds more to open it to workers"},
    ),
    "export": (
        "Export of text and labels",
        TIME_ROWS | {"peak_mb": "peak memory (MB)", "file_mb": "size (MB)", "annotations": "annotations"},
    ),
}


def ratios(products: dict[str, Figures]) -> Figures:
    """Ours over the best peer's, or None without both. Above 1 is good for a throughput only."""
    peers = [figures for name, figures in products.items() if name not in ("turnmark", "baseline")]

    def ratio(section: str, measure: str) -> float | None:
        if "turnmark" not in products or not peers:
            return None
        theirs = [peer[section][measure] for peer in peers]
        best = max(theirs) if measure == "cycles_per_second" else min(theirs)
        return round(products["turnmark"][section][measure] / best, 3)

    return {
        "throughput_ratio": ratio("submit", "cycles_per_second"),
        "p95_ratio": ratio("submit", "p95_ms"),
        "autosave_throughput_ratio": ratio("autosave", "cycles_per_second"),
        "import_before_masking_ratio": ratio("reading", "seconds"),
        "import_ratio": ratio("import", "seconds"),
        "export_ratio": ratio("export", "seconds"),
    }


def table(products: list[Figures]) -> Iterator[str]:
    yield " " * 38 + "".join(f"{product['title']:>14}" for product in products)
    for section, (heading, rows) in SECTIONS.items():
        yield heading
        for measure, words in rows.items():
            yield f"  {words:36}" + "".join(f"{product[section][measure]:>14,}" for product in products)
    for product in products:
        yield f"\n{product['title']} {product['version']}: {product['setup']}"
        for export in product["exports"]:
            mark = " (in the table)" if export is product["export"] else ""
            yield "  Export as {name}: {seconds} s, {peak_mb} MB of memory".format(**export) + mark
        for run in ("submit", "autosave"):
            if product[run]["first_error"]:
                yield f"  First error of the {run} run: {product[run]['first_error']}"
            if product[run]["ran_out"]:
                yield f"  Workers ran out of items in the {run} run, so its figures are too low."
