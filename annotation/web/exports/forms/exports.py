from collections.abc import Mapping
from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.models import Project
from annotation.exports.formats import DEFAULT_FORMAT, FORMAT_CHOICES, offers_by_purpose
from annotation.exports.services import check_format, check_labels
from annotation.exports.splits import DEFAULT_SHARES, MAX_SEED, parse_shares
from annotation.models.batches import Batch, Enrolment
from annotation.models.collections import is_collection
from common.refusal import Refusal
from datasets.models import Conversation, Dataset


def offered_batches(project: Project) -> QuerySet[Batch]:
    """A collection's chats are in its dataset, and its batch holds none."""
    return project.batches.filter(study__collection=None).select_related("dataset").order_by("-pk")


def subject_of(batch: Batch) -> str:
    return f"dataset-{batch.dataset_id}" if is_collection(batch) else f"batch-{batch.pk}"


def linked_subject(project: Project, query: Mapping[str, Any]) -> str:
    """The one that a link names, with `?batch=` or `?dataset=`."""
    pk = query.get("batch", "")[:18]
    if pk.isdecimal() and (batch := project.batches.filter(pk=pk).first()):
        return subject_of(batch)
    return next((f"{kind}-{query[kind]}" for kind in ("batch", "dataset") if kind in query), "")


def likeliest_subject(project: Project) -> str:
    """The newest batch that has work in it, or else the newest dataset that has conversations."""
    worked = Enrolment.objects.filter(batch=OuterRef("pk"), submitted__gt=0)
    if batch := offered_batches(project).filter(Exists(worked)).first():
        return f"batch-{batch.pk}"
    filled = Conversation.objects.filter(dataset=OuterRef("pk"))
    dataset = project.datasets.filter(Exists(filled)).order_by("pk").last()
    return f"dataset-{dataset.pk}" if dataset else ""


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
        choices=FORMAT_CHOICES,
        initial=DEFAULT_FORMAT,
        widget=forms.RadioSelect,
        error_messages=dict.fromkeys(("required", "invalid_choice"), _("Choose a format.")),
    )
    labels = forms.ChoiceField(
        label=_("Labels"),
        choices=[
            ("", _("The usual for this format")),
            ("raw", _("Raw answers, one set for each worker")),
            ("resolved", _("Resolved labels, by consensus or adjudication")),
            ("both", _("Both")),
        ],
        initial="",
        required=False,
        widget=forms.RadioSelect,
    )
    is_split = forms.BooleanField(label=_("Split into train, validation and test"), required=False)
    splits = forms.CharField(
        label=_("Percentages"),
        help_text=_("A conversation, its duplicates and its contributor's other chats stay in one split."),
        initial="/".join(map(str, DEFAULT_SHARES)),
        max_length=40,
        required=False,
    )
    seed = forms.IntegerField(
        label=_("Seed"),
        help_text=_("Keep it, and conversations keep their split as the data grows."),
        initial=0,
        min_value=0,
        max_value=MAX_SEED,
        required=False,
    )
    include_surplus = forms.BooleanField(
        label=_("Include surplus ratings"),
        help_text=_("Those sent after a conversation had all its raters. JSONL marks them."),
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
        self.offers = offers_by_purpose()
        batches = offered_batches(project)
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
        for field, check in (("format", check_format), ("labels", check_labels)):
            try:
                if "format" in given:
                    check(given["format"], given)
            except Refusal as refusal:
                self.add_error(field, str(refusal))

    def clean_splits(self) -> tuple[int, ...] | None:
        if not self.cleaned_data.get("is_split"):
            return None
        try:
            return (
                parse_shares(self.cleaned_data["splits"]) if self.cleaned_data["splits"] else DEFAULT_SHARES
            )
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def arguments(self) -> dict[str, Any]:
        """What `start_export` takes."""
        given = dict(self.cleaned_data)
        subject = given.pop("subject")
        del given["is_split"]
        given["seed"] = given["seed"] or 0
        return given | {"batch": self.batches.get(subject), "dataset": self.datasets.get(subject)}
