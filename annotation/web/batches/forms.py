from collections.abc import Mapping
from functools import partial
from typing import Any

from django import forms
from django.db.models import Count, F, QuerySet, Sum
from django.db.models.functions import Greatest
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.models import Annotator, Project
from annotation.labelling.batches import limits
from annotation.labelling.batches.creation import BY_FILE, check_pool
from annotation.labelling.batches.lifecycle import CHANGEABLE
from annotation.labelling.batches.scheme_fit import fit_warnings
from annotation.models.batches import Batch
from annotation.schemes.catalogue import available_schemes
from common.bounds import BoundedForm, bounds, form_field
from common.refusal import Refusal
from datasets.filters import (
    FILTER_NAMES,
    ConversationFilter,
    chosen_filters,
    filter_conversations,
    filter_keys,
    meta_keys,
)
from datasets.models import Conversation, Dataset
from datasets.stored_counts import stored_count


class BatchMeta(BoundedForm.Meta):
    model = Batch
    widgets = {"instructions": forms.Textarea({"rows": 5})}
    help_texts = {
        "name": _("Workers see it."),
        "raters": _("Each is a different worker. Three lets you measure agreement and settle most disputes."),
        "max_raters": _(
            "Adds raters one at a time, up to this many, only where the answers so far have no majority. "
            "Two raters are then enough to start with. Agreement leaves the added ratings out."
        ),
        "cap": _("Keeps one fast worker from labelling most of the batch."),
        "lease_minutes": _("After this long idle, it can go to someone else. The worker's draft is kept."),
        "instructions": _("What workers should know about this study. They also get the scheme's codebook."),
        "content_warning": _(
            "For the whole batch. Workers read it first, and may decline any conversation at no cost."
        ),
        "reveal": _("Keeps hindsight out. A worker's answers lock as the next turn appears."),
        "window": _(
            "A longer conversation is cut into even windows, with earlier turns shown as context. "
            "Each window is rated, held and counted against a worker's limit by itself."
        ),
        "is_self_report": _("Their answers are recorded as self-reports, apart from those of observers."),
    }


