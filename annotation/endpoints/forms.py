from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from accounts.refusal import Refusal
from annotation.endpoints.keeping import checked_address

PRICE: dict[str, Any] = {"min_value": 0, "max_digits": 10, "decimal_places": 4}
CONTEXT_SIZE: dict[str, Any] = {"min_value": 256, "max_value": 10**8, "required": False}


class EndpointForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100, help_text=_("Participants do not see it."))
    base_url = forms.CharField(
        label=_("Address"), max_length=500, help_text=_("The server's base address. It often ends in /v1.")
    )
    model = forms.CharField(label=_("Model"), max_length=200, help_text=_("As the server spells it."))
    key = forms.CharField(
        label=_("Key"),
        max_length=4000,
        required=False,
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
        help_text=_("Stored encrypted and never shown again. A server of your own may need none."),
    )
    removes_key = forms.BooleanField(label=_("Remove the stored key"), required=False)
    input_price = forms.DecimalField(label=_("Price of a million tokens sent"), initial=0, **PRICE)
    output_price = forms.DecimalField(
        label=_("Price of a million tokens received"),
        initial=0,
        help_text=_("Estimates and spending limits rest on these prices."),
        **PRICE,
    )
    context_size = forms.IntegerField(
        label=_("Context size, in tokens"),
        help_text=_("Longer requests are not sent. Set it for Ollama, which would drop the oldest messages."),
        **CONTEXT_SIZE,
    )

    def __init__(self, *args: Any, has_key: bool = False, **options: Any) -> None:
        super().__init__(*args, **options)
        if has_key:
            self.fields["key"].help_text = _("A key is stored. Leave this empty to keep it.")
        else:
            del self.fields["removes_key"]

    def clean_base_url(self) -> str:
        try:
            return checked_address(self.cleaned_data["base_url"])
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def settings(self) -> dict[str, Any]:
        fields = dict(self.cleaned_data)
        if not fields.pop("removes_key", False) and not fields["key"]:
            del fields["key"]
        return fields
