from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.models import Project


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
