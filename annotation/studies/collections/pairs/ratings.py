"""What partners are asked about each other: the `persona` scheme's scales, worded for a person."""

from django import forms
from django.utils.translation import gettext_lazy as _


def _scale(label: object, *points: object) -> forms.TypedChoiceField:
    choices = list(enumerate(points, 1))
    return forms.TypedChoiceField(label=label, choices=choices, coerce=int, widget=forms.RadioSelect)  # type: ignore[arg-type]


class RatingForm(forms.Form):
    fluency = _scale(
        _("How well formed was your partner's language?"),
        _("Mostly cannot be understood"),
        _("Many errors, which get in the way"),
        _("Some errors, but the meaning is plain"),
        _("A slip or two"),
        _("Reads smoothly throughout"),
    )
    engagement = _scale(
        _("How much would you want to keep talking to them?"),
        _("Kills the conversation"),
        _("Answers, and adds nothing"),
        _("Interesting now and then"),
        _("Mostly gives you something to reply to"),
        _("Draws you in from start to finish"),
    )
    persona_consistency = _scale(
        _("How well did they keep to one character?"),
        _("Seems to be someone else altogether"),
        _("Goes against what they said more than once"),
        _("Goes against it once, plainly"),
        _("One doubtful detail"),
        _("Everything fits"),
    )
    human_likeness = _scale(
        _("How much did they sound like a person?"),
        _("Plainly a machine throughout"),
        _("Mostly mechanical"),
        _("Could be either"),
        _("Like a person, but for a moment or two"),
        _("Could not be told from a person"),
    )
