"""A live role-play's design, for the methods paragraph."""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models.fields.json import KT
from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from annotation.models.collections import Collection
from annotation.studies.collections.services import conversations_in
from datasets.models import Turn


def design_sentences(collection: Collection) -> Iterator[str]:
    """Read from the stored replies, since the lead may have changed the settings after them."""
    replies = Turn.objects.filter(conversation__in=conversations_in(collection).released())
    used = replies.filter(meta__has_key="model").values_list(
        "conversation__meta__condition",
        KT("meta__model"),
        KT("meta__temperature"),
        KT("meta__max_tokens"),
    )
    words = _("%(model)s, at a temperature of %(temperature)s and with up to %(tokens)s tokens in a reply")
    untempered = _("%(model)s, at its own temperature and with up to %(tokens)s tokens in a reply")
    conditions_by_model: defaultdict[str, set[str]] = defaultdict(set)
    for condition, model, temperature, tokens in used.order_by().distinct():
        facts = {"model": model, "temperature": temperature, "tokens": tokens}
        described = (untempered if temperature is None else words) % facts
        conditions_by_model[described].add(f"“{condition}”")
    if len(set().union(*conditions_by_model.values())) > 1:
        yield _("They were assigned to conditions at random and in balance, and were not told which.")
    for model, names in sorted(conditions_by_model.items()):
        about = {"conditions": get_text_list([*sorted(names)], _("and")), "model": model}
        yield (
            ngettext(
                "The condition %(conditions)s used %(model)s.",
                "The conditions %(conditions)s used %(model)s.",
                len(names),
            )
            % about
        )
