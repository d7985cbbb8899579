"""The preview page's choices for one file: its format and person, and a table's sheet, columns and roles."""

from typing import Any

from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from datasets.formats import READERS
from datasets.formats.account_exports import base
from datasets.formats.files.encoding import CODE_PAGES
from datasets.formats.people import named_person
from datasets.formats.records import MAX_NAME_LENGTH
from datasets.formats.table_preview import PARTS
from datasets.models import DraftFile

ROLE_NAMES = {
    "user": gettext_lazy("User"),
    "assistant": gettext_lazy("Assistant"),
    "system": gettext_lazy("System"),
    "tool": gettext_lazy("Tool"),
}
_PART_NAMES = {
    "conversation": gettext_lazy("Conversation id"),
    "person": gettext_lazy("Person"),
    "role": gettext_lazy("Role"),
    "text": gettext_lazy("Text"),
    "speaker": gettext_lazy("Speaker's name"),
    "order": gettext_lazy("Order or time"),
    "prompt": gettext_lazy("Prompt"),
    "reply": gettext_lazy("Reply"),
    "system": gettext_lazy("System prompt"),
    "history": gettext_lazy("Earlier turns"),
    "rater": gettext_lazy("Rater"),
}
_NONE = "none"
_ID_PART = "column-conversation-"
_READING = ("sheet", "columns", "roles")


class ReadingForm(forms.Form):
    """Sheets, columns and speakers go by number, so that a header's spelling cannot be lost on the way."""

    def __init__(self, file: DraftFile, data: Any = None) -> None:
        super().__init__(data, prefix=f"file-{file.pk}")
        self._file = file
        preview = file.preview or {}
        self._table = table = preview.get("table") or {"sheets": [], "columns": [], "roles": []}
        titles = {key: reader.title for key, reader in READERS.items()}
        guess = None if file.format else titles.get(preview.get("format", ""))
        self._add("format", _("Format"), titles, file.format, guess)
        encoding, found = file.options.get("encoding", ""), preview.get("encoding") or {}
        if encoding or found or "encoding" in preview.get("error", ""):
            self._add("encoding", _("Encoding"), CODE_PAGES, encoding, found.get("title"))
        person = file.options.get("person", "")
        if person or preview.get("without_person_count", 1) or preview["format"] in base.FORMATS:
            self.fields["person"] = forms.CharField(
                label=_("Whose chats are these?"),
                help_text=_("If they are all one person's, give the id that you would erase them by."),
                initial=person,
                max_length=MAX_NAME_LENGTH,
                required=False,
                # It goes with the button that imports, so an id typed just before the click is not lost.
                widget=forms.TextInput({"autocomplete": "off", "form": "import-draft", "hx-preserve": True}),
            )
        # A preview that saw no conversation cannot tell whether the import will stop.
        if preview.get("doubt") or not (preview.get("conversation_count") or preview.get("error")):
            offer = _("Import it as it was read, even if it looks misread")
            self.fields["force"] = forms.BooleanField(
                label=offer, initial=file.options.get("force"), required=False
            )
        if len(table["sheets"]) > 1:
            self._add_numbered("sheet", _("Sheet"), table["sheets"], file.options.get("sheet"), None)
            self._name_blank("sheet", _("Every sheet with chats"))
        chosen = file.options.get("columns", {})
        for part in PARTS if table["columns"] else ():
            label, guess = _PART_NAMES.get(part, part), table["mapping"].get(part, _("none"))
            given = chosen.get(part)
            first, *more = given if isinstance(given, list) else [given]
            self._add_numbered(f"column-{part}", label, table["columns"], first, guess, none=True)
            # Once a column is chosen as the id, there is always room for one more.
            for number, name in enumerate([*more, None] if part == "conversation" and first else (), 2):
                title = _("Conversation id, part %(number)s") % {"number": number}
                self._add_numbered(f"{_ID_PART}{number}", title, table["columns"], name, None)
                self._name_blank(f"{_ID_PART}{number}", _("No further column"))
        for number, (speaker, role) in enumerate(table["roles"]):
            own = file.options.get("roles", {}).get(speaker, "")
            self._add(f"role-{number}", speaker or _("(blank)"), ROLE_NAMES, own, ROLE_NAMES.get(role))

    @property
    def groups(self) -> list[tuple[str, list[forms.BoundField]]]:
        legends = {"column-": _("Columns"), "role-": _("Who is who")}
        groups = [
            (legend, [field for field in self if field.name.startswith(start)])
            for start, legend in legends.items()
        ]
        return [(legend, fields) for legend, fields in groups if fields]

    def clean_person(self) -> str:
        try:
            return named_person(self.cleaned_data["person"])
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None

    def choices(self) -> dict[str, Any]:
        """For `change_reading`. With another format, encoding or sheet, the columns start afresh."""
        given, table = self.cleaned_data, self._table
        options: dict[str, Any] = {key: given[key] for key in ("person", "encoding") if given.get(key)}
        if given["format"] != self._file.format or options.get("encoding") != self._file.options.get(
            "encoding"
        ):
            return {"format": given["format"], "options": options}
        if given.get("sheet"):
            options["sheet"] = table["sheets"][int(given["sheet"])]
        if options.get("sheet") == self._file.options.get("sheet"):
            options["columns"] = {
                part: "" if number == _NONE else table["columns"][int(number)]
                for part in PARTS
                if (number := given.get(f"column-{part}"))
            }
            more = [table["columns"][int(n)] for name, n in given.items() if name.startswith(_ID_PART) and n]
            if more and (first := options["columns"].get("conversation")):
                options["columns"]["conversation"] = list(dict.fromkeys([first, *more]))
            options["roles"] = {
                speaker: role
                for number, (speaker, _guess) in enumerate(table["roles"])
                if (role := given[f"role-{number}"])
            }
        # What the lead accepted is the reading that they saw.
        if all((options.get(key) or None) == self._file.options.get(key) for key in _READING):
            options["force"] = given.get("force")
        return {"format": given["format"], "options": {key: value for key, value in options.items() if value}}

    def _add_numbered(
        self, name: str, label: Any, names: list[str], chosen: str | None, guess: Any, *, none: bool = False
    ) -> None:
        choices = {str(number): each for number, each in enumerate(names)}
        own = next((number for number, each in choices.items() if each == chosen), "")
        if none:
            choices[_NONE], own = _("No such column"), _NONE if chosen == "" else own
        self._add(name, label, choices, own, guess)

    def _name_blank(self, name: str, text: str) -> None:
        field: Any = self.fields[name]
        field.choices = [("", text), *field.choices[1:]]

    def _add(self, name: str, label: Any, choices: dict[str, Any], own: str, guess: Any) -> None:
        automatic = (
            _("Guessed: %(guess)s") % {"guess": guess} if guess and not own else _("Let Turnmark guess")
        )
        self.fields[name] = forms.ChoiceField(
            label=label, choices=[("", automatic), *choices.items()], initial=own, required=False
        )
