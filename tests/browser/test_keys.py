import pytest
from playwright.sync_api import expect

from tests.factories.browser import Worker, chat


def test_a_ten_turn_conversation_takes_eleven_keystrokes(study, new_page):
    batch = study.open_batch([chat(10)])
    worker = Worker(new_page(), batch["join_url"])
    expect(worker.page.locator("#item input:checked")).to_have_count(0)
    worker.press(*"2131405e99", "Enter")
    worker.expect_finished()
    [answers] = study.answers(batch)
    assert " ".join(answers.values()) == "prompt nat assist nat belief contr coach error reset man"


@pytest.mark.scenario("S3")
def test_s3_back_undo_and_a_change_of_mind_leave_one_value(study, new_page):
    batch = study.open_batch([chat(2)])
    worker = Worker(new_page(), batch["join_url"])
    worker.press("5", "Backspace", "4", "ArrowUp", "5", "2", "z")
    worker.expect_chosen("Coaching")
    worker.press("1")
    worker.submit()
    assert study.answers(batch) == [{(0, "motive"): "coach", (1, "naturalness"): "nat"}]


def test_submit_names_what_is_missing_and_keeps_the_rest(study, new_page):
    worker = Worker(new_page(), study.open_batch([chat(4)])["join_url"])
    worker.press("1", "j", "1", "1", "Enter")
    summary = worker.page.locator(".error-summary")
    expect(summary).to_be_focused()
    expect(summary.get_by_role("link")).to_have_text(["Turn 2, Naturalness: choose an answer"])
    assert worker.page.title().startswith("Error:")
    worker.press("3")
    expect(summary).to_have_count(0)
    worker.expect_chosen("Chatting", "Too long", "Chatting", "Natural")
    assert not worker.submit()


def test_reasons_and_tactics_by_keyboard_and_no_shortcut_in_a_text_box(study, new_page):
    batch = study.open_batch([chat(3)], scheme="dissatisfaction", options=["reason", "tactics"])
    worker = Worker(new_page(), batch["join_url"])
    worker.press("y", "7", "t", "Enter", "t")
    worker.page.keyboard.type("1 dull, stiff reply?")
    worker.press("Enter", "1", "q", "e", "8")
    worker.page.keyboard.type("Better")
    worker.press("Enter", "+", "3", "Enter")
    worker.submit()
    [answers] = study.answers(batch)
    assert (answers[1, "D_format"], answers[1, "D_intent"], answers[1, "overall"]) == (10, 0, 10)
    assert answers[1, "reason"] == "1 dull, stiff reply?"
    assert answers[1, "tactics"] == [
        {
            "tactic_type": "user_prompt",
            "tactic_turn": 2,
            "tactic_code": "T13",
            "tactic_theme": "T_adapt",
            "tactic_effectiveness": 8,
            "tactic_reason": "Better",
        },
        {"tactic_type": "end_conversation", "tactic_theme": "No_tactic"},
    ]


def test_a_slip_from_yes_to_no_sends_no_scores(study, new_page):
    batch = study.open_batch([chat(2)], scheme="dissatisfaction")
    worker = Worker(new_page(), batch["join_url"])
    worker.press("y", "1", "5", "ArrowUp", "n")
    worker.submit()
    assert study.answers(batch) == [{(1, "dissatisfied"): False}]


def test_touch_alone_labels_a_conversation(study, new_page):
    batch = study.open_batch([chat(2)], scheme="conversation")
    page = new_page(viewport={"width": 360, "height": 700}, has_touch=True, is_mobile=True)
    worker = Worker(page, batch["join_url"])
    for name in ("Joking", "Too formal", "Yes"):
        page.get_by_role("radio", name=name).tap()
    page.get_by_role("radiogroup", name="Shallow").get_by_label("4").tap()
    page.get_by_role("group", name="How dissatisfying is it overall?").get_by_label("3").tap()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("button", name="Submit").tap()
    worker.expect_finished()
    [answers] = study.answers(batch)
    assert [value for value in answers.values() if value] == ["joke", "formal", True, 4, 3]


def test_flag_and_skip_take_a_reason(study, new_page):
    batch = study.open_batch([chat(2), chat(4)])
    worker = Worker(new_page(), batch["join_url"])
    address = worker.page.url
    worker.press("f", "ArrowDown", "ArrowDown", "Tab")
    worker.page.keyboard.type("Turn 1 is cut off\n")
    expect(worker.page.get_by_text("Flagged.")).to_be_visible()
    worker.press("s")
    worker.page.keyboard.type("See my flag\n")
    worker.page.wait_for_url(lambda url: url != address)
    expect(worker.page.locator(".question.current")).to_be_focused()
    [flag] = study.get(f"batches/{batch['id']}/flags/")["results"]
    [skip] = study.get(f"batches/{batch['id']}/skips/")["results"]
    assert (flag["kind"], flag["reason"], skip["reason"]) == (
        "broken",
        "Turn 1 is cut off",
        "See my flag",
    )


@pytest.mark.scenario("S17")
def test_s17_text_that_looks_like_markup_shows_as_written(study, new_page):
    text = "loop while i <n and stop at </div> or <script>x()</script> &amp; done"
    batch = study.open_batch([{"turns": [{"role": "assistant", "text": text}]}])
    worker = Worker(new_page(), batch["join_url"])
    expect(worker.page.locator(".turn-text")).to_have_text(text)
    assert study.export(batch=batch["id"])[0]["turns"][0]["text"] == text
