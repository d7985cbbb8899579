"""How conversations were gathered, for a methods paragraph or a datasheet."""

from collections.abc import Iterator

from django.db.models import Count, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from annotation.collect.models import Collection, Contribution, Way
from annotation.crowd.journey.ways import work_of
from datasets.models import Conversation


def gatherings(conversations: QuerySet[Conversation]) -> Iterator[tuple[Collection, str]]:
    """Each collection that any of them came from, with what to say of it."""
    given = Contribution.objects.filter(conversation__in=conversations).values_list("participation__study")
    counts = given.annotate(
        n=Count("conversation", distinct=True), people=Count("participation__enrolment", distinct=True)
    )
    ways: dict[str, str] = {
        Way.DONATION: _("%(people)s donated %(conversations)s from their own chats with an AI."),
        Way.CHAT: _("%(people)s held %(conversations)s with a language model, live and for this study."),
        Way.PAIRS: _("%(people)s held %(conversations)s in pairs, each playing a private persona."),
    }
    for pk, n, people in counts.order_by("participation__study"):
        collection = Collection.objects.select_related("study__batch").get(pk=pk)
        words = ways[collection.way] % {
            "people": ngettext("%s participant", "%s participants", people) % f"{people:,}",
            "conversations": ngettext("%s conversation", "%s conversations", n) % f"{n:,}",
        }
        yield collection, " ".join([words, *work_of(collection.way).methods(collection)])
