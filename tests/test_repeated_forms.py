"""A form that the browser sends again, as it does on a reload."""

import re
from datetime import timedelta

import pytest
from django.core import serializers
from django.urls import reverse
from django.utils import timezone

from accounts.models import SentForm
from annotation.labelling.feed.webhooks import add_webhook
from tests.support.forms import forms_in, open_form

PROFILE = "/account/"


@pytest.fixture
def token_form(lead, page_as):
    return open_form(page_as(lead), PROFILE, "accounts:create_token")


def test_a_secret_is_made_and_shown_once_and_not_stored(token_form, lead):
    secret = re.search(r'readonly[^>]* value="([^"]+)"', token_form.send(purpose="Laptop").text)[1]
    page = token_form.client.get(token_form.send(purpose="Laptop").url).text
    assert "nothing was done again" in page
    assert secret not in page
    assert lead.tokens.count() == 1
    stored = serializers.serialize("json", SentForm.objects.all()) + str(dict(token_form.client.session))
    assert secret not in stored
    assert "Laptop" not in stored


def test_the_same_entries_on_a_fresh_page_and_new_ones_on_an_old_page_count(token_form, lead):
    token_form.send(purpose="Laptop")
    token_form.send(purpose="Server")
    open_form(token_form.client, PROFILE, "accounts:create_token").send(purpose="Laptop")
    assert lead.tokens.count() == 3


def test_a_refused_form_can_be_sent_again_and_later_leads_to_a_real_page(token_form):
    replies = [token_form.send(purpose="") for _ in range(2)]
    assert [reply.status_code for reply in replies] == [422, 422]
    again = next(form for form in forms_in(token_form.client, replies[1]) if form.route == token_form.route)
    assert again.send(purpose="Laptop").status_code == 200
    assert again.send(purpose="Laptop").url == PROFILE


def test_a_form_on_the_answer_to_a_form_leads_to_a_real_page(project, lead, page_as):
    webhook, _ = add_webhook(project, url="https://receiver.invalid/hook", actor=lead)
    first = open_form(page_as(lead), webhook.get_absolute_url(), "feeds:rotate")
    second = next(form for form in forms_in(first.client, first.send()) if form.route == first.route)
    assert second.send().status_code == 200
    assert second.send().url == webhook.get_absolute_url()


def test_a_form_that_is_still_being_worked_on_is_not_started_again(token_form, lead):
    token_form.send(purpose="Laptop")
    SentForm.objects.update(onward="")
    assert (token_form.send(purpose="Laptop").status_code, lead.tokens.count()) == (409, 1)


@pytest.mark.parametrize("page", ["", "https://elsewhere.invalid/x", "http://testserver//elsewhere.invalid/"])
def test_a_repeat_never_leads_off_the_site(token_form, page):
    sent = token_form.values | {"purpose": "Laptop"}
    for _ in range(2):
        reply = token_form.client.post(
            token_form.address, sent, headers={"Accept": "text/html", "Referer": page}
        )
    assert reply.url == "/"


def test_a_scripts_request_is_not_recorded_and_old_records_go(token_form):
    token_form.client.post(reverse("accounts:profile"), token_form.values, headers={"Accept": "*/*"})
    assert not SentForm.objects.exists()
    token_form.send(purpose="Laptop")
    SentForm.objects.update(created_at=timezone.now() - timedelta(days=31))
    token_form.send(purpose="Server")
    assert SentForm.objects.count() == 1
