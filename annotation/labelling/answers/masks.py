"""Masks what people write about a conversation, with the names that its own masks hid.

The name model's pass runs in a job. Until it is done, staff see none of that text.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Project
from common.refusal import Refusal
from datasets import masking
from datasets.models import Dataset, MaskingMode, Original
from datasets.policy import policy_of
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job, JobState
from jobs.queue import start_job
from jobs.runner import Run

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

# What a longer mask hid is a passage, not a name that an answer might repeat.
LONGEST_KNOWN = 200


def mask_words(texts: Iterable[str], dataset: Dataset, conversation_id: int, *, mode: str) -> dict[str, str]:
    """The masked form of each text that was written about the conversation."""
    distinct = list(dict.fromkeys(texts))
    if mode == MaskingMode.OFF or not distinct:
        return {text: text for text in distinct}
    hidden = Original.objects.filter(pk=conversation_id).values_list("hidden", flat=True).first() or {}
    known = {was for was in chain.from_iterable(hidden.values()) if was and len(was) <= LONGEST_KNOWN}
    masked = masking.mask_texts(distinct, mode=mode, policy=policy_of(dataset), known=sorted(known))
    return dict(zip(distinct, masked, strict=True))


def waiting_words() -> str:
    return _("(Waiting to be masked)")


# Between tries after a failure: the model may be out of reach for hours.
RETRY_AFTER = timedelta(minutes=15)

Row = TypeVar("Row")


@dataclass
class Unmasked:
    """One row's texts. `store` gets each one's masked form, in a transaction: the row may have changed."""

    dataset: Dataset
    conversation: int
    texts: Iterable[str]
    store: Callable[[Mapping[str, str]], Any]


@dataclass(frozen=True)
class DeferredMasking(Generic[Row]):
    """One kind of text. It has a job for each owner, a dataset or a batch, that has rows waiting."""

    name: str
    concurrency_key: str
    # The job's parameter that holds the owner's pk.
    owner: str
    # Each owner's pk, with its project's.
    owners: Callable[[], Iterable[tuple[int, int]]]
    rows: Callable[[int], list[Row]]
    read: Callable[[Row], Unmasked]
    # Takes `why`.
    needs_model: "StrOrPromise"

    @property
    def job_kind(self) -> JobKind:
        return JobKind(self.name, self._work, "bulk")

    def queue(self) -> None:
        """A periodic task, since storing the text enqueues nothing."""
        just_failed = Q(state=JobState.FAILED, finished_at__gt=timezone.now() - RETRY_AFTER)
        for pk, project_id in sorted(set(self.owners())):
            concurrency_key, params = f"{self.concurrency_key}-{pk}", dict[str, Any]({self.owner: pk})
            if not Job.objects.filter(
                Q(state__in=UNFINISHED) | just_failed, concurrency_key=concurrency_key
            ).exists():
                start_job(
                    self.name,
                    project=Project(pk=project_id),
                    actor=None,
                    concurrency_key=concurrency_key,
                    **params,
                )

    def masked(self, unmasked: Unmasked) -> dict[str, str]:
        """Slow, so keep it out of transactions. Raises Refusal if the model cannot be had."""
        from datasets.masking.model import ModelUnavailable

        dataset = unmasked.dataset
        try:
            return mask_words(unmasked.texts, dataset, unmasked.conversation, mode=dataset.masking)
        except ModelUnavailable as error:
            raise Refusal(self.needs_model % {"why": error}) from None

    def _work(self, run: Run) -> None:
        rows = self.rows(run.params[self.owner])
        for done, row in enumerate(rows):
            run.report(done / len(rows), _("Masking answers"))
            unmasked = self.read(row)
            masked = self.masked(unmasked)
            with run.step():
                unmasked.store(masked)
