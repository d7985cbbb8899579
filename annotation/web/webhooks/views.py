from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from accounts.access import LEADS, membership_or_404, project_context, signed_in
from annotation.http.access.webhooks import delivery_or_404, webhook_or_404
from annotation.labelling.feed import webhooks
from annotation.labelling.feed.events import TYPES
from annotation.models.feed import Delivery, DeliveryState, Webhook
from common.bounds import bounds
from common.forms import posted, refusal_returns_to, refusal_shown_on, render_form
from common.outbound import checked_url
from common.refusal import Refusal
from common.stale_forms import merge_edits, refuse_if_changed


def _explained_types() -> list[tuple[str, str]]:
    label = '<span><code>{}</code> <span class="muted">{}</span></span>'
    return [(name, format_html(label, name, meaning)) for name, meaning in TYPES.items()]


class WebhookForm(forms.Form):
    url = forms.CharField(
        label=gettext_lazy("Address"),
        help_text=gettext_lazy("Such as https://example.org/hooks/turnmark."),
        **bounds(Webhook, "url"),
        widget=forms.URLInput,
    )
    types = forms.MultipleChoiceField(
        label=gettext_lazy("Send a message when"),
        choices=_explained_types,
        initial=list(webhooks.USUAL_TYPES),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": gettext_lazy("Choose at least one.")},
    )

    def clean_url(self) -> str:
        try:
            return checked_url(self.cleaned_data["url"])
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None


def webhook_list(request: HttpRequest, project_id: int) -> HttpResponse:
    membership = membership_or_404(request, project_id, LEADS)
    project, form = membership.project, WebhookForm(posted(request))
    if form.is_valid():
        with refusal_shown_on(form):
            webhook, secret = webhooks.add_webhook(project, actor=signed_in(request), **form.cleaned_data)
            return _page(request, webhook, secret=secret)
    latest = Delivery.objects.filter(webhook=OuterRef("pk")).order_by("-pk").values("state")[:1]
    rows = project.webhooks.annotate(last_state=Subquery(latest)).order_by("pk")
    context = project_context(membership, "settings")
    return render_form(request, "feeds/list.html", form, webhooks=rows, **context)


def webhook_detail(request: HttpRequest, pk: int) -> HttpResponse:
    webhook = webhook_or_404(request, pk)
    form = _form(posted(request), webhook)
    if form.is_valid():
        webhooks.change_webhook(webhook, actor=signed_in(request), **form.cleaned_data)
        messages.success(request, _("The webhook is saved."))
        return redirect(webhook)
    return _page(request, webhook, form)


@require_POST
def rotate(request: HttpRequest, pk: int) -> HttpResponse:
    webhook = webhook_or_404(request, pk)
    refuse_if_changed(request, _("the secret"), webhook.sealed_secret)
    secret = webhooks.rotate_secret(webhook, actor=signed_in(request))
    webhook.refresh_from_db()
    return _page(request, webhook, secret=secret)


@require_POST
def switch(request: HttpRequest, pk: int) -> HttpResponse:
    webhook = webhook_or_404(request, pk)
    webhooks.change_webhook(webhook, is_active="on" in request.POST, actor=signed_in(request))
    return redirect(webhook)


@require_POST
def send_test(request: HttpRequest, pk: int) -> HttpResponse:
    webhook = webhook_or_404(request, pk)
    back = refusal_returns_to(request, webhook)
    webhooks.send_test(webhook, actor=signed_in(request))
    return back


@require_POST
def redeliver(request: HttpRequest, pk: int) -> HttpResponse:
    delivery = delivery_or_404(request, pk)
    back = refusal_returns_to(request, delivery.webhook)
    webhooks.redeliver(delivery, actor=signed_in(request))
    return back


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    webhook = webhook_or_404(request, pk)
    webhooks.delete_webhook(webhook, actor=signed_in(request))
    messages.success(request, _("The webhook is deleted."))
    return redirect("feeds:webhooks", webhook.project_id)


def _form(data: QueryDict | None, webhook: Webhook) -> WebhookForm:
    return merge_edits(
        WebhookForm(data, initial={"url": webhook.url, "types": webhook.types}), lists=["types"]
    )


def _page(
    request: HttpRequest, webhook: Webhook, form: WebhookForm | None = None, **context: Any
) -> HttpResponse:
    page = Paginator(webhook.deliveries.order_by("-pk"), 25).get_page(request.GET.get("page"))
    is_sending = any(each.state == DeliveryState.PENDING and not each.attempts for each in page)
    return render_form(
        request,
        "feeds/webhook.html",
        form or _form(None, webhook),
        webhook=webhook,
        page=page,
        is_sending=is_sending and webhook.is_active,
        signs_twice=webhook.old_secret_until and webhook.old_secret_until > timezone.now(),
        **context,
        **project_context(membership_or_404(request, webhook.project_id, LEADS), "settings"),
    )
