"""How to set each outcome's code up on Prolific.

Prolific approves what is left under "Manually review" by itself, at the whole reward. So every ending
but finishing asks for a return, and the ledger pays for the time as a bonus.
"""

from dataclasses import dataclass

from django.utils.functional import Promise
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from annotation.models.studies import Outcome


@dataclass(frozen=True)
class ProlificCode:
    kind: str
    return_reason: Promise | str = ""

    @property
    def action(self) -> str:
        return "REQUEST_RETURN" if self.return_reason else "MANUALLY_REVIEW"

    @property
    def action_in_words(self) -> str:
        # Prolific's own words, so they are not translated.
        return {"REQUEST_RETURN": "Request a return", "MANUALLY_REVIEW": "Manually review"}[self.action]

    def __str__(self) -> str:
        words = gettext("On Prolific: type “%(kind)s”, action “%(action)s”.")
        if self.return_reason:
            words += " " + gettext("As the reason: “%(reason)s”")
        return words % {"kind": self.kind, "action": self.action_in_words, "reason": self.return_reason}


ON_PROLIFIC = {
    Outcome.COMPLETED: ProlificCode("Completed"),
    Outcome.NO_CONSENT: ProlificCode("No consent", _("You chose not to take part.")),
    Outcome.SCREENED_OUT: ProlificCode("Other", _("You did not pass the comprehension check.")),
    Outcome.FAILED_CHECKS: ProlificCode("Failed attention check", _("You missed too many attention checks.")),
    Outcome.NO_WORK: ProlificCode("Other", _("The study had no work left for you.")),
    Outcome.WITHDREW: ProlificCode("Other", _("You withdrew from the study.")),
}
