import threading

import pytest
from django.db import connection
from playwright.sync_api import expect

from annotation.studies.collections.chat import messages, replies
from tests.factories.collections import make_role_play
from tests.factories.studies import CODES, Worker
from tests.stand_ins.models import Say


@pytest.fixture
def chat_worker(monkeypatch):
    threads = []

    def reply(exchange):
        replies.write_reply(exchange.pk, exchange.attempt)
        connection.close()

    def enqueue(exchange):
        threads.append(threading.Thread(target=reply, args=[exchange]))
        threads[-1].start()

    monkeypatch.setattr(messages, "_enqueue", enqueue)
    yield
    for thread in threads:
        thread.join()


def test_a_reply_streams_survives_faults_and_ends_in_the_code(
    new_page,
    live_server,
    project,
    lead,
    model_server,
    chat_worker,
):
    setup = make_role_play(project, lead, model_server, most_turns=2)
    gate = threading.Event()
    model_server.script(Say("Well <b>then</b>.", gate=gate), Say("Half", then="break"), "**Goodbye.**")
    page = new_page()
    page.goto(live_server.url + Worker(setup.collection.study).link)
    for _ in range(2):
        page.locator("main .button.primary").click()
    box, last = page.get_by_label("Your message"), page.locator(".chat-line .turn-text").last
    expect(page.get_by_role("button", name="Send", exact=True)).to_be_enabled()

    box.fill("Hello")
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    box.press("Shift+Enter")
    box.press("x")
    box.press("Enter")
    expect(last).to_have_text("Well")
    expect(page.locator("#chat-heard")).to_be_empty()
    box.fill("Half typed")
    page.reload()
    expect(last).to_have_text("Well")
    expect(box).to_have_value("Half typed")
    gate.set()
    expect(page.locator("#chat-heard")).to_have_text("Your partner: Well <b>then</b>.")
    assert model_server.requests[0]["messages"][-1]["content"] == "Hello\nx"

    page.route("**/send/", lambda route: route.abort(), times=1)
    box.fill("Bye")
    box.press("Enter")
    expect(page.get_by_text("Your message was not sent")).to_be_visible()
    box.press("Enter")
    expect(box).to_have_value("")
    box.fill("Never sent")
    page.get_by_role("button", name="Try again").click()
    expect(last.locator("strong")).to_have_text("Goodbye.")
    expect(page.locator(".turn-text").filter(has_text="Well")).to_have_text("Well <b>then</b>.")
    expect(page.locator(".chat-line.mine")).to_have_count(2)
    expect(box).to_be_hidden()
    assert "Never sent" not in page.evaluate("JSON.stringify(sessionStorage)")
    page.get_by_label("6", exact=True).check()
    page.get_by_role("button", name="Finish the chat").click()
    page.wait_for_url(lambda url: "/chat/" not in url)
    assert CODES["completed"] in page.content()
