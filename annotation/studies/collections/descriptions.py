"""Each collection mode in words, for leads, methods paragraphs and datasheets."""

from collections.abc import Iterator

from django.db.models import Count, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from annotation.models.collections import Collection, CollectionMode, Contribution
from annotation.studies.flow.modes import work_of
from datasets.models import Conversation


def gatherings(conversations: QuerySet[Conversation]) -> Iterator[tuple[Collection, str]]:
    """Each collection that any of them came from, with what to say of it."""
    given = Contribution.objects.filter(conversation__in=conversations).values_list("participation__study")
    counts = given.annotate(
        n=Count("conversation", distinct=True), people=Count("participation__enrolment", distinct=True)
    )
    ways: dict[str, str] = {
        CollectionMode.DONATION: _("%(people)s donated %(conversations)s from their own chats with an AI."),
        CollectionMode.CHAT: _(
            "%(people)s held %(conversations)s with a language model, live and for this study."
        ),
        CollectionMode.PAIRS: _(
            "%(people)s held %(conversations)s in pairs, each playing a private persona."
        ),
    }
    for pk, n, people in counts.order_by("participation__study"):
        collection = Collection.objects.select_related("study__batch").get(pk=pk)
        words = ways[collection.way] % {
            "people": ngettext("%s participant", "%s participants", people) % f"{people:,}",
            "conversations": ngettext("%s conversation", "%s conversations", n) % f"{n:,}",
        }
        yield collection, " ".join([words, *work_of(collection.way).methods(collection)])


def summary_of(way: str) -> str:
    """For a lead who is choosing."""
    summaries: dict[str, str] = {
        CollectionMode.DONATION: _(
            "People bring chats that they have had, mask them, and report what went wrong."
        ),
        CollectionMode.CHAT: _(
            "People chat with a model, in conditions that you write. Add the model first."
        ),
        CollectionMode.PAIRS: _("Two people are paired, play a private persona each, and rate one another."),
    }
    return summaries[way]
