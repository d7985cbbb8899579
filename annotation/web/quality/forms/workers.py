from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.models.batches import Batch
from annotation.quality.workers.rules import BOUNDS, DEFAULT_GOLD_ANSWERS
from annotation.quality.workers.status import MAX_REASON


def _within(name: str) -> dict[str, Any]:
    return {"required": False, "min_value": BOUNDS[name][0], "max_value": BOUNDS[name][1]}


class RulesForm(forms.Form):
    gold_percent = forms.FloatField(
        label=_("Lowest gold accuracy, in per cent"),
        required=False,
        min_value=1,
        max_value=100,
        help_text=_("Only submitted answers count, so one that is corrected first is no miss."),
    )
    min_gold_answers = forms.IntegerField(
        label=_("Gold answers before that applies"),
        help_text=_("With only a few, a careful worker can fall below the mark by bad luck."),
        **_within("min_gold_answers"),
    )
    min_seconds_per_turn = forms.FloatField(
        label=_("Fewest seconds a turn"),
        help_text=_("The median over a worker's last five items. It applies to scripts too."),
        **_within("min_seconds_per_turn"),
    )
    max_run = forms.IntegerField(
        label=_("Most times the same answer in a row"),
        help_text=_("Nobody is paused for an answer that the others give often enough to explain the run."),
        **_within("max_run"),
    )

    def __init__(self, data: Mapping[str, Any] | None, *, batch: Batch) -> None:
        initial = {"min_gold_answers": DEFAULT_GOLD_ANSWERS, **batch.pause_rules}
        if "min_gold_accuracy" in initial:
            initial["gold_percent"] = f"{100 * initial['min_gold_accuracy']:g}"
        super().__init__(data, initial=initial)

    def rules(self) -> dict[str, Any]:
        rules = dict(self.cleaned_data)
        percent = rules.pop("gold_percent")
        return rules | {"min_gold_accuracy": percent and percent / 100}


class ReasonForm(forms.Form):
    reason = forms.CharField(
        label=_("Reason"),
        required=False,
        max_length=MAX_REASON,
        help_text=_("For the leads, the reviewers and the audit log. Do not quote a conversation."),
    )
