"""Two workers meet, chat in persona and rate each other."""

from playwright.sync_api import expect

from annotation.models.pairs import Seat
from annotation.models.studies import Outcome
from annotation.studies.collections.pairs.design import change_setup
from datasets.models import Conversation
from tests.factories.collections import make_collection
from tests.factories.studies import CODES, Worker

SOON = {"timeout": 20_000}


def enter(page, link):
    page.goto(link)
    page.get_by_role("button", name="Begin").click()
    page.get_by_role("button", name="Continue").click()
    return page


def say(page, text):
    page.get_by_label("Your message").fill(text)
    page.get_by_role("button", name="Send", exact=True).click()
    expect(page.get_by_label("Your message")).to_have_value("", **SOON)


def test_a_pair_of_workers(live_server, new_page, project, lead, run_jobs):
    collection = make_collection(project, lead, "pairs")
    change_setup(collection.pair_setup, actor=lead, least_turns=1, most_turns=2)
    link = live_server.url + Worker(collection.study).link
    second = enter(new_page(), link)
    expect(second.get_by_text("Looking for a partner, for up to")).to_be_visible(**SOON)
    first = enter(new_page(), link)

    say(first, "Hello! I am at ola.berg@gmail.com")
    expect(second.locator("#chat-log")).to_contain_text("Hello! I am at [", **SOON)
    for page, seat in zip((first, second), Seat.objects.order_by("side"), strict=True):
        expect(page.locator(".pair-persona li")).to_have_text(seat.persona)

    second.get_by_label("Your message").fill("Half a thought")
    second.reload()
    expect(second.get_by_label("Your message")).to_have_value("Half a thought")
    say(second, "Good to meet you.")
    first.get_by_role("button", name="Finish the chat").click()

    for page in (first, second):
        for point in ("A slip or two", "Interesting now and then", "Everything fits", "Could be either"):
            page.get_by_label(point).check()
        page.get_by_role("button", name="Send the ratings").click()
        expect(page.get_by_role("textbox", name="Your code")).to_have_value(CODES[Outcome.COMPLETED])
    run_jobs()
    assert Conversation.objects.get().turn_count == 2
