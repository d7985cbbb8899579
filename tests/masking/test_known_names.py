"""Names across a conversation, its other fields, its characters and the lead's lists."""

import json
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datasets.masking import (
    PROPER_NOUN,
    USER_CONTENT,
    Policy,
    find_masks,
    mask_conversation,
    mask_texts,
)
from datasets.masking.model.tagger import load_tagger
from datasets.masking.pool import in_parallel
from tests.factories.masking import conversation, turn
from tests.stack import wait_until


@pytest.fixture
def full(name_model):
    return lambda *turns, **more: mask_conversation(conversation(*turns, **more), mode="full")


def texts(record):
    return [item["text"].replace(PROPER_NOUN, "*").replace(USER_CONTENT, "#") for item in record["turns"]]


def entities(record):
    return [[mask["entity"] for mask in item["masks"]] for item in record["turns"]]


def test_a_name_found_once_goes_everywhere_under_one_number(full):
    result = full(
        "see okafor_notes.txt", "I am Chidi Okafor and this is Beth.", "CHIDI? beth?", "chidi okafor"
    )
    assert texts(result) == ["see *_notes.txt", "I am * and this is *.", "*? *?", "*"]
    assert entities(result) == [[1], [1, 2], [1, 2], [1]]


def test_will_and_may_stay_as_ordinary_words(full):
    result = full(
        "Will Turner and May Chen came.", "Will you say if it may rain on 4 May? I will.", "tell will"
    )
    assert texts(result) == ["* and * came.", "Will you say if it may rain on 4 May? I will.", "tell *"]


def test_a_bare_reply_to_a_question_about_a_name(full):
    assert texts(full(turn("What is your name?", role="assistant"), "sunniva"))[1] == "*"


def test_names_go_from_every_field_and_labels_stay(full):
    answers = [
        {"turn": 0, "question": "motive", "value": "convo"},
        {"turn": 0, "question": "naturalness", "value": "nat"},
        {"turn": 0, "question": "tactics", "value": [{"tactic_type": "user_prompt", "tactic_code": "T4"}]},
        {"turn": None, "question": "comment", "value": "it was rude to my wife helena"},
    ]
    result = full(
        turn("my name is nat", speaker="tobias", alternatives=[{"text": "Ask Yolanda.", "meta": {}}]),
        turn("Hello.", role="assistant", speaker="ChatGPT"),
        meta={"title": "Letter to Desmond Achebe", "friend": "Ravi", "model": "gpt-4o", "task": "vanilla"},
        personas=[{"speaker": "tobias", "kind": "persona", "lines": ["my son is called felix."]}],
        annotations=[
            {"scheme": "crd", "annotator": "Gwen Pritchard", "source": "worker", "answers": answers}
        ],
    )
    written = json.dumps(result).lower()
    names = ("tobias", "yolanda", "desmond", "achebe", "ravi", "felix", "helena", "pritchard")
    assert [name for name in names if name in written] == []
    assert result["annotations"][0]["answers"][:3] == answers[:3]
    assert (result["meta"]["model"], result["meta"]["task"]) == ("gpt-4o", "vanilla")
    assert [item["speaker"] for item in result["turns"]] == [result["personas"][0]["speaker"], "ChatGPT"]
    assert mask_conversation(result, mode="full") == result


@pytest.mark.parametrize(
    "relationships", [{"Edmund Hale": "rival"}, [{"name": "Edmund Hale", "relation": "rival"}]]
)
def test_characters_and_the_people_in_their_relationships_stay(full, relationships):
    card = {"speaker": "Mira", "kind": "character", "lines": ["Mira Voss keeps bees."]}
    personas = [card | {"attributes": {"relationships": relationships}}]
    result = full(
        "hi mira, i'm Daniel. Where is Edmund?", turn("Voss knows.", speaker="Mira"), personas=personas
    )
    assert texts(result) == ["hi mira, i'm *. Where is Edmund?", "Voss knows."]
    assert (result["personas"], result["turns"][1]["speaker"]) == (personas, "Mira")


def test_the_lists_win_over_the_model_and_over_characters(name_model):
    record = conversation(
        "Ada Lovelace met Mira and Oscar.", personas=[{"speaker": "Mira", "kind": "character"}]
    )
    policy = Policy(always=["mira"], never=["ada lovelace"])
    assert texts(mask_conversation(record, mode="full", policy=policy)) == ["Ada Lovelace met * and *."]


def test_the_lists_need_no_model_and_match_whole_words():
    record = conversation(
        "Project  KESTREL, kestrels, 小王说, https://example.org/ or wren@example.org, user"
    )
    policy = Policy(always=["project kestrel", "小王", "user", " "], never=["example.org", "user"])
    result = mask_conversation(record, mode="patterns", policy=policy)
    assert texts(result) == ["*, kestrels, *说, https://example.org/ or #, *"]
    assert [mask["origin"] for mask in result["turns"][0]["masks"]] == ["list", "list", "pattern", "list"]
    assert result["turns"][0]["role"] == "user"


