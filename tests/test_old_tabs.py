"""A page that was opened before something changed."""

import pytest
from django.urls import reverse

from accounts.models import Membership
from annotation.labelling.feed.webhooks import add_webhook, change_webhook
from annotation.models.studies import Study
from annotation.releases.access_requests import approve, deny, find_access
from annotation.schemes.catalogue import find_scheme
from annotation.schemes.working_copies import copy_scheme
from annotation.studies.launch.services import set_up_study
from datasets.importing import create_dataset
from datasets.policy import change_settings
from tests.factories.studies import make_study
from tests.support.forms import forms_in, open_form
from tests.support.routes import World


def form_at(client, route, pk):
    return open_form(client, reverse(route, args=[pk]), route)


def form_again(form, response):
    return next(each for each in forms_in(form.client, response) if each.route == form.route)


@pytest.fixture
def dataset(project, lead):
    dataset = create_dataset(project=project, name="Chats", masking="patterns", actor=lead)
    change_settings(dataset, actor=lead, always_mask=["Ada", "Bo", "Cy"])
    return dataset


def test_both_sides_changes_to_a_mask_list_hold(dataset, lead, page_as):
    form = form_at(page_as(lead), "datasets:settings", dataset.pk)
    change_settings(
        dataset, actor=lead, always_mask=["Ada", "Cy", "Dee"], never_mask=["Wren"], masks_places=True
    )
    assert form.send(name="Renamed", always_mask="Ada\r\nBo\r\nEve\r\n").status_code == 302
    dataset.refresh_from_db()
    assert (dataset.always_mask, dataset.never_mask) == (["Ada", "Dee", "Eve"], ["Wren"])
    assert (dataset.name, dataset.masks_places) == ("Renamed", True)


def test_lists_that_the_page_did_not_show_are_kept(dataset, lead, page_as):
    lead.memberships.update(privacy=False)
    page = page_as(lead)
    assert "Ada" not in page.get(reverse("datasets:settings", args=[dataset.pk])).text
    form = form_at(page, "datasets:settings", dataset.pk)
    lead.memberships.update(privacy=True)
    assert form.send().status_code == 302
    dataset.refresh_from_db()
    assert dataset.always_mask == ["Ada", "Bo", "Cy"]


def test_a_field_that_both_changed_is_told_and_keeps_what_was_typed(dataset, lead, page_as):
    old, new = (form_at(page_as(lead), "datasets:settings", dataset.pk) for _ in range(2))
    new.send(name="Theirs", always_mask="Ada\r\nBo\r\nCy\r\nDee")
    reply = old.send(name="Mine", never_mask="Wren")
    dataset.refresh_from_db()
    assert (reply.status_code, dataset.name, dataset.never_mask) == (422, "Theirs", [])
    assert "changed to “Theirs” after you opened the page" in reply.text
    assert form_again(old, reply).send().status_code == 302
    dataset.refresh_from_db()
    assert (dataset.name, dataset.always_mask[-1], dataset.never_mask) == ("Mine", "Dee", ["Wren"])


def test_a_change_survives_a_mistake_in_another_field(dataset, lead, page_as):
    form = form_at(page_as(lead), "datasets:settings", dataset.pk)
    again = form_again(form, form.send(name="", always_mask="Ada", masks_places="on"))
    change_settings(dataset, actor=lead, always_mask=["Ada", "Bo", "Cy", "Dee"])
    again.send(name="Chats")
    dataset.refresh_from_db()
    assert (dataset.always_mask, dataset.masks_places) == (["Ada", "Dee"], True)


@pytest.mark.parametrize("opened_with", ["{", "[]", '{"name": 1, "always_mask": [[]]}'])
def test_a_garbled_record_of_the_page_breaks_nothing(dataset, lead, page_as, opened_with):
    assert (
        form_at(page_as(lead), "datasets:settings", dataset.pk).send(opened_with=opened_with).status_code
        == 302
    )


