from uuid import uuid4

from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.models.pay import Adjustment, PaymentMethod
from common.bounds import form_field


class PreviewForm(forms.Form):
    way = forms.ChoiceField(choices=PaymentMethod.choices)
    currency = forms.CharField(max_length=3, required=False)


class AdjustmentForm(forms.Form):
    is_payment = forms.ChoiceField(
        label=_("This amount"),
        choices=[("no", _("Changes what they earned")), ("yes", _("Was paid outside the ledger"))],
        help_text=_("A reward that you approved on Prolific counts as paid by itself."),
        required=False,
        widget=forms.RadioSelect,
    )
    amount = form_field(Adjustment, "amount", help_text=_("Such as 1.50. A negative amount takes off."))
    reason = form_field(Adjustment, "reason", help_text=_("Only leads see it."))
    key = form_field(Adjustment, "key", widget=forms.HiddenInput, help_text="", initial=uuid4)

    def clean_is_payment(self) -> bool:
        return self.cleaned_data["is_payment"] == "yes"