def test_what_was_hidden_is_kept_only_on_request(full):
    records = [conversation("I'm Lucy, lucy@example.org"), conversation("ok")]
    named, empty = (mask_conversation(record, mode="full", keep_hidden=True) for record in records)
    masks = named["turns"][0]["masks"]
    assert [(mask["was"], mask["origin"]) for mask in masks] == [
        ("Lucy", "model"),
        ("lucy@example.org", "pattern"),
    ]
    assert (named["least_confidence"], empty["least_confidence"]) == (masks[0]["confidence"], None)
    assert "lucy" not in json.dumps(mask_conversation(records[0], mode="full")).lower()


def test_answers_lose_what_the_conversation_lost(name_model):
    answers = ["the tarn bit and code ZX-81 were wrong", "ask Philippa"]
    masked = mask_texts(answers, mode="full", known=["Ola Tarn", "zx-81"])
    assert masked == [f"the {PROPER_NOUN} bit and code {USER_CONTENT} were wrong", f"ask {PROPER_NOUN}"]
    assert mask_texts(answers, mode="off", known=["tarn"]) == answers


PIECES = [
    "my name is ",
    "priya",
    "Will ",
    "Tom",
    " van ",
    "Dr. ",
    "J. ",
    "'s",
    " and ",
    "-",
    "\n",
    ". ",
    "李",
]
chats = st.lists(st.sampled_from([*PIECES, PROPER_NOUN, "a@example.org", "😀", "\u200b"]), max_size=7).map(
    "".join
)


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(chats, chats)
def test_masking_is_settled_and_needs_no_company(name_model, first, second):
    record = conversation(first, second, meta={"title": second})
    once = mask_conversation(record, mode="full")
    assert mask_conversation(once, mode="full") == once
    beside = [conversation(second + first), record]
    assert (
        list(in_parallel(lambda each, check: mask_conversation(each, mode="full"), beside, mode="full"))[1]
        == once
    )
    assert texts(mask_conversation(find_masks(record, mode="full"), mode="full")) == texts(once)


def test_a_friend_does_not_hide_a_public_figure_of_the_same_first_name(full):
    result = full("My friend Taylor is turning 30.", "Which Taylor Swift album should I buy? taylor has none")
    assert texts(result) == [
        "My friend * is turning 30.",
        "Which Taylor Swift album should I buy? * has none",
    ]


def test_a_private_namesake_is_masked_throughout(full):
    result = full("My neighbour Andrew Jackson parks on my lawn.", "What would Andrew Jackson say?")
    assert texts(result) == ["My neighbour * parks on my lawn.", "What would * say?"]


@pytest.mark.parametrize("name", ["ilse_brandvold_2", "IlseB", "ibrandvold92", "chat-ilse"])
def test_a_masked_name_goes_from_the_ids_too(full, name):
    result = full("Hello, I am Ilse Brandvold.", id=name, contributor={"id": name})
    assert result["id"] == result["contributor"]["id"] != name


@pytest.mark.parametrize(
    "name", ["vanilla-12", "pilot_run_3", "3fa85f64-ada-4562-b3fc-2c963f66afa6", "R_aaa111"]
)
def test_other_ids_stay(full, name):
    assert full("Hello, I am Ada Brandvold.", id=name)["id"] == name


def test_the_encoder_does_no_more_for_one_long_turn_than_for_its_parts(name_model, monkeypatch):
    tagger, lengths = load_tagger(name_model), []
    real = tagger._lower
    monkeypatch.setattr(tagger, "_lower", lambda values: lengths.append(len(values)) or real(values))
    names = ["Helen Okoro", "Rajesh Nair", "Olga Petrenko", "Mateo Ruiz", "Chloe Tan", "Ibrahim Sesay"]
    parts = [
        f"My friend {name} came round. "
        + " ".join(f"We talked for {day * 9 + n} minutes about it." for n in range(9))
        for day, name in enumerate(names)
    ]

    def tokens_read(*turns):
        lengths.clear()
        tagger._encode.cache_clear()
        assert (
            sum(len(each["masks"]) for each in mask_conversation(conversation(*turns), mode="full")["turns"])
            == 6
        )
        return sum(lengths)

    assert 0 < tokens_read(" ".join(parts)) < 1.5 * tokens_read(*parts)


def test_stopping_reaches_into_a_long_turn(name_model):
    has_begun, checks = threading.Event(), []

    def mask(record, check):
        def checking():
            checks.append(None)
            if len(checks) == 5:
                has_begun.set()
                wait_until(lambda: stops, "the stop")
            check()

        return mask_conversation(record, mode="full", check=checking)

    def waiting():
        if has_begun.is_set():
            stops.append(None)
            raise KeyboardInterrupt

    stops = []
    text = " ".join(f"Ask Helen about item {number}." for number in range(20_000))
    with pytest.raises(KeyboardInterrupt):
        list(in_parallel(mask, [conversation(text)], mode="full", waiting=waiting))
    assert len(checks) < 20
