"""Starting Mask again, from a page and over REST."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from accounts.access import LEADS, signed_in
from annotation.privacy.remask import start_remasking
from common.forms import refusal_returns_to
from datasets.access import dataset_or_404


@require_POST
def mask_again(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = dataset_or_404(request, pk, LEADS)
    back = refusal_returns_to(request, dataset)
    start_remasking(dataset, actor=signed_in(request))
    return back
