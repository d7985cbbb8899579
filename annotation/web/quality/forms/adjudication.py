"""The reviewer's forms. They only gather a value: the scheme's validator judges it."""

from typing import Any

from django import forms
from django.utils.html import escape
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from annotation.quality.adjudication.dispute import DisputeCase, ValueRefused
from annotation.quality.adjudication.linked_questions import LinkedCase
from annotation.quality.adjudication.records import MAX_NOTE
from annotation.quality.gold.places import reply_choices
from annotation.schemes.engine import Question
from annotation.schemes.engine.answers import MAX_GROUP_ENTRIES
from annotation.schemes.engine.values import MAX_TEXT, is_blank


def _lines(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows})


class DecisionForm(forms.Form):
    version = forms.CharField(widget=forms.HiddenInput)
    note = forms.CharField(label=gettext_lazy("Note"), required=False, max_length=MAX_NOTE, widget=_lines(2))


class ReturnForm(forms.Form):
    version = forms.CharField(widget=forms.HiddenInput, label="")
    rater = forms.ChoiceField(label=gettext_lazy("Whose work"))
    comment = forms.CharField(label=gettext_lazy("Comment"), max_length=MAX_NOTE, widget=_lines(3))

    def __init__(self, case: DisputeCase, data: Any = None) -> None:
        super().__init__(data, initial={"version": case.version}, auto_id="return_%s")
        names = [(rater.letter, _("Worker %s") % rater.letter) for rater in case.raters]
        self.fields["rater"] = forms.ChoiceField(label=_("Whose work"), choices=[("", ""), *names])


class GoldForm(forms.Form):
    tolerance = forms.IntegerField(label=gettext_lazy("Tolerance"), min_value=0, required=False)
    explanation = forms.CharField(
        label=gettext_lazy("Explanation"), required=False, max_length=MAX_NOTE, widget=_lines(2)
    )

    def __init__(self, case: DisputeCase, data: Any = None) -> None:
        super().__init__(data)
        if gold := case.gold:
            self.initial = {"tolerance": int(gold.tolerance), "explanation": gold.explanation}
            accepted = " / ".join("; ".join(case.in_lines(value)) for value in gold.accepted)
            self.fields["replace"] = forms.BooleanField(
                label=_("Replace the gold that is here"),
                help_text=_("It accepts: %s. The explanation above replaces its own.") % escape(accepted),
                error_messages={"required": _("There is a gold here already. Tick this to replace it.")},
            )
        if case.question.type not in ("scale", "number"):
            del self.fields["tolerance"]


class ExampleForm(forms.Form):
    text = forms.CharField(label=gettext_lazy("Example"), max_length=MAX_NOTE, widget=_lines(6))
    key = forms.RegexField(
        r"^[A-Za-z0-9][A-Za-z0-9_-]*$",
        max_length=60,
        label=gettext_lazy("Key of your scheme"),
        help_text=gettext_lazy("A built-in scheme cannot be changed, so a new key makes a copy of it."),
    )


class ValueForm(forms.Form):
    """An answer that no rater gave. A repeated group has room for one entry more than any rater made."""

    def __init__(self, case: DisputeCase, data: Any = None) -> None:
        super().__init__(data, prefix="other")
        self.case, question = case, case.question
        self.entries: list[dict[str, Question]] = [{"value": question}]
        if question.type == "group":
            most = max((len(rater.value or []) for rater in case.raters), default=0)
            parts = [part for part in question.questions if part.type != "derived" and case.asks(part)]
            count = min(most + 1, MAX_GROUP_ENTRIES)
            self.entries = [{f"{number}-{part.key}": part for part in parts} for number in range(count)]
        for number, entry in enumerate(self.entries, 1):
            for name, part in entry.items():
                self.fields[name] = field = self._field(part)
                field.required = False
                field.label = part.title if part is question else f"{number}. {part.title}"

    @property
    def submit_key(self) -> str:
        """Enter alone would end a text at its first line, or a group at its first field."""
        return "Control+Enter" if self.case.question.type in ("text", "spans", "group") else "Enter"

    def value(self) -> Any:
        entries = [
            {part.key: self._read(part, self.cleaned_data[name]) for name, part in entry.items()}
            for entry in self.entries
        ]
        if self.case.question.type != "group":
            return entries[0][self.case.question.key]
        given = ({key: value for key, value in entry.items() if not is_blank(value)} for entry in entries)
        return [entry for entry in given if entry]

    def _options(self, question: Question) -> dict[str, Any]:
        place = self.case.place
        values: Any = question.values
        if question.type == "turn":
            first = place.index + 1 if question.later_only and place.index is not None else 0
            turns = list(enumerate(place.turns))[first:]
            values = [index for index, turn in turns if question.points_to in ("turn", turn["role"])]
        elif question.type == "persona_line":
            values = range(len(place.persona_lines))
        elif question.type == "alternative":
            values = reply_choices(place)
        return {str(value): value for value in values}

    def _field(self, question: Question) -> forms.Field:
        match question.type:
            case "number":
                return forms.IntegerField()
            case "date":
                return forms.CharField(widget=forms.DateInput({"type": "date"}))
            case "text":
                return forms.CharField(max_length=MAX_TEXT, widget=_lines(3))
            case "spans":
                hint = _("One quote a line. Select words in the turn to add them.")
                return forms.CharField(help_text=hint, widget=forms.Textarea({"rows": 3, "data-quotes": ""}))
            case "multi":
                choices = [(choice.key, choice.name) for choice in question.choices]
                return forms.MultipleChoiceField(choices=choices, widget=forms.CheckboxSelectMultiple)
        options = self._options(question).items()
        names = [(name, self.case.in_lines(value, question)[0]) for name, value in options]
        return forms.ChoiceField(choices=[("", ""), *names])

    def _read(self, question: Question, given: Any) -> Any:
        if is_blank(given):
            return None
        if question.type == "spans":
            return [self._span(line.strip()) for line in given.splitlines() if line.strip()]
        return (
            given if question.type in ("number", "date", "text", "multi") else self._options(question)[given]
        )

    def _span(self, quote: str) -> dict[str, int]:
        text = self.case.place.turn["text"]
        if (start := text.find(quote)) < 0:
            raise ValueRefused(_("A quote is not in the turn. Copy its words exactly, one quote a line."))
        if text.find(quote, start + 1) >= 0:
            raise ValueRefused(_("A quote is in the turn more than once. Add some of the words around it."))
        return {"start": start, "end": start + len(quote)}


class LinkedForm(ValueForm):
    """Answers to all the linked questions. It starts from what is decided or unanimous."""

    def __init__(self, linked: LinkedCase, data: Any = None) -> None:
        super().__init__(linked.case, data)
        self.linked, self.initial = linked, dict(linked.known)
        self.leaves = {key: self.case.scheme.leaves[key] for key in linked.keys}
        self.fields = {key: self._field(question) for key, question in self.leaves.items()}
        for key, field in self.fields.items():
            field.required, field.label = False, self.leaves[key].title

    def value(self) -> Any:
        values = {key: self._read(question, self.cleaned_data[key]) for key, question in self.leaves.items()}
        values = {key: value for key, value in values.items() if value is not None}
        # The fields of questions that the first answer rules out are still on the page.
        return {key: values[key] for key in self.linked.asked(values) if key in values}