def test_both_sides_ticks_hold(project, lead, page_as):
    webhook, _ = add_webhook(project, url="https://receiver.invalid/hook", actor=lead)
    form = form_at(page_as(lead), "feeds:webhook", webhook.pk)
    a, b, c = sorted(form.options["types"])[:3]
    change_webhook(webhook, types=[a, b], actor=lead)
    form = form_at(page_as(lead), "feeds:webhook", webhook.pk)
    change_webhook(webhook, types=[a, b, c], actor=lead)
    form.send(types=[b])
    webhook.refresh_from_db()
    assert sorted(webhook.types) == [b, c]


def test_old_tabs_of_a_study_and_of_a_releases_requests(project, lead, page_as):
    batch, page = World(project, lead).batch, page_as(lead)
    set_up_study(batch, actor=lead, places=3)
    form = form_at(page, "launch:setup", batch.pk)
    set_up_study(batch, actor=lead, places=27)
    assert form.send(fee_percent="20").status_code == 302
    assert Study.objects.values_list("places", "fee_percent").get(batch=batch) == (27, 20)

    release = batch.project.releases.get()
    access, gate = release.requests.get(), reverse("releases:gate", args=[release.pk])
    approving, refusing = (open_form(page, gate, f"releases:{verb}") for verb in ("approve", "deny"))
    secret = approve(access, days=None, actor=lead)
    assert (approving.send().url, refusing.send().url, find_access(secret)) == (gate, gate, access)
    replacing = open_form(page, gate, "releases:approve")
    deny(access, actor=lead)
    replacing.send()
    assert release.requests.get().state == "revoked"
    assert open_form(page, gate, "releases:approve").send().status_code == 200


@pytest.mark.parametrize(
    ("theirs", "mine", "told"),
    [
        ({"currency": "GBP"}, {"reward": "3"}, "“Currency” was changed to “GBP”"),
        ({"currency": "GBP", "reward": "3"}, {"reward": "3"}, "“Currency” was changed to “GBP”"),
        ({"reward": "3"}, {"currency": "GBP"}, "“Pay for a participation” was changed to “3.00”"),
    ],
)
def test_an_amount_clashes_with_a_change_of_currency(project, lead, page_as, theirs, mine, told):
    study, page = make_study(project, quota_turns=2, reward=2), page_as(lead)
    stored = Study.objects.values_list("currency", "reward")
    old, other, new = (form_at(page, "launch:setup", study.pk) for _ in range(3))
    assert new.send(**theirs).status_code == 302
    before = stored.get()
    reply = old.send(**mine)
    assert (reply.status_code, stored.get()) == (422, before)
    assert told in reply.text
    assert other.send(places="5").status_code == 302
    assert form_again(old, reply).send().status_code == 302
    assert stored.get() == ("GBP", 3)


@pytest.mark.parametrize("ending", ["save", "discard"])
def test_back_to_an_editor_that_is_done_leads_on(project, lead, outsider, page_as, ending):
    copy, page = copy_scheme(project, find_scheme(project, "crd"), actor=lead), page_as(lead)
    onward = page.post(reverse(f"editor:{ending}", args=[copy.pk]), {"seen": copy.revision}).url
    for route in ("editor:edit", "editor:save"):
        assert page.get(reverse(route, args=[copy.pk]), follow=True).redirect_chain == [(onward, 302)]
    assert page_as(outsider).get(copy.get_absolute_url()).status_code == 404


@pytest.mark.parametrize("change", [{"privacy": None}, {"role": "reviewer"}])
def test_the_last_lead_with_the_privacy_grant_is_warned_first(project, lead, reviewer, page_as, change):
    reviewer.memberships.update(role="lead")
    givers = Membership.objects.filter(project=project, role="lead", privacy=True)
    form = form_at(page_as(lead), "accounts:member", givers.get().pk)
    reply = form.send(**change)
    assert (reply.status_code, givers.count()) == (422, 1)
    assert "tick this box and save again" in reply.text
    assert form_again(form, reply).send().status_code == 422
    assert (form_again(form, reply).send(gives_up="on").status_code, givers.count()) == (302, 0)
