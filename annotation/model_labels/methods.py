"""What a methods paragraph must say of a model's part in a batch."""

from collections.abc import Iterator

from django.utils.translation import ngettext

from annotation.batches.models import Batch
from datasets.models import ConversationQuerySet


def model_sentences(batch: Batch, conversations: ConversationQuerySet) -> Iterator[str]:
    for run in batch.model_runs.order_by("pk"):
        labelled = run.annotations().filter(conversation__in=conversations).values("conversation")
        if n := labelled.distinct().count():
            yield ngettext(
                "%(model)s labelled %(n)s conversation from the same codebook; those labels are not human.",
                "%(model)s labelled %(n)s conversations from the same codebook; those labels are not human.",
                n,
            ) % {"model": run.model, "n": f"{n:,}"}
    if n := batch.annotations.counted().filter(meta__has_key="suggestions").count():
        yield ngettext(
            "%(n)s annotation was made while workers were shown a model's suggestions.",
            "%(n)s annotations were made while workers were shown a model's suggestions.",
            n,
        ) % {"n": f"{n:,}"}
