from typing import Any

from django import forms
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from accounts.models import Project
from accounts.refusal import Refusal
from annotation.batches.models import Batch
from annotation.exports.creation import check_format
from annotation.exports.formats import DEFAULT_FORMAT, FORMAT_CHOICES, SUMMARIES
from datasets.models import Dataset


def _described_formats() -> list[tuple[str, str]]:
    label = '<span>{} <small class="hint">{}</small></span>'
    return [(key, format_html(label, title, SUMMARIES.get(key, ""))) for key, title in FORMAT_CHOICES]


class ExportForm(forms.Form):
    subject = forms.ChoiceField(
        label=_("Batch or dataset"),
        help_text=_("A batch holds its own ratings. A dataset holds every batch's, and imported labels."),
        error_messages={
            "required": _("Choose a batch or a dataset."),
            "invalid_choice": _("That batch or dataset is no longer here. Choose another."),
        },
    )
    format = forms.ChoiceField(
        label=_("Format"),
        choices=_described_formats,
        initial=DEFAULT_FORMAT,
        widget=forms.RadioSelect,
        error_messages=dict.fromkeys(("required", "invalid_choice"), _("Choose a format.")),
    )
    include_surplus = forms.BooleanField(
        label=_("Include surplus ratings"),
        help_text=_("Those sent after a conversation had all its raters. JSONL marks them; CSV cannot."),
        required=False,
    )
    include_excluded = forms.BooleanField(
        label=_("Include excluded workers' ratings"),
        help_text=_("JSONL marks them. They never count towards the resolutions."),
        required=False,
    )
    include_gold = forms.BooleanField(
        label=_("Include ratings of gold items"),
        help_text=_("Those that tested the workers. JSONL marks them."),
        required=False,
    )

    def __init__(self, *args: Any, project: Project, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        batches = project.batches.select_related("dataset").order_by("-pk")
        self.batches: dict[str, Batch] = {f"batch-{batch.pk}": batch for batch in batches}
        datasets = project.datasets.order_by("-pk")
        self.datasets: dict[str, Dataset] = {f"dataset-{dataset.pk}": dataset for dataset in datasets}
        groups = [
            (_("Batches"), [(key, f"{row.name} · {row.dataset.name}") for key, row in self.batches.items()]),
            (_("Datasets"), [(key, row.name) for key, row in self.datasets.items()]),
        ]
        subject = self.fields["subject"]
        assert isinstance(subject, forms.ChoiceField)
        subject.choices = [group for group in groups if group[1]]

    def clean(self) -> None:
        given = self.cleaned_data
        if "format" in given:
            try:
                check_format(given["format"], given)
            except Refusal as refusal:
                self.add_error("format", str(refusal))

    def arguments(self) -> dict[str, Any]:
        """What `start_export` takes."""
        given = dict(self.cleaned_data)
        subject = given.pop("subject")
        return given | {"batch": self.batches.get(subject), "dataset": self.datasets.get(subject)}
