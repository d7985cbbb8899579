from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.workbench.models import FlagKind

MAX_REASON = 1000


class SkipForm(forms.Form):
    reason = forms.CharField(label=_("Reason"), max_length=MAX_REASON)


class FlagForm(SkipForm):
    kind = forms.ChoiceField(label=_("What is wrong"), choices=FlagKind.choices)
