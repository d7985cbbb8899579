"""What a methods paragraph must say of a model's part in a batch."""

from collections.abc import Iterator

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from annotation.models.batches import Batch
from datasets.models import ConversationQuerySet
from jobs.models import JobState


def model_sentences(batch: Batch, conversations: ConversationQuerySet) -> Iterator[str]:
    for run in batch.model_runs.select_related("job").order_by("pk"):
        labelled = run.annotations().filter(conversation__in=conversations).values("conversation")
        if not (n := labelled.distinct().count()):
            continue
        if run.state == JobState.FAILED:
            words = ngettext(
                "%(model)s failed after %(n)s conversation, and is not compared with people's labels.",
                "%(model)s failed after %(n)s conversations, and is not compared with people's labels.",
                n,
            )
        else:
            words = ngettext(
                "%(model)s labelled %(n)s conversation from the same codebook; those labels are not human.",
                "%(model)s labelled %(n)s conversations from the same codebook; those labels are not human.",
                n,
            )
        yield words % {"model": run, "n": f"{n:,}"}
        yield _("It was sent %(settings)s.") % {"settings": run.sent_in_words}
        if run.state not in (JobState.DONE, JobState.FAILED):
            yield _("That run is unfinished.")
    if n := batch.annotations.counted().filter(meta__has_key="suggestions").count():
        yield ngettext(
            "%(n)s annotation was made while workers were shown a model's suggestions.",
            "%(n)s annotations were made while workers were shown a model's suggestions.",
            n,
        ) % {"n": f"{n:,}"}
