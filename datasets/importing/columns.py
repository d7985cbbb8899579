"""A table's columns, sheet and roles, as REST and the command take them."""

from typing import Any

from django.utils.translation import gettext as _

from common.refusal import Refusal
from datasets.formats.storable_text import storable_json
from datasets.formats.table_preview import PARTS, ROLES


def checked_options(given: Any) -> dict[str, Any]:
    """Turns {"text": "Message", "sheet": "June", "roles": {"Agent": "assistant"}} into a reader's options."""
    if not isinstance(given, dict) or not given.keys() <= {*PARTS, "sheet", "roles"}:
        message = _("Name any of these: %(parts)s, sheet and roles.")
        raise Refusal(message % {"parts": ", ".join(PARTS)})
    roles = given.get("roles", {})
    if not isinstance(roles, dict) or any(role not in ROLES for role in roles.values()):
        raise Refusal(_("Each speaker's role must be one of %(roles)s.") % {"roles": ", ".join(ROLES)})
    names = {key: value for key, value in given.items() if key != "roles"}
    # The conversation's id may be a list of columns.
    ids = names["conversation"] if isinstance(names.get("conversation"), list) else ()
    others = (name for part, name in names.items() if part != "conversation" or not ids)
    if not all(isinstance(name, str) for name in (*ids, *others)) or storable_json(given) != given:
        raise Refusal(_("Give each column and the sheet by its name, as text."))
    options = {"sheet": names.pop("sheet", ""), "columns": names, "roles": roles}
    return {key: value for key, value in options.items() if value}
