"""The review page by keyboard and mouse, and a worker whose text changes under them."""

import pytest
from playwright.sync_api import expect

from tests.factories.browser import Lead, Worker

NAME = "[MASKED: PROPER NOUN]"
CHAT = {
    "meta": {"owner": "Zorla"},
    "turns": [
        {"role": "user", "text": "🙂 Zorla here. Mail zq@example.org or ring 415-555-0134 about the heron."},
        {"role": "assistant", "text": "Hello Zorla, I will.", "alternatives": [{"text": "Goodbye Zorla."}]},
    ],
}


@pytest.fixture
def officer(embedded_server):
    with Lead(embedded_server, "officer@example.org") as lead:
        yield lead


def test_a_flagged_conversation_is_reviewed_and_returns_to_its_worker(officer, new_page):
    batch = officer.open_batch([CHAT])
    worker = Worker(new_page(), batch["join_url"])
    page = new_page()
    page.goto(officer.sign_in_link)
    page.get_by_role("button", name="Sign in").click()
    page.goto(f"{officer.server.url}/datasets/{batch['dataset']}/review/")
    prompt = page.locator("[data-turn='0']")
    expect(page.locator("#current-place")).to_have_text("Mask 1 of 2")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("ArrowRight", "ArrowRight", "m")
    expect(prompt).to_contain_text("🙂 Name 1 here.")
    worker.press("1")
    expect(worker.page.get_by_text("changed while you worked")).to_be_visible()
    expect(worker.page.locator("#turn-0")).to_contain_text("Name 1")
    expect(worker.page.locator(".chip:has(:checked)")).to_have_count(1)

    worker.press("f")
    worker.page.get_by_label("It shows personal data").check()
    worker.page.locator("#flag-reason").fill("A name in turn 2")
    worker.press("Enter")
    expect(worker.page.get_by_role("heading", name="More work is on its way")).to_be_visible()

    press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("has changed since you opened it")
    expect(page.get_by_text("A name in turn 2")).to_be_visible()
    prompt.get_by_text("E-mail 1").click()
    expect(page.locator("#current-was")).to_have_text("zq@example.org")
    press("u")
    expect(prompt).to_contain_text("zq@example.org")
    press("z", "a", "a")
    expect(page.locator(".mask.accepted")).to_have_count(3)
    page.locator("[data-field]").first.dblclick(position={"x": 10, "y": 10})
    page.get_by_role("button", name="Mask everywhere").click()
    expect(page.locator("#words-text")).to_have_value("Zorla")
    press("Enter")
    expect(page.locator(".review-reading")).not_to_contain_text("Zorla")
    press("Enter")
    expect(page.get_by_role("heading", name="Nothing is left to review")).to_be_visible()

    worker.page.get_by_role("button", name="Check again").click()
    worker.wait_for_item()
    expect(worker.page.locator(".chip:has(:checked)")).to_have_count(1)
    assert "Zorla" not in worker.page.content()
    assert officer.export(dataset=batch["dataset"])[0]["meta"] == {"owner": NAME}


def test_on_a_phone_the_panel_is_small_and_a_double_click_accepts_one(officer, new_page):
    dataset = officer.import_chats([CHAT | {"id": name} for name in "abc"])
    page = new_page(viewport={"width": 360, "height": 640})
    page.goto(officer.sign_in_link)
    page.get_by_role("button", name="Sign in").click()
    page.goto(f"{officer.server.url}/datasets/{dataset}/review/")
    expect(page.locator("#current-place")).to_have_text("Mask 1 of 2")
    assert page.locator(".review-tools").bounding_box()["height"] <= 640 / 4
    page.get_by_role("button", name="More").click()
    expect(page.get_by_role("button", name="Mask everywhere")).to_be_visible()
    # The second click comes the moment that the next conversation is there.
    page.evaluate("""() => new MutationObserver((_, watcher) => {
        watcher.disconnect();
        document.querySelector("[data-key=Enter]").click();
    }).observe(document.getElementById("case").parentNode, { childList: true })""")
    page.get_by_role("button", name="Accept and go on").click()
    expect(page.locator(".review-reading h2 bdi")).to_have_text("b")
    assert page.locator("#case").get_attribute("aria-busy") is None
    assert officer.get(f"datasets/{dataset}/review/")["done"] == 1
