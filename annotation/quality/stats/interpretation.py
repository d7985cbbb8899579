"""An agreement figure in plain words, by Krippendorff's thresholds, or why it is not defined."""

RELIABLE = 0.8
TENTATIVE = 0.667
FEW_CLUSTERS = 20

_MEANINGS = {
    "reliable": "Reliable: raters agree well enough to draw conclusions from these labels.",
    "tentative": "Tentative: raters agree well enough for cautious conclusions only.",
    "low": "Low: raters agree more than by chance, but too little to rely on one rater's label.",
    "chance": "Raters agree no more than they would by chance.",
    "opposed": "Raters disagree more than they would by chance. Check that they read the question alike.",
}
_ENDS = {
    "reliable": "reliable",
    "tentative": "tentative",
    "low": "low",
    "chance": "no better than chance",
}


def band(value: float | None, ci: tuple[float, float] | None = None) -> str:
    """One of undefined, opposed, chance, low, tentative and reliable."""
    if value is None:
        return "undefined"
    if value >= TENTATIVE:
        return "reliable" if value >= RELIABLE else "tentative"
    if ci and ci[1] < 0:
        return "opposed"
    return "low" if value > 0 else "chance"


def read_agreement(
    value: float | None, ci: tuple[float, float] | None = None, *, clusters: int | None = None
) -> str:
    if value is None:
        return "Not defined."
    sentences = [_MEANINGS[band(value, ci)]]
    if not ci:
        sentences.append("There is no interval to say how far this could be off.")
    elif band(ci[0]) != band(ci[1]):
        low, high = _ENDS[band(ci[0])], _ENDS[band(ci[1])]
        if band(value, ci) == "low" and band(ci[0]) == "chance":
            sentences = ["Low: raters agree too little to rely on one rater's label."]
        sentences.append(f"The true figure could be anywhere from {low} to {high}.")
    if ci and clusters is not None and clusters < FEW_CLUSTERS:
        sentences.append("With so little data, the interval itself may be too narrow.")
    return " ".join(sentences)


NO_OVERLAP = "No item has answers from two raters yet."
ONE_UNIT = "Only one item has answers from two raters, which is too few to tell agreement from chance."
NO_VARIATION = "Every answer is the same, so agreement cannot be told from chance."
ONE_CLUSTER = "An interval needs answers from at least two conversations."
UNSTABLE = "Too few of the answers differ to give an interval."
NO_SPREAD = "Every resample gave the same figure, so there is no interval."
RARE = "Nearly every answer is the same, and the others are too few to judge agreement by."
NO_RESAMPLES = "No interval was asked for."
NOT_CATEGORIES = "This figure needs answers that are categories."
NOT_ORDERED = "Weights need answers that have an order."
NOT_SPANS = "Overlap applies only to marked passages."
NOTHING_MARKED = "Nobody marked a passage."
TOO_MANY_VALUES = "There are too many different answers to list."
NO_REFERENCE = "No item has both an answer and a reference label."
