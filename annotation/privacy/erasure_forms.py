from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.models import Project
from annotation.privacy.originals import MOST_DAYS


class KeepingForm(forms.Form):
    days = forms.IntegerField(
        label=_("Days to keep the originals"),
        help_text=_("Counted from each file's import. Leave it empty to keep them. 0 purges them at once."),
        min_value=0,
        max_value=MOST_DAYS,
        required=False,
    )


class ConfirmationForm(forms.Form):
    confirm = forms.BooleanField(
        label=_("I understand that this cannot be undone"),
        error_messages={"required": _("Tick the box to go on.")},
    )


class ContributorForm(forms.Form):
    contributor = forms.CharField(
        label=_("Contributor's id"),
        help_text=_("As it is in your file, or as a conversation's page shows it."),
        max_length=1000,
        widget=forms.TextInput(attrs={"autocomplete": "off"}),
    )


class ProjectNameForm(forms.Form):
    name = forms.CharField(
        label=_("Type the project's name"), widget=forms.TextInput(attrs={"autocomplete": "off"})
    )

    def __init__(self, *args: Any, project: Project, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._project = project

    def clean_name(self) -> str:
        # A page shows any run of spaces as one.
        if self.cleaned_data["name"].split() != self._project.name.split():
            raise forms.ValidationError(_("That is not this project's name."))
        return self._project.name
