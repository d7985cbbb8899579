"""Workers' marks on the golds, summed."""

from collections import defaultdict
from datetime import datetime

from annotation.batches.models import Batch, Enrolment
from annotation.quality.gold.scoring import GoldResult, gold_results
from annotation.quality.workers.evidence import Share, clustered_share


def gold_accuracy_of(batch: Batch) -> dict[int, Share | None]:
    """By enrolment. Not cached, since a gold can be corrected at any time."""
    return {pk: _accuracy(results) for pk, results in gold_results(batch).items()}


def _accuracy(results: list[GoldResult]) -> Share | None:
    marks = defaultdict(list)
    for result in results:
        marks[result.gold.conversation_id].append(result.is_right)
    return clustered_share([(sum(each), len(each)) for each in marks.values()])


def gold_marks_since(enrolment: Enrolment, since: datetime | None) -> list[bool]:
    results = gold_results(enrolment.batch, [enrolment]).get(enrolment.pk, [])
    return [result.is_right for result in results if since is None or result.submitted_at > since]
