"""Reveal, windows, content warnings, the outline, definitions and the clock, as a worker meets them."""

from playwright.sync_api import expect

from tests.factories.browser import Worker, chat


def test_reveal_shows_one_turn_at_a_time_and_settles_the_earlier_ones(study, new_page):
    batch = study.open_batch([chat(3)], reveal=True)
    worker = Worker(new_page(), batch["join_url"])
    turns = worker.page.locator(".turn")
    assert "Message 1" not in worker.page.content()
    worker.press("4", "z", "8", "Enter")
    expect(turns).to_have_count(2)
    expect(worker.page.get_by_role("radio", name="Joking")).to_be_disabled()
    worker.press("ArrowUp", "2")
    worker.page.reload()
    worker.expect_chosen("Joking", "Says it is an AI")
    worker.press("Enter")
    expect(turns).to_have_count(3)
    worker.press("1", "Enter")
    assert [list(answers.values()) for answers in study.wait_for_answers(batch)] == [["joke", "ai", "convo"]]


def test_a_later_window_opens_at_its_first_question(study, new_page):
    worker = Worker(new_page(), study.open_batch([chat(40)], window=20)["join_url"])
    expect(worker.page.locator(".turn")).to_have_count(20)
    worker.press(*"1" * 20)
    assert worker.submit()
    expect(worker.page.locator(".turn.context")).to_have_count(20)
    expect(worker.page.locator("#turn-20 .question")).to_be_focused()
    expect(worker.page.locator("#turn-20 .question")).to_be_in_viewport()


def test_the_outline_of_500_turns_leads_to_what_is_open(study, new_page):
    worker = Worker(new_page(), study.open_batch([chat(500)])["join_url"])
    worker.press("1", "1", "o")
    expect(worker.page.get_by_role("button", name="3, open", exact=True)).to_be_focused()
    expect(worker.page.locator(".outline .is-done")).to_have_count(2)
    worker.page.get_by_role("button", name="480, open").click()
    worker.press("3")
    expect(worker.page.locator("#turn-479 :checked")).to_be_in_viewport()


def test_a_content_warning_hides_the_text_until_the_worker_chooses(study, new_page):
    warned = [chat(2) | {"meta": {"content_warning": "Describes an injury."}} for _ in range(2)]
    batch = study.open_batch(warned)
    worker = Worker(new_page(), batch["join_url"])
    address = worker.page.url
    expect(worker.page.get_by_text("Message 0.")).to_be_hidden()
    worker.press("1", "s")
    worker.page.wait_for_url(lambda url: url != address)
    expect(worker.page.locator("#gate")).to_be_focused()
    worker.press("Enter")
    expect(worker.page.get_by_text("Message 0.")).to_be_visible()
    worker.press("2", "2", "Enter")
    assert study.wait_for_answers(batch) == [{(0, "motive"): "prompt", (1, "naturalness"): "ai"}]


def test_definitions_are_one_key_away_and_the_keys_still_answer(study, new_page):
    worker = Worker(new_page(), study.open_batch([chat(2)])["join_url"])
    worker.press("d")
    expect(worker.page.locator("#turn-0").get_by_text("Near miss:").first).to_be_visible()
    worker.press("8")
    worker.expect_chosen("Joking")
    expect(worker.page.locator(".explanation")).to_have_count(0)


def test_no_shortcut_fires_during_ime_input_with_a_held_key_or_when_switched_off(study, new_page):
    worker = Worker(new_page(), study.open_batch([chat(4)])["join_url"])
    page = worker.page
    page.locator(".question.current").dispatch_event(
        "keydown", {"key": "2", "code": "Digit2", "isComposing": True}
    )
    for _ in range(3):
        page.keyboard.down("1")
    page.keyboard.up("1")
    worker.press("?")
    page.get_by_label("Use single-key shortcuts").uncheck()
    worker.press("Escape", "3")
    worker.expect_chosen("Chatting")


def test_active_time_goes_to_each_turn_and_leaves_out_a_break(study, new_page):
    page = new_page()
    page.clock.set_fixed_time(1_000_000)
    worker = Worker(page, study.open_batch([chat(2)])["join_url"])
    for now, key in [(1_000_007, "1"), (1_000_607, "Shift"), (1_000_610, "1")]:
        page.clock.set_fixed_time(now)
        worker.press(key)
    with page.expect_request(
        lambda sent: sent.url.endswith("/draft/") and "naturalness" in sent.post_data
    ) as saved:
        worker.press("z", "1")
    assert saved.value.post_data_json["seconds"] == {"0": 7, "1": 3}
