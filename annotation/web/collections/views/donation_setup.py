"""The lead's page of a donation. It shows counts, and never a waiting chat."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from accounts.access import signed_in
from annotation.http.access.studies import settings_or_404
from annotation.models.collections import MOST_CHATS, ChatState, DonatedChat, DonorProfile
from annotation.studies.collections.donation.settings import MOST_WANTED_LENGTH, change_settings, chat_counts
from annotation.web.studies.views.context import study_context
from common.forms import posted, refusal_shown_on
from common.stale_forms import merge_edits
from jobs.models import JobState


class SettingsForm(forms.Form):
    least = forms.IntegerField(label=_("Fewest chats from each person"), min_value=1, max_value=MOST_CHATS)
    most = forms.IntegerField(label=_("Most chats from each person"), min_value=1, max_value=MOST_CHATS)
    wanted = forms.CharField(
        label=_("Which chats to bring"),
        help_text=_("Participants read this as they choose. For example: chats from the last 30 days."),
        required=False,
        max_length=MOST_WANTED_LENGTH,
        widget=forms.Textarea(attrs={"rows": 4}),
    )
    asks_method = forms.BooleanField(
        label=_("Ask participants to code their own tactics"),
        help_text=_("Otherwise they only point to the message, and researchers code it in a batch."),
        required=False,
    )


@require_http_methods(["GET", "HEAD", "POST"])
def edit_settings(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "task")
    initial = forms.model_to_dict(settings_or_404(study))
    form = SettingsForm(posted(request), initial=initial)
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
