from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.crowd.platforms.declining import MAX_NOTE
from annotation.crowd.platforms.grounds import Ground


class TokenForm(forms.Form):
    token = forms.CharField(
        label=_("API token"),
        help_text=_("Make one among the API tokens of your Prolific account. It is not shown again."),
        widget=forms.PasswordInput(attrs={"autocomplete": "off"}),
    )


class DeclineForm(forms.Form):
    ground = forms.ChoiceField(label=_("Ground"), widget=forms.RadioSelect)
    action = forms.ChoiceField(label=_("What to do"), widget=forms.RadioSelect, initial="return")
    note = forms.CharField(
        label=_("A note for the worker"),
        help_text=_("They get it through Prolific, after the ground and what the record shows."),
        required=False,
        max_length=MAX_NOTE,
        widget=forms.Textarea(attrs={"rows": 3}),
    )
    confirm = forms.BooleanField(label=_("I have looked at this submission, and know this cannot be undone"))

    def __init__(self, data: Any, grounds: list[Ground]) -> None:
        super().__init__(data)
        actions = [("return", _("Ask the worker to return it"))]
        if any(ground.category for ground in grounds):
            actions.append(("reject", _("Reject it, which counts against them on Prolific")))
        choices = {"ground": [(ground.key, ground.title) for ground in grounds], "action": actions}
        for name, offered in choices.items():
            self.fields[name].choices = offered  # type: ignore[attr-defined]
