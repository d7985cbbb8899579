import json
from copy import deepcopy

import pytest

from datasets.masking import (
    PROPER_NOUN,
    TOKENS,
    URL,
    USER_CONTENT,
    WHOLE_PROMPT,
    find_masks,
    mask_conversation,
)
from tests.factories.masking import conversation, masked, turn


def planted():
    def leak(place):
        return f"{place}@leak.example.com"

    answers = [{"turn": 0, "question": "why", "value": [{"reason": f"it said {leak('answer')}"}]}]
    return conversation(
        turn(
            f"I am {leak('text')}",
            speaker=leak("speaker"),
            alternatives=[{"text": leak("alternative"), "meta": {"by": leak("alternative-meta")}}],
            meta={"deep": [{"er": leak("turn-meta")}]},
        ),
        turn("Hello", speaker=leak("other-speaker")),
        id=leak("id"),
        meta={leak("key"): 1, leak("other-key"): 2, "title": leak("title")},
        personas=[
            {"speaker": leak("other-speaker"), "lines": [leak("line")], "attributes": {"a": leak("a")}}
        ],
        annotations=[
            {"scheme": "s", "annotator": leak(who), "source": "imported", "answers": answers}
            for who in ("one", "two")
        ],
        contributor={"id": leak("contributor"), "answers": [{"question": "job", "value": leak("job")}]},
        resolutions=[{"scheme": "s", "turn": None, "question": "why", "value": leak("resolution")}],
        unforeseen=leak("unforeseen"),
    )


def test_no_field_leaks_and_the_input_is_untouched():
    record = planted()
    result = mask_conversation(record, mode="patterns")
    assert "leak" not in json.dumps(result)
    assert record == planted()
    assert mask_conversation(result, mode="patterns") == result


def test_what_was_distinct_stays_distinct():
    result = mask_conversation(planted(), mode="patterns")
    first, second = (turn["speaker"] for turn in result["turns"])
    assert first != second == result["personas"][0]["speaker"]
    assert len({annotation["annotator"] for annotation in result["annotations"]}) == 2
    assert result["meta"] == {USER_CONTENT: 1, f"{USER_CONTENT} #2": 2, "title": USER_CONTENT}


def test_a_pseudonym_depends_on_the_id_and_the_secret_alone():
    def pseudonym(name, text="Hi", secret="s"):
        return mask_conversation(conversation(text, id=name), mode="patterns", secret=secret)["id"]

    assert pseudonym("a@example.com") == pseudonym("a@example.com", text="Bye")
    assert pseudonym("a@example.com") != pseudonym("b@example.com")
    assert pseudonym("a@example.com") != pseudonym("a@example.com", secret="t")


@pytest.mark.parametrize("name", ["BOSS116", "4111111111111111", "550e8400-e29b-41d4-a716-446655440000"])
def test_ordinary_ids_stay(name):
    assert masked("Hi", id=name)["id"] == name


def test_a_key_is_a_cue_for_its_value():
    meta = {"passport_number": "X1234567", "phone": 4155550134, "created": 4155550134, "ok": True}
    assert masked("Hi", meta=meta)["meta"] == meta | {"passport_number": USER_CONTENT, "phone": USER_CONTENT}


def test_entities_are_counted_by_kind_through_the_conversation():
    result = masked("a@example.com b@example.com +1 415 555 0134", "(415) 555-0134 or B@Example.com")
    assert [[(mask["kind"], mask["entity"]) for mask in turn["masks"]] for turn in result["turns"]] == [
        [("email", 1), ("email", 2), ("phone", 1)],
        [("phone", 1), ("email", 2)],
    ]


def test_tokens_already_in_the_text_are_recorded():
    [result] = masked(" ".join(TOKENS))["turns"]
    assert result["text"] == " ".join(TOKENS)
    assert [mask["token"] for mask in result["masks"]] == list(TOKENS)


def test_given_masks_are_applied_and_keep_their_numbers():
    given = [{"start": 2, "end": 6, "token": PROPER_NOUN, "entity": 3}]
    [result] = masked(turn("😀 Wren, example.com", masks=given))["turns"]
    assert result["text"] == f"😀 {PROPER_NOUN}, {URL}"
    assert result["masks"][0] == given[0] | {"end": 23, "kind": "name", "origin": "imported", "confidence": 1}


def test_an_overlong_given_mask_swallows_those_inside_it():
    given = [{"start": 0, "end": 999, "token": WHOLE_PROMPT}]
    assert masked(turn(f"a@example.com {URL}", masks=given))["turns"][0]["text"] == WHOLE_PROMPT


def test_evidence_moves_with_the_text():
    def spans(*pairs):
        return [{"start": start, "end": end} for start, end in pairs]

    value = [*spans((0, 4), (5, 21), (22, 25), (0, 8)), {"start": 5, "end": 9, "text": "wren"}]
    answer = {"turn": 0, "question": "evidence", "value": value}
    result = masked(
        "mail wren@example.com now",
        annotations=[{"scheme": "s", "annotator": "a", "source": "worker", "answers": [answer]}],
        resolutions=[deepcopy(answer)],
    )
    moved = result["annotations"][0]["answers"][0]["value"]
    quoted = [result["turns"][0]["text"][span["start"] : span["end"]] for span in moved]
    assert quoted == ["mail", USER_CONTENT, "now", f"mail {USER_CONTENT}", USER_CONTENT]
    assert moved[-1]["text"] == USER_CONTENT
    assert result["resolutions"][0]["value"] == moved


def test_off_changes_no_text():
    record = planted()
    record["turns"][0]["masks"] = [{"start": 0, "end": 1, "token": PROPER_NOUN}]
    expected = planted()
    for part in [*expected["turns"], *expected["turns"][0]["alternatives"]]:
        part["masks"] = []
    assert mask_conversation(record, mode="off") == expected


def test_finding_masks_changes_no_text():
    record = planted()
    first = find_masks(record, mode="patterns")["turns"][0]
    assert first["text"] == record["turns"][0]["text"]
    assert [(mask["start"], mask["end"]) for mask in first["masks"]] == [(5, len(first["text"]))]
    assert record == planted()


def test_an_unknown_mode_is_refused():
    with pytest.raises(ValueError, match="full, patterns, off"):
        mask_conversation(conversation("Hi"), mode="none")
