from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.models.submission_status import SubmissionStatus
from annotation.studies.flow.recount import MAX_NOTE as MAX_AGREEMENT_NOTE
from annotation.studies.platforms.rejection_reasons import RejectionReason
from annotation.studies.platforms.rejections import MAX_NOTE


class TokenForm(forms.Form):
    token = forms.CharField(
        label=_("API token"),
        help_text=_("Make one among the API tokens of your Prolific account. It is not shown again."),
        widget=forms.PasswordInput(attrs={"autocomplete": "off"}),
    )


class DeclineForm(forms.Form):
    ground = forms.ChoiceField(label=_("Ground"), widget=forms.RadioSelect)
    action = forms.ChoiceField(label=_("What to do"), widget=forms.RadioSelect, initial="return")
    note = forms.CharField(
        label=_("A note for the worker"),
        help_text=_("They get it through Prolific, after the ground and what the record shows."),
        required=False,
        max_length=MAX_NOTE,
        widget=forms.Textarea(attrs={"rows": 3}),
    )
    confirm = forms.BooleanField(label=_("I have looked at this submission, and know this cannot be undone"))

    def __init__(self, data: Any, grounds: list[RejectionReason]) -> None:
        super().__init__(data)
        actions = [("return", _("Ask the worker to return it"))]
        if any(ground.category for ground in grounds):
            actions.append(("reject", _("Reject it, which counts against them on Prolific")))
        choices = {"ground": [(ground.key, ground.title) for ground in grounds], "action": actions}
        for name, offered in choices.items():
            self.fields[name].choices = offered  # type: ignore[attr-defined]


class SubmissionsFileForm(forms.Form):
    file = forms.FileField(
        label=_("Prolific's CSV file"),
        help_text=_(
            "Only ids, statuses and completion codes are kept. The file and its demographics are not."
        ),
    )
    is_complete = forms.BooleanField(
        label=_("It is this study's, and I downloaded it after the last worker arrived"),
        help_text=_("Without this, anyone who arrived after the newest time in the file stays unchecked."),
        required=False,
    )


class VouchForm(forms.Form):
    confirm = forms.BooleanField(label=_("I vouch that these submissions came from Prolific's participants"))


class AgreementForm(forms.Form):
    note = forms.CharField(
        label=_("How and when they agreed"),
        help_text=_("Such as “By Prolific message on 3 May”. It goes in the audit log, so give no name."),
        max_length=MAX_AGREEMENT_NOTE,
    )
    confirm = forms.BooleanField(label=_("This person agreed that their work may be used"))


class StatusForm(forms.Form):
    status = forms.ChoiceField(
        label=_("On the platform it was"),
        help_text=_(
            "Returned or rejected work is left out, and files that hold it are withdrawn. "
            "In the ledger, a rejected submission is owed nothing."
        ),
        choices=[
            ("", _("Neither")),
            *((each.value, each.label) for each in (SubmissionStatus.RETURNED, SubmissionStatus.REJECTED)),
        ],
        widget=forms.RadioSelect,
        required=False,
    )
