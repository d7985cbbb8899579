"""Runs the same study on Turnmark, Label Studio and Potato, one at a time. The last line is JSON."""

import argparse
import json
import signal
import sys
import time
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.side_by_side.baseline import measure_baseline
from bench.side_by_side.label_studio import LabelStudio
from bench.side_by_side.load import label
from bench.side_by_side.meter import peak_memory, timed
from bench.side_by_side.ours import Turnmark
from bench.side_by_side.potato import Potato
from bench.side_by_side.product import Export, Product
from bench.side_by_side.report import Figures, ratios, table
from bench.side_by_side.work import RATERS, TURNS, Work
from bench.study import machine

PRODUCTS: dict[str, type[Product]] = {"label-studio": LabelStudio, "potato": Potato, "turnmark": Turnmark}
# A quick export runs twice, since loading its libraries would weigh on the first.
QUICK_EXPORT_SECONDS = 20


def say(product: Product, step: str) -> None:
    print(f"{time.strftime('%H:%M:%S')} {product.title}: {step}", file=sys.stderr, flush=True)


def new_study(product: Product) -> Figures:
    say(product, "importing")
    read = product.prepare_import()
    with timed() as reading:
        read()
    with timed() as opening:
        product.open_study()
    product.settle()
    return reading | {"opening_seconds": opening["seconds"]}


def measure_export(product: Product, export: Export) -> Figures:
    say(product, f"exporting {export.name}")
    with peak_memory() as memory, timed() as times:
        path = export.run()
    if times["seconds"] < QUICK_EXPORT_SECONDS:
        with timed() as again:
            path = export.run()
        times = min(times, again, key=lambda each: each["seconds"])
    count, expected = export.count(path), product.work.conversations * RATERS
    if count != expected:
        raise SystemExit(f"{product.title}'s export holds {count} annotations, not {expected}.")
    size = sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
    held = {"has_text": export.has_text, "annotations": count, "file_mb": round(size / 1e6, 1)}
    return {"name": export.name, **times, **memory, **held}


def measure(product: Product) -> Figures:
    """Each run has a study of its own, so that none pays for the one before."""
    imports, runs = [], {}
    with ExitStack() as stack:
        say(product, "starting")
        product.start(stack)
        for run, has_autosave in (("submit", False), ("autosave", True)):
            imports.append(new_study(product))
            say(product, "labelling with autosaves" if has_autosave else "labelling")
            runs[run] = label(product, product.work.seconds, has_autosave=has_autosave)
        say(product, "writing a finished study")
        product.finish_study()
        product.settle()
        exports = [measure_export(product, export) for export in product.exports()]
        readings = list(filter(None, [product.time_reading(), product.time_reading()]))
    return {
        "title": product.title,
        "version": product.version,
        "setup": product.setup,
        **runs,
        "import": min(imports, key=lambda each: each["seconds"]),
        "reading": min(readings or imports, key=lambda each: each["seconds"]),
        "export": min((each for each in exports if each["has_text"]), key=lambda each: each["seconds"]),
        "imports": imports,
        "exports": exports,
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/peers", description=__doc__)
    parser.add_argument("--conversations", type=int, default=10_000)
    parser.add_argument("--workers", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=20, help="How long each run of labelling lasts.")
    parser.add_argument("--only", action="append", choices=PRODUCTS, help="May be given twice.")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="Keep the peers installed here.")
    parser.add_argument("--baseline", type=Path, metavar="FOLDER", help="Also run this checkout of Turnmark.")
    asked = parser.parse_args()
    if min(asked.conversations, asked.workers, asked.seconds) <= 0:
        parser.error("conversations, workers and seconds must be above 0")
    work = Work(asked.conversations, asked.workers, asked.seconds)
    sizes = {**asdict(work), "turns": TURNS, "raters": RATERS}
    hardware, products = machine(), {}
    with TemporaryDirectory(prefix="turnmark-peers-") as scratch:
        for name, kind in PRODUCTS.items():
            if name in (asked.only or PRODUCTS):
                products[name] = measure(kind(work, Path(scratch), asked.keep or Path(scratch)))
    if asked.baseline:
        products["baseline"] = measure_baseline(asked.baseline, work)
    print(hardware, ", ".join(f"{size:,g} {what}" for what, size in sizes.items()), sep="\n", end="\n\n")
    print(*table(list(products.values())), sep="\n", end="\n\n")
    print(json.dumps({**ratios(products), "machine": hardware, **sizes, "products": products}))
    # A peer's faults are findings. Ours fail the benchmark.
    ours = [products["turnmark"][run] for run in ("submit", "autosave") if "turnmark" in products]
    return int(any(run["errors"] or run["lost"] or run["most_raters"] > RATERS for run in ours))


if __name__ == "__main__":
    # So that the servers are stopped then too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main())
