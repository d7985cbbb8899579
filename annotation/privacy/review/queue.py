"""Who may review, and in what order conversations come."""

from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet

from accounts.models import Membership, User
from datasets.models import CERTAINTY, NO_DOUBT, REVIEW_ORDER, REVIEW_RANK, Conversation, Dataset, Review
from datasets.stored_counts import stored_count


@dataclass(frozen=True)
class ReviewCounts:
    flagged: int
    needed: int
    optional: int
    done: int

    @property
    def withheld(self) -> int:
        return self.flagged + self.needed

    @property
    def total(self) -> int:
        return self.withheld + self.optional + self.done


def datasets_to_review(user: User) -> QuerySet[Dataset]:
    projects = Membership.objects.filter(user=user.pk, privacy=True).values("project")
    return Dataset.objects.filter(project__in=projects)


def conversations_to_review(user: User) -> QuerySet[Conversation]:
    return Conversation.objects.ready().filter(dataset__in=datasets_to_review(user))


def counts_of(dataset: Dataset) -> ReviewCounts:
    rows = Conversation.objects.ready().filter(dataset=dataset)
    counts = stored_count(dataset, "review", lambda: dict(rows.values_list("review").annotate(Count("pk"))))
    return ReviewCounts(*(counts.get(state, 0) for state in REVIEW_ORDER))


def queue_of(dataset: Dataset, after: Conversation | None = None) -> QuerySet[Conversation]:
    """Flagged first, then those that wait, then the rest. In each group the least certain comes first."""
    rows = Conversation.objects.ready().filter(dataset=dataset).exclude(review=Review.DONE)
    ranked = rows.alias(rank=REVIEW_RANK, certainty=CERTAINTY)
    if after:
        own = REVIEW_ORDER.index(Review(after.review))
        certainty = NO_DOUBT if after.least_confidence is None else after.least_confidence
        later = Q(certainty__gt=certainty) | Q(certainty=certainty, pk__gt=after.pk)
        ranked = ranked.filter(Q(rank__gt=own) | (Q(rank=own) & later))
    return ranked.order_by("rank", "certainty", "pk")
