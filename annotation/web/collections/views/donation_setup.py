"""The lead's page of a donation. It shows counts, and never a waiting chat."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from accounts.access import signed_in
from annotation.http.access.studies import settings_or_404
from annotation.models.collections import ChatState, DonatedChat, DonationSettings, DonorProfile
from annotation.studies.collections.donation.settings import change_settings, chat_counts
from annotation.web.studies.views.context import study_context
from common.bounds import BoundedForm
from common.forms import posted, refusal_shown_on
from common.stale_forms import merge_edits
from jobs.models import JobState


class SettingsForm(BoundedForm):
    class Meta(BoundedForm.Meta):
        model = DonationSettings
        fields = ["least", "most", "wanted", "asks_method"]
        widgets = {"wanted": forms.Textarea({"rows": 4})}
        labels = {
            "least": _("Fewest chats from each person"),
            "most": _("Most chats from each person"),
            "wanted": _("Which chats to bring"),
            "asks_method": _("Ask participants to code their own tactics"),
        }
        help_texts = {
            "wanted": _("Participants read this as they choose. For example: chats from the last 30 days."),
            "asks_method": _("Otherwise they only point to the message, and researchers code it in a batch."),
        }


@require_http_methods(["GET", "HEAD", "POST"])
def edit_settings(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "task")
    form = SettingsForm(posted(request), instance=settings_or_404(study))
    if merge_edits(form).is_valid():
        with refusal_shown_on(form, "least"):
            change_settings(study, actor=signed_in(request), **form.cleaned_data)
            messages.success(request, _("The settings are saved."))
            return redirect(request.path)
    failed = DonatedChat.objects.filter(participation__study=study, job__state=JobState.FAILED)
    stuck = DonorProfile.objects.filter(participation__study=study, preview_job__state=JobState.FAILED)
    context |= {
        "form": form,
        "counts": [(ChatState(state).label, count) for state, count in chat_counts(study).items()],
        "faults": sorted(
            {
                *failed.values_list("job__error", flat=True),
                *stuck.values_list("preview_job__error", flat=True),
            }
        ),
    }
    return render(request, "donation/settings.html", context, status=422 if form.errors else 200)
