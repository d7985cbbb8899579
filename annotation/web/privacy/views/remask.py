"""Starting Mask again, from a page and over REST."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from accounts.access import LEADS, signed_in
from annotation.privacy.remask import start_remasking
from common.refusal import Refusal
from datasets.access import datasets_for


@require_POST
def mask_again(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = get_object_or_404(datasets_for(signed_in(request), LEADS), pk=pk)
    try:
        start_remasking(dataset, actor=signed_in(request))
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect(dataset)
