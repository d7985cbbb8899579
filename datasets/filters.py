"""The filters that the dataset's page, REST and batches share."""

import re
from collections.abc import Mapping
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from common.refusal import Refusal
from datasets.metadata import filter_keys, has_meta_or_turn_with, meta_keys
from datasets.models import Conversation, Dataset, Upload
from datasets.search import mentioning

__all__ = [
    "FILTER_NAMES",
    "ConversationFilter",
    "chosen_filters",
    "describe_filters",
    "filter_conversations",
    "filter_keys",
    "meta_keys",
]

_MOST_TURNS = 10**9


class _YesOrNo(forms.ChoiceField):
    """Also takes what a script would send."""

    def to_python(self, value: Any) -> str:
        text = str(super().to_python(value)).lower()
        return {"true": "yes", "1": "yes", "false": "no", "0": "no"}.get(text, text)


class ConversationFilter(forms.Form):
    q = forms.CharField(label=_("Search text, titles and ids"), required=False, max_length=200)
    upload = forms.ModelChoiceField(
        Upload.objects.none(), label=_("File"), required=False, empty_label=_("Any")
    )
    meta_key = forms.CharField(label=_("Metadata"), required=False, max_length=1000, strip=False)
    meta_value = forms.CharField(label=_("Value"), required=False, max_length=1000, strip=False)
    min_turns = forms.IntegerField(
        label=_("Fewest turns"), required=False, min_value=0, max_value=_MOST_TURNS
    )
    max_turns = forms.IntegerField(label=_("Most turns"), required=False, min_value=0, max_value=_MOST_TURNS)
    masked = _YesOrNo(
        label=_("Masks"), required=False, choices=[("", _("Any")), ("yes", _("Some")), ("no", _("None"))]
    )

    def __init__(self, data: Mapping[str, Any] | None = None, *, dataset: Dataset, **options: Any) -> None:
        super().__init__(data, **options)
        self.dataset = dataset
        self.fields["upload"].queryset = dataset.uploads.filter(conversation_count__gt=0).order_by("pk")  # type: ignore[attr-defined]

    def clean(self) -> None:
        chosen = self.cleaned_data
        if chosen.get("meta_value") and chosen.get("meta_key") == "":
            self.add_error("meta_key", _("Choose the key that should hold this value."))
        fewest, most = chosen.get("min_turns"), chosen.get("max_turns")
        if fewest is not None and most is not None and fewest > most:
            self.add_error("max_turns", _("This must not be less than the fewest turns."))

    def conversations(self) -> QuerySet[Conversation]:
        """For a valid form."""
        found, words = self.unsearched(), self.cleaned_data["q"]
        return mentioning(self.dataset, found, words) if words else found

    def unsearched(self) -> QuerySet[Conversation]:
        """For a valid form: those that pass every filter but the search."""
        chosen = self.cleaned_data
        found: QuerySet[Conversation] = Conversation.objects.filter(dataset=self.dataset, is_ready=True)
        if chosen["upload"]:
            found = found.filter(upload=chosen["upload"])
        if chosen["meta_key"]:
            found = found.filter(has_meta_or_turn_with(chosen["meta_key"], chosen["meta_value"]))
        if chosen["min_turns"] is not None:
            found = found.filter(turn_count__gte=chosen["min_turns"])
        if chosen["max_turns"] is not None:
            found = found.filter(turn_count__lte=chosen["max_turns"])
        if chosen["masked"]:
            found = (
                found.filter(mask_count__gt=0) if chosen["masked"] == "yes" else found.filter(mask_count=0)
            )
        return found

    def describe(self) -> str:
        """For a valid form. Empty when nothing is filtered."""
        chosen = self.cleaned_data
        phrases = {
            "q": gettext("containing “%(q)s”"),
            "upload": gettext("from %(upload)s"),
            "meta_key": gettext("where %(meta_key)s is “%(meta_value)s”")
            if chosen["meta_value"]
            else gettext("with %(meta_key)s in their metadata"),
            "min_turns": gettext("with %(min_turns)s or more turns"),
            "max_turns": gettext("with %(max_turns)s or fewer turns"),
            "masked": gettext("with masks") if chosen["masked"] == "yes" else gettext("without masks"),
        }
        return ", ".join(
            phrase % chosen for name, phrase in phrases.items() if chosen[name] not in (None, "")
        )


FILTER_NAMES = tuple(ConversationFilter.base_fields)


def chosen_filters(params: Mapping[str, Any]) -> dict[str, Any]:
    """The filters that are set in a query string, without its other parameters."""
    return {name: params[name] for name in FILTER_NAMES if params.get(name) not in (None, "")}


def filter_conversations(dataset: Dataset, params: Mapping[str, Any]) -> QuerySet[Conversation]:
    """The ready conversations that pass every filter, each once, in no set order."""
    return _checked(dataset, params).conversations()


def describe_filters(dataset: Dataset, params: Mapping[str, Any]) -> str:
    """Follows "Conversations ", as in "containing “refund”, from a.csv". Empty when nothing is filtered."""
    return _checked(dataset, params).describe()


def _checked(dataset: Dataset, params: Mapping[str, Any]) -> ConversationFilter:
    # A misspelt filter that was ignored would put the whole dataset before workers.
    if unknown := [name for name in params if name not in FILTER_NAMES]:
        raise Refusal(
            gettext("There is no filter called “%(name)s”. The filters are %(known)s.")
            % {"name": unknown[0], "known": ", ".join(FILTER_NAMES)}
        )
    chosen = chosen_filters(params)
    for name, value in chosen.items():
        # JSON can carry half a surrogate pair, which no database takes.
        if not isinstance(value, str | int | float) or re.search("[\ud800-\udfff]", str(value)):
            raise Refusal(gettext("The filter %(name)s takes one text or number.") % {"name": name})
    form = ConversationFilter({name: str(value) for name, value in chosen.items()}, dataset=dataset)
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        raise Refusal(gettext("The filter %(name)s is wrong. %(why)s") % {"name": name, "why": errors[0]})
    return form
