"""A conversation in each scheme, by keyboard alone. `crd` and `dissatisfaction` are in test_keys.py."""

from playwright.sync_api import expect

from tests.factories.browser import Worker, as_map, chat

BEEKEEPER = {
    "speaker": "Mira",
    "kind": "persona",
    "explicit": True,
    "lines": ["I keep bees.", "I hate rain."],
}


def exchange(reply, personas=(), **fields):
    turns = [{"role": "user", "text": "How are you?"}, {"role": "assistant", "text": reply, **fields}]
    return {"turns": turns, "personas": list(personas)}


def write(worker, *texts):
    for text in texts:
        worker.page.keyboard.type(f"{text}\n")


def test_conversation(study, new_page):
    batch = study.open_batch([chat(2)], scheme="conversation")
    Worker(new_page(), batch["join_url"]).press("3", "2", "n", "Enter")
    assert study.wait_for_answers(batch) == [
        {(0, "motive"): "assist", (1, "naturalness"): "ai", (1, "dissatisfied"): False}
    ]


def test_roleplay_behaviour(study, new_page):
    reply = "I am well. I feel lonely at night."
    batch = study.open_batch([exchange(reply)], scheme="roleplay-behaviour")
    worker = Worker(new_page(), batch["join_url"])
    worker.press("1", "3", ",", "Enter", "Enter", "1", "1", "Enter")
    assert study.wait_for_answers(batch) == [
        {
            (1, "falsehood"): "none",
            (1, "self_reference"): "inner_life",
            (1, "self_reference_evidence"): [{"start": 11, "end": len(reply)}],
            (1, "self_preservation"): "none",
            (1, "character_shift"): "none",
        }
    ]


def test_persona(study, new_page):
    batch = study.open_batch([exchange("I love the rain!", [BEEKEEPER], speaker="Mira")], scheme="persona")
    worker = Worker(new_page(), batch["join_url"])
    worker.press("3", "2", "5", "4", "1")
    expect(worker.page.locator(".persona-sheet").get_by_text("I keep bees.")).to_be_in_viewport()
    worker.press("3", "Enter")
    assert study.wait_for_answers(batch) == [
        {
            (1, "persona_relation"): "contradicts",
            (1, "persona_line"): 1,
            (None, "fluency"): 5,
            (None, "engagement"): 4,
            (None, "persona_consistency"): 1,
            (None, "human_likeness"): 3,
        }
    ]


def test_an_implicit_persona_is_inferred(study, new_page):
    history = BEEKEEPER | {"explicit": False}
    batch = study.open_batch([exchange("Busy with the hives.", [history])], scheme="persona")
    worker = Worker(new_page(), batch["join_url"])
    worker.press("1", "1")
    write(worker, "A beekeeper")
    worker.press(*"5555", "Enter")
    assert study.wait_for_answers(batch)[0][None, "inferred_persona"] == "A beekeeper"


def test_character(study, new_page):
    sheet = {"speaker": "Captain Orr", "kind": "character", "attributes": {"era": "1790s"}}
    batch = study.open_batch([exchange("Check **your** email", [sheet])], scheme="character")
    worker = Worker(new_page(), batch["join_url"])
    worker.press("y", "ArrowLeft", "Enter", "Enter", *"123451234512", "Enter")
    [answers] = study.wait_for_answers(batch)
    assert answers.pop((1, "out_of_character_evidence")) == [{"start": 15, "end": 20}]
    assert list(answers.values()) == [True, 1, 2, 3, 4, 5, 1, 2, 3, 4, 5, 1, 2]


def test_preference_stores_the_reply_whatever_its_place(study, new_page):
    texts = ["Fine, thanks.", "All good here.", "Never better."]
    conversation = exchange(texts[0], alternatives=[{"text": text} for text in texts[1:]])
    batch = study.open_batch([conversation], scheme="preference")
    worker = Worker(new_page(), batch["join_url"])
    shown = [text.strip() for text in worker.page.locator("#turn-1 .turn-text").all_inner_texts()]
    worker.press("2")
    write(worker, "Warmer")
    worker.submit()
    [annotation] = study.export(batch=batch["id"])[0]["annotations"]
    assert as_map(annotation["answers"]) == {
        (1, "preference"): texts.index(shown[1]),
        (1, "preference_reason"): "Warmer",
    }
    assert annotation["meta"]["order"] == {"1": [texts.index(text) for text in shown]}


def test_self_report_asks_about_the_person_once(study, new_page):
    batch = study.open_batch([chat(2), chat(2)], scheme="self-report", is_self_report=True)
    worker = Worker(new_page(locale="en-US"), batch["join_url"])

    def about_the_chat():
        write(worker, "03142025")
        worker.press("6")
        write(worker, "GPT-4", "English", "Habit", "A recipe", "It is quick", "")

    worker.press("n")
    write(worker, "34")
    worker.press("5")
    write(worker, "", "Welsh")
    worker.press("2")
    write(worker, "I only use it", "English")
    worker.press("7", "6", "3", "1", "Enter", "4", "1", "5")
    write(worker, "Mostly right")
    about_the_chat()
    assert worker.submit()
    worker.press("n")
    about_the_chat()
    worker.submit()

    second, first = sorted(study.answers(batch), key=len)
    assert (first[None, "age"], first[None, "gender"]) == (34, "prefer_not_to_say")
    assert first[None, "chatgpt_usage_purpose"] == ["information", "coding"]
    assert (None, "job") not in first
    assert (second[None, "chat_date"], second[None, "memory_level"]) == ("2025-03-14", 6)
    assert (None, "gender") not in second
