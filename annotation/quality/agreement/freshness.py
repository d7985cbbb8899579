"""A batch's cached agreement."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson
from django.utils.translation import gettext as _

from accounts.access import STAFF
from annotation.labelling.statistics.cache import (
    Fingerprint,
    Freshness,
    batch_of,
    fingerprint_of,
    has_many_answers,
    is_at_rest,
    job_starter,
    measured,
    refresh,
    reread,
    store,
)
from annotation.models.batches import Batch
from annotation.models.quality import AgreementFigures
from annotation.quality.agreement.figures import measure_batch
from annotation.quality.ratings import ratings_compared
from jobs.kinds import JobKind
from jobs.runner import Run

# Raise it when a figure changes, so that stored ones are made again.
EDITION = 4


@dataclass(frozen=True, kw_only=True)
class Current(Freshness):
    row: AgreementFigures


def current_figures(batch: Batch, *, at_once: bool = False) -> Current:
    """The stored figures, after doing or starting what they need. `at_once` cuts a rest short."""
    row = AgreementFigures.objects.select_related("job").defer("details").get_or_create(batch=batch)[0]
    freshness = refresh(
        row,
        _fingerprint(batch),
        is_large=lambda: has_many_answers(batch),
        compute=lambda: store(row, _compute(batch)),
        start=job_starter(AGREEMENT_JOB.name, batch, batch=batch.pk),
        is_awaited=is_at_rest(batch),
        at_once=at_once,
    )
    return Current(**vars(freshness), row=row if freshness.computed_at else AgreementFigures(batch=batch))


def _fingerprint(batch: Batch) -> Fingerprint:
    """The page would describe figures of another number of ratings wrongly."""
    return fingerprint_of(batch, f"{EDITION}/{ratings_compared(batch) or 0}")


def _compute(batch: Batch, report: Callable[[float], None] = lambda share: None) -> dict[str, Any]:
    def compute() -> dict[str, str]:
        parts = measure_batch(reread(batch), report)
        headlines, details = (
            orjson.dumps(part, option=orjson.OPT_SERIALIZE_NUMPY).decode() for part in parts
        )
        return {"headlines": headlines, "details": details}

    return measured(_fingerprint(batch), compute)


def _work(run: Run) -> None:
    if batch := batch_of(run):
        run.report(0, _("Reading the answers"))
        columns = _compute(batch, lambda share: run.report(share, _("Measuring agreement")))
        with run.last_step():
            AgreementFigures.objects.filter(batch=batch).update(**columns)


AGREEMENT_JOB = JobKind("agreement", _work, queue="quick", watchers=STAFF)


def measure_now(batch: Batch) -> None:
    """Brings the stored figures up to date, however large the batch."""
    row = AgreementFigures.objects.defer("details").get_or_create(batch=batch)[0]
    if not _fingerprint(batch).matches(row):
        store(row, _compute(batch))
