"""A button in a tab that was opened before its state changed."""

import re

import pytest
from django.urls import reverse

from accounts.secrets import hash_secret
from annotation.labelling.batches import credentials, lifecycle
from annotation.labelling.feed.webhooks import add_webhook
from annotation.models.studies import Invitee
from annotation.quality.workers.status import pause_worker, resume_worker
from annotation.studies.training.results import decide, workers_of
from tests.factories.labelling import Tab, make_batch
from tests.factories.studies import Worker, make_study
from tests.support.forms import forms_in, open_form


@pytest.fixture
def batch(project):
    return make_batch(project, 2, 2)


@pytest.fixture
def tab(lead, page_as):
    client = page_as(lead)
    return lambda page, route: open_form(client, page, route)


def refusal_of(form):
    page = form.client.get(form.send().url)
    assert page.wsgi_request.path == form.page
    return re.search("Nothing was done, because (.*) changed after", page.text)[1].replace("&#x27;", "'")


def test_a_new_private_link_survives_an_old_tab(batch, tab):
    annotator = Tab.join(batch).assignment.enrolment.annotator
    first, second = (tab(batch.get_absolute_url(), "batches:private_link") for _ in range(2))
    key = re.search(r'/resume/([^/"]+)', first.send().text)[1]
    assert refusal_of(second) == "the worker's private link"
    annotator.refresh_from_db()
    assert annotator.key_hash == hash_secret(key)
    assert annotator.key_hash not in first.client.get(first.page).text
    assert tab(first.page, first.route).send().status_code == 200


def test_a_new_join_link_survives_an_old_tab(batch, tab):
    credentials.replace_shared_link(batch, actor=None)
    first, second = (tab(batch.get_absolute_url(), "batches:replace_link") for _ in range(2))
    revoking = tab(first.page, "batches:revoke_link")
    first.send()
    link = credentials.shared_link(batch)
    assert (refusal_of(second), refusal_of(revoking)) == ("the shared link", "the link")
    assert credentials.shared_link(batch) == link


def test_links_that_the_page_did_not_show_are_not_revoked(batch, tab):
    credentials.make_single_use_links(batch, 1, actor=None)
    form = tab(batch.get_absolute_url(), "batches:revoke_unused_links")
    credentials.make_single_use_links(batch, 2, actor=None)
    assert (refusal_of(form), credentials.unused_links(batch).count()) == ("the single-use links", 3)
    tab(form.page, form.route).send()
    assert not credentials.unused_links(batch)


def test_resume_does_not_reopen_a_closed_batch(batch, tab):
    lifecycle.pause_batch(batch, actor=None)
    form = tab(batch.get_absolute_url(), "batches:open")
    lifecycle.close_batch(batch, actor=None)
    assert refusal_of(form) == "the batch's state"
    batch.refresh_from_db()
    assert batch.state == "closed"
    tab(form.page, form.route).send()
    batch.refresh_from_db()
    assert batch.state == "open"


def test_new_tries_do_not_undo_a_grant(project, tab):
    study = make_study(project)
    enrolment = Worker(study).arrive().participation.enrolment
    decide(enrolment, "revoke", actor=None)
    form = tab(reverse("training:manage", args=[study.pk]), "training:qualify")
    assert form.button == {"decision": "reset"}
    decide(enrolment, "grant", actor=None)
    assert refusal_of(form) == "the worker's qualification"
    assert workers_of(study.batch).get().verdict == "granted"


def test_resume_does_not_lift_a_later_pause(batch, tab):
    enrolment = Tab.join(batch).assignment.enrolment
    pause_worker(enrolment, actor=None)
    form = tab(reverse("workers:detail", args=[enrolment.pk]), "workers:resume")
    resume_worker(enrolment, actor=None)
    pause_worker(enrolment, actor=None)
    assert refusal_of(form) == "their standing"
    enrolment.refresh_from_db()
    assert enrolment.standing == "paused"


def test_a_new_signing_secret_survives_an_old_tab(project, lead, tab):
    webhook, _ = add_webhook(project, url="https://receiver.invalid/hook", actor=lead)
    first, second = (tab(webhook.get_absolute_url(), "feeds:rotate") for _ in range(2))
    first.send()
    rotated = project.webhooks.get().sealed_secret
    assert (refusal_of(second), project.webhooks.get().sealed_secret) == ("the secret", rotated)


def test_an_invitees_new_link_survives_an_old_tab(project, lead, page_as):
    study, client = make_study(project), page_as(lead)
    annotator = Worker(study).arrive().participation.enrolment.annotator
    invitee = Invitee.objects.create(study=study, annotator=annotator, email="rater@example.org")
    tabs = [forms_in(client, client.get(reverse("invited:list", args=[study.pk]))) for _ in range(2)]
    first, second = (next(form for form in forms if "shown_state" in form.values) for forms in tabs)
    first.address = second.address = reverse("invited:renew", args=[invitee.pk])
    first.send()
    renewed = Invitee.objects.get().secret
    assert refusal_of(second) == "their link"
    assert Invitee.objects.get().secret == renewed != invitee.secret


def test_a_key_is_not_stored_for_an_address_that_the_page_did_not_show(project, tab):
    endpoint = project.endpoints.create(name="Small", base_url="https://a.invalid/v1", model="small")
    form = tab(reverse("endpoints:edit", args=[endpoint.pk]), "endpoints:edit")
    project.endpoints.update(base_url="https://b.invalid/v1")
    assert "“Address” was changed to “https://b.invalid/v1”" in form.send(key="for-a", is_free="on").text
    assert not project.endpoints.get().has_key
