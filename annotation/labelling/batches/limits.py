"""What a batch's settings may be. Forms, serializers and verbs all take their bounds from here."""

from django.utils.translation import gettext as _

from common.refusal import Refusal

MAX_NAME = 200
MAX_RATERS = 100
DEFAULT_RATERS = 3
# Where more are added to the conversations that need them.
DEFAULT_STARTING_RATERS = 2
MAX_CAP = 1_000_000
MAX_LEASE_MINUTES = 7 * 24 * 60
MAX_INSTRUCTIONS = 20_000
# The largest whole number that a JavaScript client reads back unchanged.
MAX_SEED = 2**53 - 1
MAX_SLOTS = 5_000_000
MAX_LINKS_AT_ONCE = 500
MIN_WINDOW = 2
MAX_WINDOW = 10_000
MAX_WARNING = 300


def check_settings(
    *, name: str, raters: int, cap: int | None, lease_minutes: int, content_warning: str
) -> None:
    if len(content_warning) > MAX_WARNING:
        raise Refusal(_("A content warning may have at most %(most)d characters.") % {"most": MAX_WARNING})
    if not name.strip() or len(name) > MAX_NAME:
        raise Refusal(_("Give the batch a name of 1 to %(most)d characters.") % {"most": MAX_NAME})
    for label, value, most in (
        (_("The number of raters"), raters, MAX_RATERS),
        (_("The cap"), cap, MAX_CAP),
        (_("The lease in minutes"), lease_minutes, MAX_LEASE_MINUTES),
    ):
        if value is not None and not 1 <= value <= most:
            raise Refusal(_("%(label)s must be from 1 to %(most)s.") % {"label": label, "most": f"{most:,}"})


def check_max_raters(raters: int, max_raters: int | None) -> None:
    if max_raters is not None and not raters < max_raters <= MAX_RATERS:
        raise Refusal(
            _("The most raters must be more than the %(raters)d to start with, and at most %(most)d.")
            % {"raters": raters, "most": MAX_RATERS}
        )


def check_size(items: int, raters: int) -> None:
    if items * raters > MAX_SLOTS:
        raise Refusal(
            _("That makes %(wanted)s ratings, and a batch holds %(most)s. Take a sample, or fewer raters.")
            % {"wanted": f"{items * raters:,}", "most": f"{MAX_SLOTS:,}"}
        )
