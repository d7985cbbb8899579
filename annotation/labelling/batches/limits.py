"""The limits of a batch that no single field of the model can state."""

from django.utils.translation import gettext as _

from common.refusal import Refusal

DEFAULT_RATERS = 3
# Where more are added to the conversations that need them.
DEFAULT_STARTING_RATERS = 2
MAX_SLOTS = 5_000_000
MAX_LINKS_AT_ONCE = 500


def check_max_raters(raters: int, max_raters: int | None) -> None:
    if max_raters is not None and max_raters <= raters:
        raise Refusal(
            _("The most raters must be more than the %(raters)d to start with.") % {"raters": raters}
        )


def check_size(items: int, raters: int) -> None:
    if items * raters > MAX_SLOTS:
        raise Refusal(
            _("That makes %(wanted)s ratings, and a batch holds %(most)s. Take a sample, or fewer raters.")
            % {"wanted": f"{items * raters:,}", "most": f"{MAX_SLOTS:,}"}
        )
