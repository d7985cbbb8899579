from typing import Any, cast

from django import forms
from django.template.defaultfilters import date
from django.utils.translation import gettext_lazy as _

from annotation.privacy.originals import MOST_DAYS
from datasets.formats.people import person_titles
from datasets.formats.records import MAX_NAME_LENGTH
from datasets.metadata import meta_keys
from datasets.models import Dataset, Upload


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


class ErasureForm(ConfirmationForm):
    copies = forms.BooleanField(label=_("Erase the copies too"), initial=True, required=False)
    field_order = ["copies", "confirm"]

    def __init__(self, *args: Any, has_copies: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not has_copies:
            del self.fields["copies"]


class ContributorErasureForm(ErasureForm):
    similar = forms.MultipleChoiceField(
        label=_("Erase these too, if they are the same person"),
        help_text=_("Their ids differ only in case."),
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    field_order = ["similar", "copies", "confirm"]

    def __init__(self, *args: Any, similar: list[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        cast(forms.MultipleChoiceField, self.fields["similar"]).choices = [(each, each) for each in similar]
        if not similar:
            del self.fields["similar"]


class PersonFieldForm(forms.Form):
    field = forms.ChoiceField(label=_("Metadata field that names the person"))
    replace = forms.BooleanField(label=_("Also where a conversation names a person already"), required=False)

    def __init__(self, *args: Any, dataset: Dataset, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.keys = meta_keys(dataset)
        self.initial["field"] = next(iter(person_titles(self.keys)), "")
        cast(forms.ChoiceField, self.fields["field"]).choices = [
            ("", "—"),
            *zip(self.keys, self.keys, strict=True),
        ]


class FilePersonForm(forms.Form):
    upload: "forms.ModelChoiceField[Upload]" = forms.ModelChoiceField(None, label=_("File"), empty_label="—")
    person = forms.CharField(
        label=_("Person's id"),
        help_text=_(
            "What you would type to erase them. Pages show a pseudonym for it, unless masking is off."
        ),
        max_length=MAX_NAME_LENGTH,
        widget=forms.TextInput(attrs={"autocomplete": "off"}),
    )
    replace = forms.BooleanField(label=_("Also where a conversation names a person already"), required=False)

    def __init__(self, *args: Any, dataset: Dataset, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # It shares a page with the other form, and a field's name.
        self.auto_id = "file_%s"
        self.uploads = dataset.uploads.filter(conversation_count__gt=0).order_by("pk")
        field = cast("forms.ModelChoiceField[Upload]", self.fields["upload"])
        field.queryset = self.uploads
        # Account exports all have the same name.
        field.label_from_instance = lambda upload: (  # type: ignore[method-assign, assignment]
            f"{upload.name} · {date(upload.created_at, 'j M Y, H:i')} · {upload.conversation_count:,}"
        )


class ContributorForm(forms.Form):
    contributor = forms.CharField(
        label=_("Contributor's id"),
        help_text=_("As any file gives it, or as any page shows it."),
        max_length=1000,
        widget=forms.TextInput(attrs={"autocomplete": "off"}),
    )
