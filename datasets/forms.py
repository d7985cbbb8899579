from typing import Any

from django import forms
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from datasets.lifecycle import MAX_NAME_LENGTH
from datasets.masking import NAMES_ARE_MASKED
from datasets.models import MaskingMode

_MASKING_HELP = _(
    "Masking replaces links, e-mail addresses, phone numbers and card, bank and id numbers with tokens "
    "before anyone sees the text. It cannot be changed later."
)
_NO_NAMES_HELP = _("Names are not masked in any mode, so Full and Patterns only give the same result.")


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class _FilesField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        if not data:
            raise forms.ValidationError(gettext("Choose one or more files."))
        if empty := [file.name for file in data if not file.size]:
            raise forms.ValidationError(gettext("%(name)s is empty."), params={"name": empty[0]})
        return list(data)


class FilesForm(forms.Form):
    files = _FilesField(  # type: ignore[assignment]
        label=_("Files"),
        widget=_FilesInput(attrs={"data-most": settings.DATA_UPLOAD_MAX_NUMBER_FILES}),
    )


class NameForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=MAX_NAME_LENGTH)


class NewDatasetForm(NameForm, FilesForm):
    masking = forms.ChoiceField(
        label=_("Masking"), choices=MaskingMode, initial=MaskingMode.FULL, widget=forms.RadioSelect
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["masking"].help_text = f"{_MASKING_HELP} {'' if NAMES_ARE_MASKED else _NO_NAMES_HELP}"
