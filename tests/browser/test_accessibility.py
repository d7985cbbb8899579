"""axe's WCAG 2.2 AA rules, light and dark, and no sideways scroll at 320 px. `new_page` watches the CSP."""

import pytest
from django.core.files.base import ContentFile
from django.test import Client
from django.urls import reverse
from playwright.sync_api import expect

from annotation.labelling.assignments import leases
from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.lifecycle import close_batch, open_batch
from annotation.schemes.engine.builtin import builtin_schemes
from annotation.workflows import submit
from datasets.content_warnings import set_warning
from datasets.importing import add_file, create_dataset
from jobs.runner import run_job
from tests.factories.labelling import annotate, enrol
from tests.support.accessibility import Audit
from tests.support.routes import World, all_routes
from turnmark.demo import CHATS

# The demo chat that gives a scheme most to show.
CHAT_FOR = {
    "conversation": "demo-python-duplicates",
    "crd": "demo-savings-table",
    "dissatisfaction": "demo-weather-tool",
    "self-report": "demo-arabic-study",
    "persona": "demo-night-baker",
    "character": "demo-lighthouse",
}


@pytest.fixture
def audit(live_server, new_page):
    return Audit(new_page(reduced_motion="reduce"), live_server.url)


@pytest.fixture
def chats(project, lead):
    dataset = create_dataset(project=project, name="Demo chats", masking="patterns", actor=lead)
    run_job(
        add_file(dataset, ContentFile(CHATS.read_bytes(), "demo.jsonl"), actor=lead, enqueue=False).job_id
    )
    return dataset


def batch_on(dataset, scheme, **options):
    filters = {"q": CHAT_FOR.get(scheme, "demo-ship-computer")}
    batch = create_batch(dataset=dataset, name="Pilot", scheme=scheme, filters=filters, actor=None, **options)
    open_batch(batch, actor=None)
    return batch


def start_labelling(audit, batch):
    audit.page.goto(audit.site + batch.join_links.get().get_absolute_url())
    audit.page.get_by_role("button", name="Start labelling").click()
    expect(audit.page.locator("#progress-text")).to_contain_text("answered")


def is_page(response):
    is_download = response.streaming or "Content-Disposition" in response
    return not is_download and response.content.lstrip()[:14].lower() == b"<!doctype html"


def test_every_page_in_the_route_list(audit, project, lead, page_as):
    world = World(project, lead)
    addresses = {name: world.address(name, path) for name, path in all_routes()}
    stranger, member = Client(), page_as(lead)
    member.post(addresses["work:enter"])
    own = lead.annotators.get().enrolments.get()
    addresses["work:home"] = reverse("work:home", args=[own.pk])
    addresses["work:assignment"] = own.assignments.get().get_absolute_url()
    # It has a test of its own, which waits for its script.
    del addresses["api:docs"]
    visited = set()
    for client in (stranger, member):
        audit.take_cookies(client)
        for name, address in addresses.items():
            if name in visited:
                continue
            response = client.get(address)
            if response.status_code == 200 and is_page(response):
                visited.add(name)
                audit.visit(address)
    assert visited >= {"accounts:sign_in", "accounts:home", "batches:new", "work:join", "work:assignment"}

    audit.visit("/no-such-page/")
    audit.visit(addresses["work:resume"])
    audit.post(addresses["batches:new"], dataset=world.batch.dataset_id, window=1)
    audit.post(addresses["batches:add_script"], name="Script")
    audit.post(addresses["batches:private_link"])
    audit.post(addresses["accounts:create_token"], name="Desktop")
    audit.finish()


def test_the_leads_pages_with_rich_text_warnings_and_every_kind_of_label(audit, chats, lead, page_as):
    audit.take_cookies(page_as(lead))
    batch = batch_on(chats, "self-report", window=4, content_warning="Exam nerves.")
    submit.skip(leases.claim(enrol(batch)), "Content warning")
    submit.flag(leases.claim(enrol(batch)), kind="broken", reason="Turn 2 is cut off.")
    chat = chats.conversations.get(name="demo-ship-computer")
    set_warning(chat, "A threat.", actor=lead)
    answers = [(None, "chatgpt_usage_purpose", ["coding"]), (None, "memory_level", 3), (1, "overall", 4)]
    annotate(chat, answers=answers, batch=batch)
    annotate(chat, answers=[(1, "falsehood_evidence", [{"start": 0, "end": 7}])], scheme="roleplay-behaviour")
    annotate(chat, answers=[(1, "preference", 2)], scheme="preference")
    rich = chats.conversations.filter(
        name__in=[CHAT_FOR["conversation"], CHAT_FOR["crd"], CHAT_FOR["character"]]
    )
    for shown in (batch, chats, chat, *rich):
        audit.visit(shown.get_absolute_url())
    audit.visit(reverse("schemes:codebook", args=[chats.project_id, "self-report"]))
    audit.page.set_viewport_size({"width": 320, "height": 800})
    audit.page.goto(audit.site + batch.get_absolute_url())
    audit.page.get_by_role("button", name="Menu").click()
    audit.page.get_by_role("link", name="Consensus").click()
    expect(audit.page.locator("h1")).to_have_text("Consensus")
    audit.finish()


@pytest.mark.parametrize("scheme", builtin_schemes())
def test_the_labelling_page_with_definitions_follow_ups_and_errors(audit, chats, scheme):
    start_labelling(audit, batch_on(chats, scheme, options=builtin_schemes()[scheme].options))
    page = audit.page
    # Yes, or the second choice, brings up the questions that depend on it.
    follow_up = page.locator(".question:has(input)").nth(2 if scheme == "conversation" else 0)
    is_yes_or_no = follow_up.locator("input[type=radio]").count() == 2
    follow_up.locator("label:has(input)").nth(0 if is_yes_or_no else 2).click()
    page.get_by_role("button", name="Next turn" if scheme == "preference" else "Submit").click()
    expect(page.locator(".error-summary")).to_be_visible()
    page.locator(".question button[aria-expanded=false]").first.click()
    expect(page.locator(".question [aria-expanded=true]").first).to_be_visible()
    audit.check(scheme)
    audit.finish()


def test_the_labelling_pages_warning_dialogs_and_ending(audit, chats):
    batch = batch_on(chats, "crd", reveal=True, window=4, content_warning="Debt.", instructions="Be fair.")
    start_labelling(audit, batch)
    page = audit.page
    audit.check("content warning")
    page.get_by_role("button", name="Show the conversation").click()
    page.locator("#raw").click()
    audit.check("turn by turn, raw")
    for dialog in page.locator("dialog").all():
        name = dialog.get_attribute("id")
        page.locator(f"[data-opens={name}]").first.click()
        expect(dialog).to_be_visible()
        audit.check(f"{name} dialog", "dialog[open]")
        page.keyboard.press("Escape")
    close_batch(batch, actor=None)
    audit.visit(reverse("work:home", args=[batch.enrolments.get().pk]))
    audit.finish()


def test_the_rest_reference(audit):
    page = audit.page
    page.goto(audit.site + reverse("api:docs"))
    page.locator(".opblock-post .opblock-summary-control").first.click()
    expect(page.locator(".responses-table")).to_be_visible()
    audit.check("REST reference")
    audit.finish()
