from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.access import signed_in
from accounts.refusal import Refusal
from datasets.access import led_conversation
from datasets.content_warnings import MAX_LENGTH, set_warning


@require_POST
def change_warning(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    conversation = led_conversation(user, pk)
    try:
        text = forms.CharField(max_length=MAX_LENGTH, required=False).clean(request.POST.get("warning"))
        is_cleared = "clear" in request.POST
        set_warning(conversation, False if is_cleared else text or True, actor=user)
    except forms.ValidationError as error:
        messages.error(request, f"{_('The content warning was not saved.')} {error.messages[0]}")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    else:
        done = _("The content warning is removed.") if is_cleared else _("The content warning is saved.")
        messages.success(request, done)
    return redirect(conversation)
