import json
import re
from collections import Counter
from functools import cached_property
from itertools import groupby
from typing import Any

from django import forms
from django.utils.formats import date_format
from django.utils.html import escape
from django.utils.timezone import localtime
from django.utils.translation import gettext_lazy as _

from accounts.models import Project
from accounts.secrets import hash_secret
from annotation.api.exports.release_serializers import MOST_DAYS, NewReleaseSerializer
from annotation.models.batches import Batch
from annotation.models.releases import AccessRequest, Release
from annotation.releases.details import (
    COARSENING_CHOICES,
    DATASHEET_QUESTIONS,
    LABEL_CHOICES,
    LICENCE_CHOICES,
    Details,
)
from annotation.releases.field_summary import FoundField, Survey, count_people, survey_fields
from annotation.releases.fields import GROUPS, is_field
from annotation.releases.generalisation import Uniqueness
from annotation.web.exports.forms.exports import offered_batches, subject_of
from common.bounds import bounds
from datasets.models import Dataset

_GROUP_TITLES = {"ids": _("Source ids and names"), "texts": _("Text that is not part of the chat")} | GROUPS


class Prose(forms.CharField):
    """Browsers send CRLF, and the same words must give the same bytes from a page as over REST."""

    def __init__(self, label: Any, rows: int = 3, required: bool = False, **options: Any) -> None:
        super().__init__(label=label, required=required, widget=forms.Textarea({"rows": rows}), **options)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class FieldNames(forms.MultipleChoiceField):
    def valid_value(self, value: str) -> bool:
        return is_field(value)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


