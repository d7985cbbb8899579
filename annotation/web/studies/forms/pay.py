from uuid import uuid4

from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.models.pay import Way
from annotation.studies.pay.adjustments import LARGEST_ADJUSTMENT


class PreviewForm(forms.Form):
    way = forms.ChoiceField(choices=Way.choices)
    currency = forms.CharField(max_length=3, required=False)


class AdjustmentForm(forms.Form):
    is_payment = forms.ChoiceField(
        label=_("This amount"),
        choices=[("no", _("Changes what they earned")), ("yes", _("Was paid outside the ledger"))],
        help_text=_("A reward that you approved on Prolific counts as paid by itself."),
        required=False,
        widget=forms.RadioSelect,
    )
    amount = forms.DecimalField(
        label=_("Amount"),
        help_text=_("Such as 1.50. A negative amount takes off."),
        decimal_places=2,
        min_value=-LARGEST_ADJUSTMENT,
        max_value=LARGEST_ADJUSTMENT,
    )
    reason = forms.CharField(label=_("Reason"), help_text=_("Only leads see it."), max_length=300)
    key = forms.CharField(widget=forms.HiddenInput, max_length=64, initial=uuid4)

    def clean_is_payment(self) -> bool:
        return self.cleaned_data["is_payment"] == "yes"
