from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.models import Project
from annotation.models.batches import Batch
from annotation.models.collections import CollectionMode
from annotation.models.pairs import PairSetup
from annotation.studies.collections.pairs.design import RULES
from common.bounds import BoundedForm
from datasets.models import MaskingMode


class CollectionSettingsForm(BoundedForm):
    class Meta(BoundedForm.Meta):
        model = Batch
        fields = ["name", "instructions"]
        widgets = {"instructions": forms.Textarea({"rows": 4})}
        help_texts = {
            "name": _("Participants see it."),
            "instructions": _("Participants read these before they start."),
        }


class NewCollectionForm(CollectionSettingsForm):
    way = forms.ChoiceField(label=_("How to gather them"), choices=CollectionMode.choices)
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


class RulesForm(BoundedForm):
    class Meta(BoundedForm.Meta):
        model = PairSetup
        fields = RULES
        help_texts = {
            "least_turns": _("Once both have sent this many messages, either may finish."),
            "wait_minutes": _("The wait is paid. After it, they get the code for no work."),
            "turn_minutes": _("The chat ends if a message takes longer."),
            "silence_seconds": _("The chat ends if a page is closed or offline for longer."),
        }


class PoolForm(forms.Form):
    personas = forms.CharField(
        label=_("Personas"),
        help_text=_("One sentence a line, with an empty line before the next persona."),
        widget=forms.Textarea({"rows": 16}),
    )


class PoolImportForm(forms.Form):
    file = forms.FileField(
        label=_("A file of personas"),
        help_text=_("Text as above, a JSON list, or Persona-Chat's numbered lines. Up to 2 MB."),
    )
    replace = forms.BooleanField(label=_("Replace the pool, instead of adding to it"), required=False)