class ReleaseForm(forms.Form):
    subject = forms.ChoiceField(
        label=_("What to release"),
        error_messages={
            "required": _("Choose a batch or a dataset."),
            "invalid_choice": _("That batch or dataset is no longer here. Choose another."),
        },
    )
    name = forms.CharField(label=_("Name"))
    version = forms.CharField(
        label=_("Version"), initial="1.0.0", help_text=_("Letters, digits, dots and hyphens.")
    )
    description = Prose(_("Description"))
    labels = forms.ChoiceField(label=_("Labels"), choices=LABEL_CHOICES)
    splits = forms.RegexField(
        r"^[0-9]{1,3}([ ,/]+[0-9]{1,3}){2}$",
        label=_("Splits"),
        required=False,
        strip=True,
        help_text=_("Percentages for train, validation and test, such as 80/10/10."),
        error_messages={"invalid": _("Give three percentages that add up to 100.")},
    )
    seed = forms.IntegerField(label=_("Seed of the splits"), initial=0)
    authors = Prose(
        _("Authors"), required=True, help_text=_("One a line: “Family, Given”, or a group's name.")
    )
    contact = forms.EmailField(label=_("Contact address"), required=False, help_text=_("It is published."))
    doi = forms.CharField(
        label=_("DOI"), required=False, help_text=_("If you have reserved one: 10.1234/abc.")
    )
    licence = forms.ChoiceField(label=_("Licence"), choices=[("", _("Choose one")), *LICENCE_CHOICES])
    licence_text = Prose(_("Text of your own licence"))
    # Not `fields`, which a template would take for the form's own.
    included = FieldNames(label=_("Other fields to include"), required=False)
    coarsen = forms.MultipleChoiceField(
        label=_("Coarsen the ticked fields"),
        choices=COARSENING_CHOICES,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(
        self, data: Any, *, project: Project, like: Release | None = None, subject: str = ""
    ) -> None:
        super().__init__(data, initial=_initial(like) if like else {"subject": subject})
        batches = offered_batches(project)
        self.subjects: dict[str, Batch | Dataset] = {f"batch-{batch.pk}": batch for batch in batches}
        self.subjects |= {f"dataset-{dataset.pk}": dataset for dataset in project.datasets.order_by("-pk")}
        if not like and not subject and len(self.subjects) == 1:
            self.initial["subject"] = next(iter(self.subjects))
        groups = [
            (title, _told_apart({key: each for key, each in self.subjects.items() if isinstance(each, kind)}))
            for title, kind in ((_("Batches"), Batch), (_("Whole datasets"), Dataset))
        ]
        choices = [("", _("Choose one")), *(group for group in groups if group[1])]
        self.fields["subject"].choices = choices  # type: ignore[attr-defined]
        if like and not like.dataset_id:
            words = _("%(release)s was made from “%(source)s”, which has been deleted. Choose other data.")
            self.fields["subject"].help_text = escape(words % {"release": like, "source": like.source_name})
        self.fields.update({key: Prose(question) for key, question in DATASHEET_QUESTIONS.items()})
        self.opened_group = ""
        self.follows_full_release = like is not None and like.details.get("fields") is None

    def datasheet(self) -> list[forms.BoundField]:
        return [self[key] for key in DATASHEET_QUESTIONS]

    @cached_property
    def chosen_subject(self) -> Batch | Dataset | None:
        return self.subjects.get(self["subject"].value())

    @cached_property
    def survey(self) -> Survey | None:
        return survey_fields(self.chosen_subject) if self.chosen_subject else None

    @cached_property
    def ticked(self) -> list[str]:
        return sorted(set(filter(is_field, self["included"].value() or ())))

    def groups(self) -> list[dict[str, Any]]:
        found = list(self.survey.fields) if self.survey else []
        # Ticked for an earlier version or another subject, and never dropped unseen.
        found += map(FoundField, sorted(set(self.ticked) - {each.name for each in found}))
        found.sort(key=lambda each: list(_GROUP_TITLES).index(each.group))
        groups = [(key, list(members)) for key, members in groupby(found, lambda each: each.group)]
        return [
            {
                "key": key,
                "title": _GROUP_TITLES[key],
                "fields": members,
                "ticked": sum(each.name in self.ticked for each in members),
            }
            for key, members in groups
        ]

    def tick_group(self, key: str) -> None:
        """All of it or, if all is ticked, none."""
        names = {each.name for group in self.groups() if group["key"] == key for each in group["fields"]}
        self.ticked = sorted(
            set(self.ticked) - names if names <= set(self.ticked) else {*self.ticked, *names}
        )
        self.opened_group = key

    @cached_property
    def uniqueness(self) -> Uniqueness | None:
        subject = self.chosen_subject
        return count_people(subject, self.ticked, self["coarsen"].value() or ()) if subject else None

    @property
    def stamp(self) -> str:
        """Tells whether the count on the page was for the choice that is sent."""
        subject = self.chosen_subject and self.chosen_subject.get_absolute_url()
        choice = [subject, self.ticked, sorted(self["coarsen"].value() or ())]
        return hash_secret(json.dumps(choice))

    def clean(self) -> None:
        """The rules are the REST call's."""
        if self.errors:
            return
        given = dict(self.cleaned_data)
        subject = self.subjects[given.pop("subject")]
        given["datasheet"] = {key: given.pop(key) for key in DATASHEET_QUESTIONS}
        del given["included"]
        given["fields"] = self.ticked
        given["authors"] = _lines(given["authors"])
        given["splits"] = re.findall("[0-9]+", given["splits"])
        rules = NewReleaseSerializer(data=given | {"dataset": 0})
        if rules.is_valid():
            asked = {key: value for key, value in rules.validated_data.items() if key != "dataset"}
            self.arguments = {"subject": subject, "name": asked.pop("name"), "version": asked.pop("version")}
            self.arguments["details"] = Details(**asked)
        for name, errors in rules.errors.items():
            for part, messages in errors.items() if isinstance(errors, dict) else [(name, errors)]:
                place = part if part in self.fields else name
                self.add_error("included" if place == "fields" else place, str(messages[0]))
        if self.data.get("stamp") != self.stamp and self.uniqueness and self.uniqueness.unique:
            words = _(
                "%(unique)s of %(people)s people are unique by the ticked fields. Untick or coarsen some, "
                "or send the form again to release them as they are."
            )
            self.add_error("included", words % vars(self.uniqueness))


def _told_apart(subjects: dict[str, Batch | Dataset]) -> list[tuple[str, str]]:
    repeats = Counter(each.name.casefold() for each in subjects.values())

    def label(each: Batch | Dataset) -> str:
        if repeats[each.name.casefold()] == 1:
            return each.name
        within = [each.dataset.name] if isinstance(each, Batch) else []
        return " · ".join(
            [each.name, f"#{each.pk}", *within, date_format(localtime(each.created_at), "j M Y")]
        )

    return [(key, label(each)) for key, each in subjects.items()]


def _initial(release: Release) -> dict[str, Any]:
    details = Details(**release.details)
    return {
        **release.details,
        **details.datasheet,
        "subject": subject_of(release.batch) if release.batch else f"dataset-{release.dataset_id or ''}",
        "included": details.fields or [],
        "name": release.name,
        "version": "" if release.published_at else release.version,
        "doi": "" if release.published_at else details.doi,
        "authors": "\n".join(details.authors),
        "splits": "/".join(map(str, details.splits)),
    }


class OverrideForm(forms.Form):
    reason = Prose(_("Why may these be released?"), required=True, **bounds(Release, "override_reason"))


class GateForm(forms.Form):
    is_public = forms.BooleanField(label=_("Show the public page and take requests"), required=False)
    terms = Prose(_("Terms that people must accept"), rows=6, **bounds(Release, "terms"))
    sample = Prose(
        _("Sample"),
        max_length=2000,
        help_text=_("The ids of up to five conversations, one a line. Anyone with the link can read them."),
    )

    def clean_sample(self) -> list[str]:
        return _lines(self.cleaned_data["sample"])


class ApprovalForm(forms.Form):
    days = forms.IntegerField(min_value=1, max_value=MOST_DAYS, required=False)


class RequestForm(forms.ModelForm):
    accepts = forms.BooleanField(label=_("I accept the terms above"))
    stamp = forms.CharField(widget=forms.HiddenInput)

    class Meta:
        model = AccessRequest
        fields = ("name", "email", "affiliation", "purpose")
        widgets = {"purpose": forms.Textarea({"rows": 4})}
