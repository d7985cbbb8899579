from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.models import Project
from annotation.collect.models import Way
from datasets.models import MaskingMode


class CollectionSettingsForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=200, help_text=_("Participants see it."))
    instructions = forms.CharField(
        label=_("Instructions"),
        required=False,
        max_length=20_000,
        widget=forms.Textarea({"rows": 4}),
        help_text=_("Participants read these before they start."),
    )


class NewCollectionForm(CollectionSettingsForm):
    way = forms.ChoiceField(label=_("How to gather them"), choices=Way.choices)
    dataset: Any = forms.ModelChoiceField(
        None,
        label=_("Store them in"),
        required=False,
        empty_label=_("A new dataset"),
        help_text=_("A dataset that you already have keeps its own masking and review."),
    )
    masking = forms.ChoiceField(
        label=_("Masking for a new dataset"),
        choices=MaskingMode.choices,
        initial=MaskingMode.FULL,
        help_text=_("Full masks names too. Patterns only masks such things as addresses and numbers."),
    )
    requires_review = forms.BooleanField(label=_("Review the masks before labelling"), required=False)

    def __init__(self, data: Any, *, project: Project) -> None:
        super().__init__(data)
        choice: Any = self.fields["dataset"]
        choice.queryset = project.datasets.order_by("-pk")
