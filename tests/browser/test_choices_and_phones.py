"""Choices among replies step by step, keys that say what they give, and the page on a phone."""

from playwright.sync_api import expect

from tests.factories.browser import Worker

SCHEME = {
    "key": "signed",
    "title": "Signed",
    "questions": [
        {"key": "best", "type": "alternative", "title": "Best"},
        {
            "key": "mood",
            "type": "scale",
            "title": "Mood",
            "min": -2,
            "max": 2,
            "points": {-2: "Low", 2: "High"},
        },
    ],
}
ASKING = "Please write me a short and friendly letter to my landlord about the heating, " * 3


def test_blind_choices_then_a_signed_scale(study, new_page):
    turns = [
        {"role": "user", "text": "Which bus?", "alternatives": [{"text": "Edited away"}]},
        {"role": "assistant", "text": "The 12", "alternatives": [{"text": "The 40"}]},
        {"role": "user", "text": "Thanks, the 12 is perfect!"},
        {"role": "assistant", "text": "Enjoy"},
    ]
    study.import_chats([{"turns": turns}])
    study.post(f"projects/{study.project}/schemes/", json=SCHEME)
    batch = study.open_batch([{"turns": turns}], scheme="signed")
    worker = Worker(new_page(), batch["join_url"])
    page = worker.page
    expect(page.locator(".turn")).to_have_count(2)
    shown = [text.strip() for text in page.locator("#turn-1 .turn-text").all_inner_texts()]
    worker.press(str(shown.index("The 40") + 1))
    worker.expect_status("Saved")
    page.reload()
    worker.expect_chosen(f"Reply {'AB'[shown.index('The 40')]}")
    worker.press("Enter")
    expect(page.locator(".turn")).to_have_count(4)
    expect(page.locator("#turn-1 .point kbd")).to_have_text(list("qw012"))
    worker.press("1", "-", "2")
    worker.submit()
    assert study.answers(batch) == [{(1, "best"): 1, (1, "mood"): 1, (3, "mood"): -2}]


def test_a_phone_shows_the_link_the_ends_of_scores_and_whole_turns(study, new_page):
    texts = ["Hello", "No.", f"{ASKING}in French", "Non.", f"{ASKING}in German"]
    turns = [{"role": ("user", "assistant")[i % 2], "text": text} for i, text in enumerate(texts)]
    batch = study.open_batch([{"turns": turns}], scheme="dissatisfaction", options=["tactics"])
    page = new_page(viewport={"width": 320, "height": 640}, has_touch=True, is_mobile=True)
    Worker(page, batch["join_url"])
    page.get_by_role("button", name="Save your private link").tap()
    expect(page.get_by_role("textbox", name="Your private link")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Close").tap()
    turn = page.locator("#turn-1")
    turn.get_by_role("radio", name="Yes").tap()
    expect(turn.get_by_text("10: Extremely").locator("visible=true")).to_have_count(7)
    turn.get_by_role("radio", name="Tried to fix it").tap()
    chip = turn.locator(".is-turn .chip span").last
    expect(chip).to_contain_text("in German")
    assert chip.evaluate("words => words.scrollWidth <= words.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_a_worker_who_is_excluded_in_mid_conversation_is_told(study, new_page):
    batch = study.open_batch([{"turns": [{"role": "user", "text": "Hello"}]}])
    worker = Worker(new_page(), batch["join_url"])
    [row] = study.get(f"batches/{batch['id']}/workers/")["results"]
    study.post(f"workers/{row['id']}/exclude/", json={"reason": "Careless"})
    worker.press("1")
    expect(worker.page.get_by_text("answers on this page do not count")).to_be_visible()
    worker.expect_status("")
