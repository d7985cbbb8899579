"""The gold pages' forms. An accepted answer is entered in the way that suits its question."""

from contextlib import suppress
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from annotation.labelling.answers.display import in_words_at
from annotation.models.quality import Gold
from annotation.quality.gold.from_labels import MAX_CONVERSATIONS, MAX_SEED
from annotation.quality.gold.places import DEFAULT_OVERLAP, fitted
from annotation.quality.gold.services import MAX_EXPLANATION, MAX_RATE
from annotation.schemes.engine import Question
from annotation.schemes.engine.questions import TIE
from annotation.schemes.engine.values import Place, Unfit
from common.bulk import as_json


class RateForm(forms.Form):
    percent = forms.FloatField(
        label=_("Per cent of a worker's items"),
        min_value=0,
        max_value=round(100 * MAX_RATE),
        help_text=_("10 is usual. At 0, no gold items are mixed in."),
    )


class FromLabelsForm(forms.Form):
    conversations = forms.IntegerField(
        label=_("Conversations"), min_value=1, max_value=MAX_CONVERSATIONS, initial=10
    )
    seed = forms.IntegerField(label=_("Seed"), min_value=0, max_value=MAX_SEED, initial=0)
    question = forms.ChoiceField(label=_("Question"), required=False)

    def __init__(self, data: Any, questions: dict[str, Question]) -> None:
        super().__init__(data)
        choices = [("", _("All")), *((key, question.title) for key, question in questions.items())]
        self.fields["question"].choices = choices  # type: ignore[attr-defined]


class GoldForm(forms.Form):
    """Cleans to the `accepted`, `tolerance` and `explanation` that the verbs take."""

    def __init__(self, data: Any, question: Question, place: Place, gold: Gold | None) -> None:
        super().__init__(data)
        self.question, self.place = question, place
        self.stored: list[Any] = gold.accepted if gold else []
        self.options = {as_json(value): value for value in _listed_answers(question, place)}
        if question.type in ("multi", "spans"):
            self._add_lists()
        else:
            self._add_values()
        self._add_tolerance(gold)
        self.fields["explanation"] = forms.CharField(
            label=_("Explanation"),
            required=False,
            max_length=MAX_EXPLANATION,
            initial=gold.explanation if gold else "",
            help_text=_("Why this is right, for leads and reviewers. Workers do not see it."),
            widget=forms.Textarea({"rows": 3}),
        )

    def _checkboxes(self, values: list[Any], **settings: Any) -> forms.Field:
        choices = [(key, answer_in_words(self.question, v, self.place)) for key, v in self.options.items()]
        initial = [as_json(value) for value in values]
        widget = forms.CheckboxSelectMultiple
        return forms.MultipleChoiceField(choices=choices, initial=initial, widget=widget, **settings)

    def _add_values(self) -> None:
        label = _("Accepted answers")
        if self.options:
            hint = _("Tick every answer that counts as right.")
            self.fields["accepted"] = self._checkboxes(self.stored, label=label, help_text=hint)
        else:
            initial, hint = ", ".join(map(str, self.stored)), _("Put a comma between them.")
            self.fields["accepted"] = forms.CharField(label=label, initial=initial, help_text=hint)

    def _add_lists(self) -> None:
        """Each accepted answer is itself a list, so each gets a field, and there is one to spare."""
        values: list[Any] = [*self.stored, []]
        for number, value in enumerate(values):
            settings: dict[str, Any] = {
                "label": _("Another accepted answer") if number else _("Accepted answer"),
                "required": not number,
            }
            if self.question.type == "multi":
                field = self._checkboxes(value, help_text=_("A worker must tick exactly these."), **settings)
            else:
                field = forms.CharField(
                    initial="\n".join(self.place.turn["text"][s["start"] : s["end"]] for s in value),
                    help_text=_("Copy the words from the turn's raw text, one stretch on each line."),
                    widget=forms.Textarea({"rows": 2}),
                    **settings,
                )
            self.fields[f"accepted_{number}"] = field

    def _add_tolerance(self, gold: Gold | None) -> None:
        if self.question.type == "spans":
            self.fields["tolerance"] = forms.FloatField(
                label=_("Least overlap"),
                min_value=0.01,
                max_value=1,
                initial=gold.tolerance if gold else DEFAULT_OVERLAP,
                help_text=_("The characters that both mark, as a share of those that either does."),
            )
        elif self.question.type in ("scale", "number"):
            self.fields["tolerance"] = forms.FloatField(
                label=_("Tolerance"),
                min_value=0,
                initial=gold.tolerance if gold else 0,
                help_text=_("An answer this far from an accepted one is also right."),
            )

    def clean(self) -> dict[str, Any]:
        given, accepted = self.cleaned_data, []
        for number, name in enumerate(self.fields):
            if name.startswith("accepted") and given.get(name):
                try:
                    accepted += self._answers(given[name], number)
                except forms.ValidationError as error:
                    self.add_error(name, error)
        explanation = given.get("explanation", "")
        return {"accepted": accepted, "tolerance": given.get("tolerance", 0), "explanation": explanation}

    def _answers(self, entry: Any, number: int) -> list[Any]:
        if self.question.type == "spans":
            # Words that come twice in the turn could not be found again.
            initial = self.fields[f"accepted_{number}"].initial
            if initial.split() == entry.split():
                return [self.stored[number]]
            return [[self._span(line.strip()) for line in entry.splitlines() if line.strip()]]
        if self.options:
            values = [self.options[key] for key in entry]
            return [values] if self.question.type == "multi" else values
        parts = [part.strip() for part in entry.split(",") if part.strip()]
        return parts if self.question.type == "date" else [forms.IntegerField().clean(part) for part in parts]

    def _span(self, words: str) -> dict[str, int]:
        text = self.place.turn["text"]
        if words not in text:
            raise forms.ValidationError(gettext("A line is not in the turn. Copy the words exactly."))
        if text.count(words) > 1:
            raise forms.ValidationError(gettext("A line comes twice in the turn. Add a word to it."))
        return {"start": text.index(words), "end": text.index(words) + len(words)}


def answer_in_words(question: Question, value: Any, place: Place) -> str:
    if value is None:
        return gettext("No answer")
    if question.type == "scale" and value in question.points:
        return f"{value}: {question.points[value]}"
    if question.type in ("spans", "persona_line"):
        return in_words_at(question, value, place)
    return question.describe(value)


def _listed_answers(question: Question, place: Place) -> list[Any]:
    if question.type not in ("turn", "persona_line", "alternative"):
        return list(question.values)
    most = max(len(place.turns), len(place.persona_lines), len(place.turn.get("alternatives", [])) + 1)
    fitting = []
    for value in [*range(most), TIE]:
        with suppress(Unfit):
            fitting.append(fitted(question, value, place))
    return fitting
