"""What a lead is told about each way."""

from django.utils.translation import gettext as _

from annotation.collect.models import Way


def summary_of(way: str) -> str:
    """For a lead who is choosing."""
    summaries: dict[str, str] = {
        Way.DONATION: _("People bring chats that they have had, mask them, and report what went wrong."),
        Way.CHAT: _("People chat with a model, in conditions that you write. Add the model first."),
        Way.PAIRS: _("Two people are paired, play a private persona each, and rate one another."),
    }
    return summaries[way]
