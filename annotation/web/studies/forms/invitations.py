from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.models.studies import Status
from annotation.studies.invitations.parser import MAX_BYTES, decode_list, read_list
from common.refusal import Refusal

MAX_PROBLEMS = 20


class ListForm(forms.Form):
    text = forms.CharField(
        label=_("Names and addresses"),
        help_text=_(
            "One person a line: an address, or a name and an address. You can paste from a spreadsheet."
        ),
        required=False,
        # Or an error's line number would not count the blank lines at the top.
        strip=False,
        max_length=MAX_BYTES,
        widget=forms.Textarea({"rows": 5, "spellcheck": "false", "placeholder": "Name, name@example.org"}),
    )
    file = forms.FileField(
        label=_("Or a CSV file"), required=False, widget=forms.FileInput({"accept": ".csv,.tsv,.txt"})
    )

    def clean_file(self) -> str:
        file = self.cleaned_data["file"]
        try:
            return decode_list(file.read(MAX_BYTES + 1)) if file else ""
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def clean(self) -> dict[str, Any]:
        people = []
        for source in ("text", "file"):
            reading = read_list(self.cleaned_data.get(source, ""))
            people += reading.people
            for problem in reading.problems[:MAX_PROBLEMS]:
                self.add_error(source, problem)
            if (more := len(reading.problems) - MAX_PROBLEMS) > 0:
                self.add_error(source, _("And %(more)d more.") % {"more": more})
        return {"people": people}


class FilterForm(forms.Form):
    search = forms.CharField(label=_("Name or address"), required=False, max_length=254)
    status = forms.ChoiceField(label=_("Status"), required=False, choices=[("", _("Any")), *Status.choices])
