"""How each gold has fared, and whether a batch has enough of them."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import ceil
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from annotation.labelling.statistics.cache import batch_count
from annotation.models.answers import Annotation
from annotation.models.batches import Batch, BatchState, Slot, Standing
from annotation.models.quality import Gold
from annotation.quality.gold.scores import gold_results
from datasets.models import withheld

LEAST_TO_DOUBT = 3


@dataclass
class Tally:
    right: int = 0
    wrong_answers: list[Any] = field(default_factory=list)

    @property
    def answered(self) -> int:
        return self.right + len(self.wrong_answers)

    @property
    def is_doubtful(self) -> bool:
        """When most miss it, the gold may be what is wrong."""
        return self.answered >= LEAST_TO_DOUBT and 2 * self.right < self.answered


def tallies_of(batch: Batch) -> defaultdict[int, Tally]:
    """By gold. Excluded workers are left out."""
    tallies: defaultdict[int, Tally] = defaultdict(Tally)
    for results in gold_results(batch, batch.enrolments.exclude(standing=Standing.EXCLUDED)).values():
        for result in results:
            if result.is_right:
                tallies[result.gold.pk].right += 1
            else:
                tallies[result.gold.pk].wrong_answers.append(result.answer)
    return tallies


def who_is_marked(gold: Gold) -> str:
    """In a sentence or two, since a gold that is made late may mark nobody."""
    batch = gold.batch
    results = gold_results(batch, only=gold)
    marked = ngettext(
        "%(count)d worker has been marked against it.",
        "%(count)d workers have been marked against it.",
        len(results),
    )
    words = [marked % {"count": len(results)} if results else _("Nobody has been marked against it.")]
    earlier = Annotation.objects.filter(assignment__item=gold.twin_id, created_at__lt=gold.created_at)
    if gold.twin_id and earlier.exists():
        words.append(_("Ratings from before it was made are not marked."))
    if not Slot.objects.wanted().filter(batch=batch).exists() or batch.state == BatchState.CLOSED:
        words.append(_("The batch has no work to hand out, so nobody will meet it."))
    elif not batch.gold_rate:
        words.append(_("The batch's gold rate is 0, so it is not handed out as gold."))
    return " ".join(words)


@dataclass(frozen=True)
class Supply:
    rate: float
    golds: int
    conversations: int
    # To keep up the rate for a worker who does as much as one may.
    conversations_needed: int

    @property
    def is_too_few(self) -> bool:
        return self.conversations < self.conversations_needed

    @property
    def lasts_for(self) -> int:
        return round(self.conversations / self.rate) if self.rate else 0


def supply_of(batch: Batch) -> Supply:
    """In conversations, since a worker meets each at most once, however many golds it has."""
    golds = batch.golds.in_use().exclude(withheld("conversation__"))
    ordinary = batch_count(batch, "ordinary", batch.items.filter(is_erased=False, is_gold=False).count)
    needed = ceil(round(batch.gold_rate * min(ordinary, batch.cap or ordinary), 6))
    return Supply(batch.gold_rate, golds.count(), golds.values("conversation").distinct().count(), needed)