class SettingsForm(BoundedForm):
    """What can be set on a new batch and changed on an old one."""

    visible_meta = forms.MultipleChoiceField(
        label=_("Metadata that workers see"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("None unless you tick it: a model's name or a study condition would bias their answers."),
    )

    class Meta(BatchMeta):
        fields = CHANGEABLE

    def offer(self, field: str, choices: list[tuple[str, str]]) -> None:
        self.fields[field].choices = choices  # type: ignore[attr-defined]

    def clean_instructions(self) -> str:
        return str(self.cleaned_data["instructions"]).replace("\r\n", "\n")


class ChangeBatchForm(SettingsForm):
    def __init__(self, data: Mapping[str, Any] | None, *, batch: Batch) -> None:
        super().__init__(data, instance=batch)
        keys = sorted({*meta_keys(batch.dataset), *batch.visible_meta})
        self.offer("visible_meta", [(key, key) for key in keys])
        if not keys:
            del self.fields["visible_meta"]
        if batch.window:
            self.fields["cap"].label = _("Most items for one worker")
            self.fields["lease_minutes"].label = _("Minutes an item is held")
        self.fields["raters"].help_text = _(
            "Raising it asks for more ratings of every conversation. It cannot go down after opening."
        )


class SizeForm(BoundedForm):
    """The part of a new batch that decides how big it is."""

    sample_size = forms.IntegerField(
        label=_("Sample size"),
        required=False,
        min_value=1,
        max_value=limits.MAX_SLOTS,
        help_text=_("Draw this many at random. Leave it empty to take all that match."),
    )

    class Meta(BatchMeta):
        fields = ("raters", "max_raters", "sample_size", "window", "is_self_report")

    def __init__(self, data: Mapping[str, Any] | None, *, dataset: Dataset, **options: Any) -> None:
        super().__init__(data, **options)
        self.dataset = dataset
        self.fields.update(ConversationFilter(dataset=dataset).fields)

    def clean(self) -> None:
        for name, errors in ConversationFilter(self.data, dataset=self.dataset).errors.items():
            if name not in self.errors:
                self.add_error(name, str(errors[0]))

    def size(self) -> dict[str, Any]:
        """The conversations, items, turns and ratings that the batch would have, or the `problem`."""
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            return {"problem": f"{self[name].label}: {errors[0]}"}
        sample, raters = self.cleaned_data["sample_size"], self.cleaned_data["raters"]
        try:
            found = filter_conversations(self.dataset, chosen_filters(self.data)).filter(is_left_out=False)
            most = self.cleaned_data["window"]
            windows = Sum(Greatest((F("turn_count") + most - 1) / most, 1)) if most else Count("*")
            count = partial(found.aggregate, count=Count("*"), turns=Sum("turn_count"), items=windows)
            is_plain = not most and not chosen_filters(self.data)
            pool = stored_count(self.dataset, "pool", count) if is_plain else count()
            conversations = sample or pool["count"]
            check_pool(self.dataset, pool["count"], sample)
            items = round(pool["items"] * conversations / pool["count"])
            max_raters = self.cleaned_data["max_raters"]
            limits.check_max_raters(raters, max_raters)
            limits.check_size(items, max_raters or raters)
        except Refusal as refusal:
            return {"problem": str(refusal)}
        return {
            "conversations": conversations,
            "pool": pool["count"],
            "turns": round(pool["turns"] * conversations / pool["count"]),
            "items": items,
            "ratings": items * raters,
            "most_ratings": max_raters and items * max_raters,
            "warnings": self._warnings(found),
        }

    def _warnings(self, found: QuerySet[Conversation]) -> list[str]:
        key = self.data.get("scheme")
        scheme = next((each for each in available_schemes(self.dataset.project) if each.key == key), None)
        return (
            fit_warnings(scheme, found, is_self_report=self.cleaned_data["is_self_report"]) if scheme else []
        )


class NewBatchForm(SettingsForm, SizeForm):
    scheme = forms.ChoiceField(label=_("Scheme"), widget=forms.RadioSelect)
    options = forms.MultipleChoiceField(label=_("Options"), required=False)
    stratify_by = forms.ChoiceField(
        label=_("Stratify the sample by"),
        required=False,
        help_text=_("Each group gets the same share of the sample as it has of the conversations."),
    )
    seed = form_field(
        Batch,
        "seed",
        required=False,
        initial=None,
        help_text=_("The same seed gives the same sample and order. Left empty, one is picked for you."),
    )

    class Meta(BatchMeta):
        fields = (*CHANGEABLE, "window", "is_self_report", "reveal")

    def __init__(
        self, data: Mapping[str, Any] | None, *, project: Project, dataset: Dataset, initial: dict[str, Any]
    ) -> None:
        self.schemes = available_schemes(project)
        defaults = {"dataset": dataset.pk, "scheme": self.schemes[0].key}
        super().__init__(data, dataset=dataset, initial=defaults | initial)
        self.fields["dataset"] = _dataset_field(project)
        self.meta_keys = meta_keys(dataset)
        keys = [(key, key) for key in self.meta_keys]
        self.offer("visible_meta", keys)
        self.offer("stratify_by", [("", gettext("Nothing")), (BY_FILE, gettext("File")), *keys])
        self.offer("scheme", [(scheme.key, scheme.title) for scheme in self.schemes])
        # Schemes may share an option's key, and each has its own box for it.
        self.offer("options", [(f"{s.key}:{key}", key) for s in self.schemes for key in s.options])
        self.filter_keys = [
            key for key in dict.fromkeys([*filter_keys(dataset), self["meta_key"].value()]) if key
        ]
        offered = [(key, key) for key in self.filter_keys]
        self.fields["meta_key"].widget = forms.Select(choices=[("", gettext("Any")), *offered])

    def scheme_choices(self) -> list[dict[str, Any]]:
        ticked = self["options"].value() or []
        return [
            {
                "scheme": scheme,
                "is_chosen": scheme.key == self["scheme"].value(),
                "options": [
                    (f"{scheme.key}:{key}", option, f"{scheme.key}:{key}" in ticked)
                    for key, option in scheme.options.items()
                ],
            }
            for scheme in self.schemes
        ]

    def unfolded(self) -> dict[str, bool]:
        """A folded section must hide neither an error nor a setting."""
        sections = {
            "which": [*FILTER_NAMES, "sample_size", "stratify_by", "seed"],
            "limits": ["cap", "lease_minutes"],
            "shown": ["visible_meta", "instructions", "content_warning"],
            "flow": ["reveal", "window", "is_self_report"],
        }
        return {section: any(map(self._needs_a_look, names)) for section, names in sections.items()}

    def _needs_a_look(self, name: str) -> bool:
        field = self[name]
        return bool(field.errors) or str(field.value() or "") != str(field.field.initial or "")

    def settings(self) -> dict[str, Any]:
        """The arguments of `create_batch`."""
        settings = {name: value for name, value in self.cleaned_data.items() if name not in FILTER_NAMES}
        prefix = f"{settings['scheme']}:"
        options = [value.removeprefix(prefix) for value in settings["options"] if value.startswith(prefix)]
        return settings | {"options": options, "filters": chosen_filters(self.data)}


def _dataset_field(project: Project) -> forms.Field:
    # Files and metadata keys belong to a dataset, so choosing another redraws the fields that list them.
    redraw = {
        "hx-get": reverse("batches:new", args=[project.pk]),
        "hx-include": "#id_raters, #id_max_raters, #id_scheme, #flow",
        "hx-swap": "none",
        "hx-sync": "this:replace",
        "hx-select-oob": "#which:innerHTML,#shown-meta:innerHTML,#batch-size:innerHTML",
    }
    datasets = project.datasets.order_by("-pk")
    return forms.ModelChoiceField(datasets, label=_("Dataset"), empty_label=None, widget=forms.Select(redraw))


class ScriptForm(forms.Form):
    name = forms.CharField(
        label=_("Name of the script"),
        **bounds(Annotator, "name"),
        help_text=_("For you and the reviewers. Exports give its pseudonym."),
    )
    relays_people = forms.BooleanField(
        label=_("People give its answers"),
        required=False,
        help_text=_("Tick this if it only passes on what people answered. Otherwise its labels are marked."),
    )


class SingleUseLinksForm(forms.Form):
    count = forms.IntegerField(
        label=_("Number of links"), initial=10, min_value=1, max_value=limits.MAX_LINKS_AT_ONCE
    )
