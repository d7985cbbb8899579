import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.schemes.engine import check_answers
from annotation.schemes.engine.builtin import builtin_schemes

TURNS = [{"role": role, "text": "Hello"} for role in ("user", "assistant", "user")]
CATEGORIES = ["D_intent", "D_depth", "D_accuracy", "D_transparency", "D_refuse", "D_ethics", "D_format"]
UNHAPPY = {"dissatisfied": True, "D_depth": 4, "overall": 6}
PROMPTED = {"tactic_type": "user_prompt", "tactic_turn": 2, "tactic_code": "T4", "tactic_effectiveness": 7}


def check(values, **how):
    answers = [{"turn": 1, "question": key, "value": value} for key, value in values.items()]
    return check_answers(builtin_schemes()["dissatisfaction"], TURNS, answers, **how)


def kept(checked):
    assert checked.problems == []
    return {answer["question"]: answer["value"] for answer in checked.answers}


def test_no_is_a_whole_answer():
    assert kept(check({"dissatisfied": False})) == {"dissatisfied": False}


def test_unpicked_categories_store_zero_in_the_schemes_order():
    answers = kept(check(UNHAPPY))
    assert list(answers) == ["dissatisfied", *CATEGORIES, "overall"]
    assert [answers[key] for key in CATEGORIES] == [0, 4, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("values", "question", "kind"),
    [
        ({}, "dissatisfied", "missing"),
        ({"dissatisfied": "yes"}, "dissatisfied", "invalid"),
        ({"dissatisfied": 1}, "dissatisfied", "invalid"),
        ({"dissatisfied": False, "overall": 3}, "overall", "unknown"),
        ({"dissatisfied": False, "D_depth": 3}, "D_depth", "unknown"),
        (UNHAPPY | {"D_depth": 0}, "dissatisfaction_scores", "missing"),
        (UNHAPPY | {"D_depth": 11}, "D_depth", "invalid"),
        (UNHAPPY | {"D_depth": True}, "D_depth", "invalid"),
        (UNHAPPY | {"overall": 0}, "overall", "invalid"),
        (UNHAPPY | {"overall": 2.5}, "overall", "invalid"),
        (UNHAPPY | {"overall": "6"}, "overall", "invalid"),
        (UNHAPPY | {"motive": "convo"}, "motive", "unknown"),
        (UNHAPPY | {"tactics": [PROMPTED | {"tactic_turn": 0}]}, "tactics", "invalid"),
        (UNHAPPY | {"tactics": [PROMPTED | {"tactic_theme": "T_error"}]}, "tactics", "invalid"),
        (UNHAPPY | {"tactics": [{"tactic_type": "no_tactic", "tactic_code": "T1"}]}, "tactics", "unknown"),
        (UNHAPPY | {"tactics": [{}]}, "tactics", "missing"),
    ],
)
def test_what_does_not_fit_is_named(values, question, kind):
    assert [(p.turn, p.question, p.kind) for p in check(values).problems] == [(1, question, kind)]


def test_options_make_their_questions_required():
    problems = check(UNHAPPY | {"reason": "  "}, options=["reason", "tactics"]).problems
    assert [problem.question for problem in problems] == ["reason", "tactics"]


def test_the_theme_follows_from_the_code():
    answers = kept(
        check(UNHAPPY | {"tactics": [PROMPTED, {"tactic_type": "end_conversation"}]}, options=["tactics"])
    )
    assert [tactic["tactic_theme"] for tactic in answers["tactics"]] == ["T_specify", "No_tactic"]


def test_checking_stored_answers_again_changes_nothing():
    once = check(UNHAPPY | {"tactics": [PROMPTED], "reason": "Thin\0"})
    assert check(kept(once)).answers == once.answers


def test_an_import_may_be_partial_but_not_wrong():
    assert check({"dissatisfied": True}, partial=True).problems == []
    assert check({"dissatisfied": 7}, partial=True).problems


def test_an_answer_given_twice_or_on_the_wrong_role_is_refused():
    answer = {"turn": 1, "question": "motive", "value": "convo"}
    problems = check_answers(builtin_schemes()["crd"], TURNS, [answer, answer], partial=True).problems
    assert [str(problem) for problem in problems] == [
        "`motive` on turn 1 is answered twice.",
        "`motive` on turn 1 is not asked here.",
    ]


def test_system_and_tool_turns_are_not_asked_about():
    turns = [{"role": "system", "text": ""}, {"role": "tool", "text": ""}]
    assert check_answers(builtin_schemes()["conversation"], turns, []).problems == []


JUNK = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 12)
    | st.floats()
    | st.sampled_from(["convo", "T4", "private"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*PROMPTED, "start", "end"]), inner, max_size=3)
    ),
    max_leaves=6,
)


@pytest.mark.parametrize("scheme", builtin_schemes().values(), ids=builtin_schemes())
@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(data=st.data())
def test_no_input_crashes_the_validator_or_is_quoted_back(scheme, data):
    turn = st.sampled_from([None, 0, 1, 1, 1]) | JUNK
    answer = st.fixed_dictionaries(
        {"turn": turn, "question": st.sampled_from(list(scheme.leaves)), "value": JUNK}
    )
    checked = check_answers(scheme, TURNS, data.draw(st.lists(answer | JUNK, max_size=6)))
    assert "private" not in " ".join(map(str, checked.problems))
