from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.collect.pairs.designing import RULES
from annotation.collect.pairs.models import PairSetup


class RulesForm(forms.ModelForm):
    class Meta:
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
