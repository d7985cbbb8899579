"""The set-up form. It only reads values: `set_up_study` judges them."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.forms.models import model_to_dict
from django.utils.translation import gettext_lazy as _

from annotation.models.batches import BatchState
from annotation.models.collections import collection_of
from annotation.models.studies import Outcome, Platform, Study
from annotation.studies.checks.survey import DEFAULT_SURVEY
from annotation.studies.launch.consent import starter_text, starter_text_for_collecting
from annotation.studies.launch.funnel import outcomes_of
from annotation.studies.launch.pay_terms import PayChange
from annotation.studies.launch.prolific_codes import ON_PROLIFIC
from annotation.studies.launch.services import FOR_LABELLING, SETTINGS, USUAL_HOURLY, new_code
from annotation.studies.launch.validation import PARAMETERS, BadStudy
from common.bounds import BoundedForm

STARTING_MINUTES = 15
STARTING_PASS_MARK = 70


def _tick(label: Any, help_text: Any = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


class StudyForm(BoundedForm):
    platform_study_id = forms.CharField(
        label=_("The study's id on the platform"),
        help_text=_("It is in the address of the study's page there. You can add or correct it later."),
        required=False,
    )
    parameters_participant = forms.CharField(label=_("Parameter for the worker"), required=False)
    parameters_submission = forms.CharField(label=_("Parameter for the submission"), required=False)
    parameters_study = forms.CharField(label=_("Parameter for the study"), required=False)

    asks_consent = _tick(_("Ask for consent"))
    consent_text = forms.CharField(
        label=_("Consent text"),
        help_text=_("Markdown. Fill in each [[blank]]. Changed words are saved as a new version."),
        required=False,
        widget=forms.Textarea({"rows": 14}),
    )
    has_qualification = _tick(_("Qualification, which carries over to the project's later batches"))
    pass_mark = forms.FloatField(
        label=_("Pass mark, in per cent"), min_value=1, max_value=100, required=False
    )
    has_survey = _tick(
        _("Exit survey"), _("It starts with five questions, which you can change once the study is saved.")
    )

    currency = forms.CharField(label=_("Currency"))
    pay_change = forms.ChoiceField(
        label=_("If you change the pay or the currency, what is it?"),
        help_text=_("If the pay above is right already, a correction for everyone gives it to all."),
        choices=PayChange.choices,
        widget=forms.RadioSelect,
        required=False,
    )

    class Meta(BoundedForm.Meta):
        model = Study
        fields = [name for name in SETTINGS if name not in ("parameters", "endings", "survey")]
        widgets = {"platform": forms.RadioSelect}
        labels = {
            "platform": _("Where workers come from"),
            "has_practice": _("Practice, with feedback on each turn"),
            "tries": _("Tries"),
            "quota_minutes": _("Minutes of work"),
            "quota_turns": _("Or turns"),
            "seconds_per_turn": _("Seconds for a turn"),
            "minimum_hourly": _("Minimum for an hour"),
        }
        help_texts = {
            "requires_signed_link": _("Needs Prolific's “secure external URL”, which some workspaces have."),
            "seconds_per_turn": _("Your guess, which turns minutes into a quota of turns."),
            "places": _("Participations in all. Empty: no limit."),
            "submissions_each": _("As on the platform."),
            "minimum_hourly": _("Empty: Prolific's, which is 8 USD or 6 GBP."),
            "target_hourly": _("Empty: what Prolific advises, 12 USD or 9 GBP."),
            "fee_percent": _("What it adds to the pay, with any tax. It is used for the estimate only."),
        }

    def __init__(self, data: Any, *, study: Study | None) -> None:
        self.study = study
        super().__init__(data, initial=_initial(study))
        for name in ("minimum_hourly", "target_hourly", "fee_percent"):
            self.fields[name].required = False
        if collection_of(study):
            for name in (
                *FOR_LABELLING,
                "has_qualification",
                "tries",
                "failures_to_stop",
                "seconds_per_turn",
            ):
                del self.fields[name]
        for outcome in Outcome:
            self.fields[f"endings_{outcome}_code"] = forms.CharField(label=_("Code"), required=False)
            self.fields[f"endings_{outcome}_url"] = forms.CharField(label=_("Return address"), required=False)

    def dependents(self) -> dict[str, list[str]]:
        of_platform = ("platform_", "parameters_", "endings_", "requires_signed_link", "fee_percent")
        return {
            "currency": ["reward", "minimum_hourly", "target_hourly", "pay_change"],
            "reward": ["pay_change"],
            "platform": [name for name in self.fields if name.startswith(of_platform)],
            "quota_minutes": ["quota_turns", "reward"],
            "quota_turns": ["reward"],
            "asks_consent": ["consent_text"],
            "has_qualification": ["pass_mark", "tries"],
            "attention_checks": ["failures_to_stop"],
        }

    def endings(self) -> Iterator[dict[str, Any]]:
        for outcome in outcomes_of(self.study):
            fields = [self[f"endings_{outcome}_{part}"] for part in ("code", "url")]
            yield {"label": outcome.label, "on_prolific": ON_PROLIFIC[outcome], "fields": fields}

    def clean(self) -> None:
        for tick, name in (("asks_consent", "consent_text"), ("has_qualification", "pass_mark")):
            if self.cleaned_data.get(tick) and not self.cleaned_data.get(name) and name not in self.errors:
                self.add_error(name, _("Fill this in, or turn its step off."))
        currency = self.cleaned_data.get("currency", "").upper()
        for name in USUAL_HOURLY["USD"]:
            if currency and self.cleaned_data.get(name) is None and name not in self.errors:
                if currency in USUAL_HOURLY:
                    self.cleaned_data[name] = USUAL_HOURLY[currency][name]
                else:
                    self.add_error(name, _("Give it in %(currency)s.") % {"currency": currency[:20]})

    def settings(self) -> dict[str, Any]:
        given = self.cleaned_data
        survey = (self.study and self.study.survey) or DEFAULT_SURVEY
        return {name: given[name] for name in SETTINGS if name in given} | {
            # Its box is hidden for the other platforms, so a tick left in it could not be taken out.
            "requires_signed_link": given["requires_signed_link"] and given["platform"] == Platform.PROLIFIC,
            "pay_change": given["pay_change"],
            "fee_percent": given["fee_percent"] or 0,
            "parameters": {role: given[f"parameters_{role}"] for role in PARAMETERS},
            "endings": {
                outcome: {part: given[f"endings_{outcome}_{part}"] for part in ("code", "url")}
                for outcome in map(str, outcomes_of(self.study))
            },
            "consent_text": given["consent_text"] if given["asks_consent"] else "",
            "pass_mark": given["pass_mark"] / 100 if given.get("has_qualification") else None,
            "survey": survey if given["has_survey"] else [],
        }

    def blame(self, refusal: BadStudy) -> None:
        for setting, words in refusal.problems.items():
            name = setting.replace(".", "_")
            self.add_error(name if name in self.fields else None, words)


def _initial(saved: Study | None) -> dict[str, Any]:
    study = saved or Study(platform=Platform.PROLIFIC, quota_minutes=STARTING_MINUTES)
    initial = model_to_dict(study, SETTINGS) | {
        "asks_consent": saved is None or study.consent is not None,
        "consent_text": study.consent.text if study.consent else starter_text(),
        "has_qualification": study.pass_mark is not None,
        "pass_mark": f"{study.pass_mark * 100:g}" if study.pass_mark else STARTING_PASS_MARK,
        "has_survey": bool(study.survey),
    }
    # Shown as empty, so that they follow a change of currency.
    for name, usual in USUAL_HOURLY.get(study.currency, {}).items():
        if initial[name] == usual:
            initial[name] = None
    if (collection := collection_of(saved)) and study.consent is None:
        initial["consent_text"] = starter_text_for_collecting(collection)
        initial["asks_consent"] = study.batch.state == BatchState.DRAFT
    initial |= {f"parameters_{role}": name for role, name in study.parameters.items()}
    for outcome in Outcome.values:
        ending = study.endings.get(outcome, {})
        initial[f"endings_{outcome}_code"] = ending.get("code") or new_code()
        initial[f"endings_{outcome}_url"] = ending.get("url", "")
    return initial


class PilotForm(forms.Form):
    conversations = forms.IntegerField(label=_("Conversations"), min_value=1, max_value=10**7)


class GrowForm(forms.Form):
    conversations = forms.IntegerField(
        label=_("Conversations in all"),
        help_text=_("Empty: the whole batch."),
        min_value=1,
        max_value=10**7,
        required=False,
    )
    carries_pace = _tick(_("Use the measured pace for the quota"))
