from typing import Any, Self

from django import forms
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field, model_validator

from annotation.editor.copies import Edit
from annotation.schemes.engine.yaml_syntax import MOST_BYTES, Unreadable, decode


class ImportForm(forms.Form):
    file = forms.FileField(
        label=_("Scheme file"),
        help_text=_("A YAML file, such as one downloaded from a codebook."),
        widget=forms.FileInput(attrs={"accept": ".yaml,.yml,.json,.txt"}),
    )

    def clean_file(self) -> str:
        """Only a file that is not text is turned away. Any other fault is mended in the editor."""
        try:
            return decode(self.cleaned_data["file"].read(MOST_BYTES + 1))
        except Unreadable as unreadable:
            raise forms.ValidationError([str(fault) for fault in unreadable.faults]) from None


class Autosave(BaseModel):
    """The script sends JSON, since a large scheme has more fields than Django lets a form have."""

    data: dict[str, Any]
    yaml: Any = None
    seen: int = Field(default=0, ge=0, lt=2**31)
    tab: str = Field(pattern=r"^[A-Za-z0-9]{1,40}$")
    sequence: int = Field(ge=1, lt=2**31)

    # By hand, since pydantic refuses a lone surrogate, and the editor must keep one and point to it.
    @model_validator(mode="after")
    def _yaml_is_text(self) -> Self:
        if not isinstance(self.yaml, str | None):
            raise ValueError("`yaml` must be text")
        return self

    @property
    def edit(self) -> Edit:
        return Edit(self.data, self.yaml)
