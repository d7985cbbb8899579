from typing import Any

from django import forms
from django.core import signing
from django.utils.translation import gettext_lazy as _

from annotation.models.studies import Study
from annotation.studies.checks.messages import MAX_TEXT
from annotation.studies.checks.survey import SurveyQuestion, as_text, from_text
from annotation.studies.checks.survey_responses import options_of
from common.refusal import Refusal

MAX_ANSWER = 5000


class Words(forms.CharField):
    def to_python(self, value: Any) -> str:
        # A browser counts a line break as one character, and sends it as two.
        return (super().to_python(value) or "").replace("\r\n", "\n")


def _box(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "dir": "auto"})


class MessageForm(forms.Form):
    text = Words(label=_("Your message"), max_length=MAX_TEXT, widget=_box(4))


class SurveyForm(forms.Form):
    """Every question may be left out. The page carries its questions, since the lead may change them."""

    def __init__(self, data: Any, *, study: Study) -> None:
        super().__init__(data, prefix="survey", label_suffix="")
        signer = signing.Signer(salt=f"survey {study.pk}")
        try:
            self.questions: list[SurveyQuestion] = signer.unsign_object((data or {}).get("asked", ""))
        except signing.BadSignature:
            self.questions = study.survey
        self.asked = signer.sign_object(self.questions, compress=True)
        for question in self.questions:
            shared: dict[str, Any] = {"label": question["prompt"], "required": False}
            if question["type"] == "text":
                self.fields[question["key"]] = Words(max_length=MAX_ANSWER, widget=_box(4), **shared)
            else:
                self.fields[question["key"]] = forms.TypedChoiceField(
                    choices=options_of(question),
                    coerce=int if question["type"] == "scale" else str,
                    widget=forms.RadioSelect,
                    **shared,
                )

    def answers(self) -> dict[str, Any]:
        return {key: value for key, value in self.cleaned_data.items() if value != ""}


class SurveyEditForm(forms.Form):
    questions = Words(label=_("Questions"), required=False, max_length=200_000, widget=_box(22))

    def __init__(self, data: Any, *, current: list[SurveyQuestion], shown: list[SurveyQuestion]) -> None:
        super().__init__(data, initial={"questions": as_text(shown)})
        self.current = current

    def clean_questions(self) -> list[SurveyQuestion]:
        try:
            return from_text(self.cleaned_data["questions"], self.current)
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None
