"""What a release says about the fields that it holds."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from annotation.models.releases import Release
from annotation.releases.details import Details
from annotation.releases.fields import IDS, TEXTS
from annotation.releases.generalisation import Uniqueness


def upgrade_notice(release: Release) -> str | None:
    is_of_0_1_0 = release.manifest is not None and "fields" not in release.manifest
    return None if is_of_0_1_0 or release.details.get("fields") is not None else _upgrade_words()


def _upgrade_words() -> str:
    return _(
        "This release was set up before fields could be chosen, so it takes the default. Unlike versions "
        "built then, it has fresh ids, and no metadata or answers about people."
    )


def fields_section(details: Details, included: Sequence[str], uniqueness: Uniqueness | None) -> str:
    """For the datasheet."""
    blocks = [
        "## Which fields does it hold?",
        "It holds the turns, replies and personas that are shown for labelling, and the labels. "
        "Unless their source ids are listed here, conversations and contributors have fresh ids, "
        "which are the same in every version.",
    ]
    if details.fields is None:
        blocks.append(_upgrade_words())
    if not included:
        return "\n\n".join([*blocks, "No other field is included."])
    described = IDS | TEXTS
    lines = (f"- `{name}`" + (f": {described[name]}" if name in described else "") for name in included)
    blocks += ["The authors chose to include these fields, and no others:", "\n".join(lines)]
    if ways := [f"- {words}" for words in details.coarsen_in_words]:
        blocks += [
            "They were coarsened, so an answer may not be one that the codebook lists:",
            "\n".join(ways),
        ]
    if uniqueness:
        blocks.append(
            f"People who are unique by these fields: {uniqueness.unique:,} of {uniqueness.people:,}."
        )
    return "\n\n".join(blocks)
