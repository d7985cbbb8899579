"""What a methods paragraph says of a batch's agreement."""

from collections.abc import Iterator

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from annotation.models.batches import Batch
from annotation.quality.agreement.conditions import not_asked_in_words
from annotation.quality.agreement.figures import Figures
from annotation.quality.agreement.freshness import current_figures
from annotation.quality.agreement.report import build_report


def agreement_sentences(batch: Batch) -> Iterator[str]:
    current = current_figures(batch)
    if current.is_stale:
        return
    report = build_report(batch, current, detailed=False)
    measured = [
        found
        for found in report["questions"].values()
        if any(each and each["alpha"] is not None for each in (found, found["all_units"]))
    ]
    if not measured:
        return
    yield _("Agreement is Krippendorff's alpha, with 95% intervals bootstrapped over conversations.")
    if first := report["first_ratings"]:
        words = _("It uses each item's first %(n)d ratings, and none that was added on disagreement.")
        yield words % {"n": first}
    for found in measured:
        names = {"title": found["title"], "alpha": _alpha(found, found["about"])}
        if not (every := found["all_units"]):
            yield _("For “%(title)s” it was %(alpha)s.") % names
            continue
        yield _(
            "For “%(title)s”, asked only where %(condition)s, it was %(alpha)s among raters who were asked, "
            "and %(every)s when %(how)s."
        ) % {
            **names,
            "condition": found["condition"],
            "every": _alpha(every, found["about"]),
            "how": not_asked_in_words(every["not_asked_as"]),
        }


def _alpha(found: Figures, about: str) -> str:
    n = found["units"]
    if about == "conversation":
        units = ngettext("%(n)s conversation", "%(n)s conversations", n) % {"n": f"{n:,}"}
    else:
        units = ngettext("%(n)s turn", "%(n)s turns", n) % {"n": f"{n:,}"}
    if found["alpha"] is None:
        words = _("not defined (%(units)s)")
    elif found["is_rare"]:
        words = _("not estimable (%(units)s, nearly all with the same answer)")
    elif found["ci"]:
        alpha, low, high = written_alphas(found["alpha"], *found["ci"])
        return f"{alpha} [{low}, {high}] ({units})"
    else:
        words = _("%(alpha)s (%(units)s, no interval)")
    return words % {"alpha": written_alphas(found["alpha"] or 0)[0], "units": units}


def written_alphas(alpha: float, *ends: float) -> list[str]:
    """To two places, or as many more as keep an alpha below 1 from reading as full agreement."""
    places = next((places for places in range(2, 9) if round(alpha, places) < 1), 2)
    return [f"{each:z.{places}f}" for each in (alpha, *ends)]
