"""What the preview page needs to show a table's guessed columns and let the lead correct them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from datasets.formats import READERS
from datasets.formats.bundles import open_bundle
from datasets.formats.files.source import Source
from datasets.formats.pipeline import make_plan
from datasets.formats.records import ROLES, UnreadableFile
from datasets.formats.speakers import chosen_roles, label_key
from datasets.formats.tables.files import open_table
from datasets.formats.tables.plan import PARTS, plan_table
from datasets.formats.tables.survey import survey_table

__all__ = ["PARTS", "ROLES", "Description", "describe"]

MAX_SPEAKERS = 50


@dataclass(frozen=True)
class Description:
    """`options` is {"columns": {one of PARTS: one of columns, or "" for none}, "sheet": one of sheets,
    "roles": {a key of roles: one of ROLES}}. Whatever it leaves out is guessed.
    """

    columns: list[str]
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None
    # What a row holds: "turn", "exchange" (a prompt and its reply) or "conversation"; None if unknown.
    layout: str | None = None
    mapping: dict[str, str] = field(default_factory=dict)
    # The role column's commonest values, which are not masked. None where the role is open or varies.
    roles: dict[str, str | None] = field(default_factory=dict)
    # What the lead must choose before the table can be read; empty if nothing.
    problem: str = ""

    @property
    def choices(self) -> dict[str, Any]:
        """What each option may be."""
        return {
            "columns": dict.fromkeys(PARTS, self.columns),
            "sheet": self.sheets,
            "roles": dict.fromkeys(self.roles, ROLES),
        }


def describe(
    path: Path, *, name: str | None = None, options: Mapping[str, Any] | None = None
) -> Description | None:
    """The file's table, or an archive's first; None if there is none.

    A wrong choice of column or role comes back as `problem`.
    """
    with open_bundle(path, name or path.name, options) as bundle:
        files = bundle.files
        if len(files) > 1:
            files = [member for member, key in make_plan(bundle, READERS, None).chats if key == "table"]
        return _describe(bundle.source(files[0]), options or {}) if files else None


def _describe(source: Source, options: Mapping[str, Any]) -> Description | None:
    table = open_table(source, options.get("sheet"))
    if table is None:
        return None
    try:
        plan = plan_table(table, options)
        survey = survey_table(table, plan, chosen_roles(options))
    except UnreadableFile as error:
        return Description(table.columns, table.sheets, table.sheet, problem=str(error))
    cast = survey.cast
    varying = set(cast.unknown) if survey.roles_vary and len(cast.unknown) > 2 else set()
    roles = {
        label: None if label_key(label) in varying else cast.roles[label_key(label)]
        for label, _ in survey.labels.most_common(MAX_SPEAKERS)
    }
    mapping = {part: table.columns[place] for part, place in plan.places.items()}
    if plan.person_at is not None:
        mapping["person"] = table.columns[plan.person_at]
    if plan.id_places:
        mapping["conversation"] = " + ".join(table.columns[place] for place in plan.id_places)
    problem = plan.problem or survey.problem
    return Description(table.columns, table.sheets, table.sheet, plan.layout, mapping, roles, problem)
