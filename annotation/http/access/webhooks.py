from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from accounts.access import signed_in
from annotation.labelling.feed.webhooks import deliveries_for, webhooks_for
from annotation.models.feed import Delivery, Webhook


def webhook_or_404(request: HttpRequest, pk: int) -> Webhook:
    return get_object_or_404(webhooks_for(signed_in(request)), pk=pk)


def delivery_or_404(request: HttpRequest, pk: int) -> Delivery:
    return get_object_or_404(deliveries_for(signed_in(request)), pk=pk)
