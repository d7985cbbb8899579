"""The question types that depend on the conversation, and the plain ones that no first scheme uses."""

import pytest

from annotation.schemes.engine import Scheme, check_answers

TURN = {
    "role": "assistant",
    "text": "😀 好的 refund sent",
    "speaker": "Mira",
    "alternatives": [{"text": "No"}],
}
PERSONAS = [
    {"speaker": "Tom", "lines": ["I fish."]},
    {"speaker": "Mira", "lines": ["I keep bees.", "I sing."]},
]
CHOICES = {"choices": [{"key": key, "name": key} for key in "abc"]}


def check(question, value, turn=TURN, personas=PERSONAS):
    scheme = Scheme.model_validate(
        {"key": "s", "title": "S", "questions": [{"key": "q", "title": "Q", **question}]}
    )
    answers = [] if value is None else [{"turn": 0, "question": "q", "value": value}]
    return check_answers(scheme, [turn], answers, personas=personas)


@pytest.mark.parametrize(
    ("question", "given", "stored"),
    [
        ({"type": "multi", **CHOICES}, ["c", "a", "c"], ["a", "c"]),
        ({"type": "number", "min": 18, "max": 120}, 34.0, 34),
        ({"type": "date"}, "2024-02-29", "2024-02-29"),
        (
            {"type": "spans"},
            [{"start": 5, "end": 11}, {"start": 0, "end": 1}],
            [{"start": 0, "end": 1}, {"start": 5, "end": 11}],
        ),
        ({"type": "persona_line"}, 1, 1),
        ({"type": "alternative"}, 0, 0),
        ({"type": "alternative"}, "tie", "tie"),
    ],
)
def test_a_fitting_value_takes_its_stored_form(question, given, stored):
    checked = check(question, given)
    assert (checked.problems, checked.answers[0]["value"]) == ([], stored)


@pytest.mark.parametrize(
    ("question", "given"),
    [
        ({"type": "multi", **CHOICES}, "a"),
        ({"type": "multi", **CHOICES}, ["d"]),
        ({"type": "number", "min": 18, "max": 120}, 17),
        ({"type": "date"}, "2023-02-29"),
        # 17 is the text's length in UTF-16 units, and one more than in code points.
        ({"type": "spans"}, [{"start": 12, "end": 17}]),
        ({"type": "spans"}, [{"start": 3, "end": 3}]),
        ({"type": "persona_line"}, 2),
        ({"type": "alternative"}, 2),
    ],
)
def test_an_unfit_value_is_refused(question, given):
    assert [problem.kind for problem in check(question, given).problems] == ["invalid"]


@pytest.mark.parametrize(
    ("question", "personas", "is_asked"),
    [
        ({"type": "alternative"}, [], False),
        ({"type": "persona_line"}, [], False),
        ({"type": "persona_line"}, PERSONAS[:1], True),
        ({"type": "text", "needs": "implicit_persona"}, PERSONAS, False),
        (
            {"type": "text", "needs": "implicit_persona"},
            [{"explicit": False, "lines": ["An old post"]}],
            True,
        ),
    ],
)
def test_a_question_is_asked_only_where_the_data_allows_an_answer(question, personas, is_asked):
    checked = check(question, None, {"role": "assistant", "text": "Hello", "alternatives": []}, personas)
    assert bool(checked.problems) is is_asked
