from typing import Any

from django import forms
from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from common.bounds import form_field
from common.refusal import Refusal
from common.stale_forms import merge_edits
from datasets import content_warnings
from datasets.formats import limits
from datasets.models import Conversation, Dataset, MaskingMode
from datasets.policy import LISTS, SETTINGS, checked_list

PASTED_NAME = "pasted.txt"


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class _FilesField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        if empty := [file.name for file in data or () if not file.size]:
            raise forms.ValidationError(gettext("%(name)s is empty."), params={"name": empty[0]})
        return list(data or ())


class _ListField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        widget = forms.Textarea({"rows": 4, "autocomplete": "off", "spellcheck": "false"})
        super().__init__(required=False, widget=widget, **options)

    def clean(self, value: Any) -> list[str]:
        try:
            return checked_list([value or ""])
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None


class FilesForm(forms.Form):
    files = _FilesField(  # type: ignore[assignment]
        label=_("Files"),
        required=False,
        widget=_FilesInput(
            {
                "data-most": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
                "data-most-bytes": limits.MAX_FILE_BYTES,
            }
        ),
    )
    pasted = forms.CharField(
        label=_("Transcript"),
        help_text=_("Start each turn with who speaks, such as “User:” and “Assistant:”."),
        required=False,
        widget=forms.Textarea({"rows": 8, "autocomplete": "off", "spellcheck": "false"}),
    )

    def clean(self) -> None:
        if "files" not in self.cleaned_data or "pasted" not in self.cleaned_data:
            return
        files: list[File] = self.cleaned_data["files"]
        if pasted := self.cleaned_data["pasted"]:
            # Browsers send every line end as CRLF.
            files.append(ContentFile(pasted.replace("\r\n", "\n").encode(), name=PASTED_NAME))
        if not files:
            self.add_error("files", gettext("Choose one or more files, or paste a transcript."))

    def new_dataset(self) -> dict[str, Any]:
        return {}


class _SettingsFields(forms.Form):
    name = form_field(Dataset, "name")
    masks_places = forms.BooleanField(
        label=_("Mask all places and organisations"),
        help_text=_(
            "Full masking always covers a workplace, school, clinic or small town that is tied to someone."
        ),
        required=False,
    )
    masks_public_names = forms.BooleanField(
        label=_("Mask public figures too"),
        help_text=_("With Full masking. Workers then cannot check what a reply says about a famous person."),
        required=False,
    )
    requires_review = forms.BooleanField(
        label=_("Review the masks before labelling"),
        help_text=_("Workers and exports get a conversation once someone with the privacy grant accepts it."),
        required=False,
    )
    always_mask = _ListField(
        label=_("Always mask"), help_text=_("One name or phrase a line, such as your participants' names.")
    )
    never_mask = _ListField(
        label=_("Never mask"), help_text=_("One name or phrase a line, such as your product's name.")
    )

    def masking_settings(self) -> dict[str, Any]:
        return {key: self.cleaned_data[key] for key in SETTINGS if key in self.fields}


class SettingsForm(_SettingsFields):
    def __init__(self, data: Any, *, dataset: Dataset, shows_lists: bool) -> None:
        initial = {key: getattr(dataset, key) for key in ("name", *SETTINGS)}
        super().__init__(data, initial=initial | {key: "\n".join(initial[key]) for key in LISTS})
        for key in () if shows_lists else LISTS:
            del self.fields[key]


class ContentWarningForm(forms.Form):
    warning = forms.CharField(
        label=_("What to warn of"),
        help_text=_(
            "Workers in every batch read this before they see the conversation, "
            "and may decline it at no cost."
        ),
        required=False,
        max_length=content_warnings.MAX_LENGTH,
        widget=forms.TextInput({"dir": "auto"}),
    )

    def __init__(self, data: Any, *, conversation: Conversation) -> None:
        stored = conversation.meta.get(content_warnings.KEY)
        super().__init__(data, initial={"warning": stored if isinstance(stored, str) else ""})
        merge_edits(self)


class NewDatasetForm(_SettingsFields, FilesForm):
    # Not the file's name, which may be a person's.
    name = form_field(Dataset, "name", help_text=_("Exports carry it."), initial=_("Chats"))
    masking = forms.ChoiceField(
        label=_("Masking"),
        help_text=_(
            "Patterns only masks links, e-mail and street addresses, handles, secret keys, and phone, card, "
            "bank and id numbers. Full also masks private people's names, in any language, with a model "
            "that is downloaded once (1.1 GB). The choice cannot be changed later."
        ),
        choices=MaskingMode,
        initial=MaskingMode.FULL,
        widget=forms.RadioSelect,
    )

    def new_dataset(self) -> dict[str, Any]:
        return {key: self.cleaned_data[key] for key in ("name", "masking")} | self.masking_settings()
