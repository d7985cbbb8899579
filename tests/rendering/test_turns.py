import re

import pytest

from datasets.rendering import persona_sheet, turn_body
from datasets.rendering.differences import MAX_WORDS, differences
from tests.support.rendered_html import Reading, masks_in, turn


def marked(*texts):
    return [[text[a:b] for a, b in runs] for text, runs in zip(texts, differences(texts), strict=True)]


def test_the_heading_names_role_speaker_number_and_meta():
    html = turn_body(turn("Hi", "user", speaker="<Mira>", meta={"<k>": [1, "<v>"]}), 4)
    assert Reading(html).shown == 'Human <Mira> Turn 5 <k>: [1, "<v>"]Hi'
    assert 'id="head-4"' in html


@pytest.mark.parametrize("role", ["system", "tool"])
def test_system_and_tool_turns_fold_behind_one_line(role):
    text = "Write to\n[MASKED: USER CONTENT] <b>" + " more" * 100
    html = turn_body(turn(text, role, masks=masks_in(text, kind="email")), 0)
    summary = Reading(re.search("<summary>(.*)</summary>", html)[1]).shown
    assert summary.startswith("Write to [E-mail 1] <b> more")
    assert summary.endswith("…")


def test_replies_are_headed_by_where_they_came_from():
    html = turn_body(turn("It is red today", alternatives=["It is blue today"]), 1)
    assert "has-replies" in html
    assert re.findall('reply-head">([^<]*)', html) == ["Shown in the chat", "Alternative 1 "]
    assert re.findall("<mark>(.*?)</mark>", html) == ["red", "blue"]


def test_in_a_blind_order_nothing_shown_tells_which_reply_the_chat_had():
    a, b, c = "one two three four five six", "three four one two five six", "one two **five** six seven"
    first = turn_body(turn(a, alternatives=[b, c]), 1, order=[1, 0, 2])
    second = turn_body(turn(c, alternatives=[a, b]), 1, order=[2, 1, 0])
    assert first == second
    assert re.findall('reply-head">([^<]*)', first) == ["Reply A", "Reply B", "Reply C"]
    assert "other-model" not in first
    assert "data-own" not in first


def test_an_order_that_would_drop_a_reply_is_refused():
    with pytest.raises(ValueError, match="2 replies"):
        turn_body(turn("a", alternatives=["b"]), 0, order=[0, 0])


def test_only_an_assistant_turn_notes_that_it_has_no_alternatives():
    assert "no other replies" in turn_body(turn("a"), 0, note_missing=True)
    assert "no other replies" not in turn_body(turn("a", "user"), 0, note_missing=True)
    assert "no other replies" not in turn_body(turn("a"), 0)


def test_differences_are_whole_words_characters_and_emoji():
    assert marked("今天天气很好。", "今天天气不好。") == [["很"], ["不"]]
    assert marked("We like 👩‍👩‍👧 a lot", "We like 👩‍👩‍👦 a lot") == [["👩‍👩‍👧"], ["👩‍👩‍👦"]]
    assert marked("At the cafe\u0301 on Monday", "At the cafe on Monday") == [["cafe\u0301"], ["cafe"]]


def test_unlike_equal_or_very_long_replies_have_no_marks():
    assert marked("Bees make the honey.", "Try the other door, please.") == [[], []]
    assert marked("Same", "Same") == [[], []]
    assert marked("好" * MAX_WORDS + "的", "好" * MAX_WORDS + "吗") == [[], []]


def test_the_sheet_shows_lines_and_nested_attributes():
    html = persona_sheet(
        [
            {"speaker": "<Mira>", "kind": "character", "attributes": {"kin": [{"aunt": "<Jo>"}], "age": 0}},
            {"explicit": False, "lines": ["I keep bees.", "See [MASKED: LINK]"]},
        ]
    )
    reading = Reading(html)
    assert reading.shown == "Character: <Mira>kinaunt<Jo>age0Speaker's historyI keep bees.See Link"
    assert ("li", {"data-persona": "1", "data-line": "1", "dir": "auto"}) in reading.tags
    assert persona_sheet([]) == ""
