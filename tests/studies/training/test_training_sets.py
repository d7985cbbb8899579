import json

import pytest

from annotation.models.batches import Batch
from annotation.models.schemes import SchemeVersion
from annotation.schemes.catalogue import source_of
from annotation.schemes.engine.builtin import builtin_schemes
from annotation.studies.training.builtin import shipped_file, shipped_set
from annotation.studies.training.exercises import mark, tally
from annotation.studies.training.feedback import feedback_context
from annotation.studies.training.parser import read_training
from annotation.studies.training.task import ExerciseTask
from tests.factories.studies import right_answers

SCHEMES = builtin_schemes()


def sheet_of(scheme, exercise, options=()):
    return ExerciseTask(
        Batch(scheme=SchemeVersion(source=source_of(scheme)), options=list(options)), exercise
    )


@pytest.mark.parametrize("key", SCHEMES)
def test_a_shipped_set_fits_its_scheme_and_can_be_answered_in_full(key):
    scheme = SCHEMES[key]
    whole, faults = read_training(shipped_file(key), scheme)
    assert faults == []
    assert whole == shipped_set(source_of(scheme))
    assert whole.is_model_labelled
    assert whole.instructions
    for options in ([], list(scheme.options)):
        training = whole.under(scheme, options)
        assert len(training.practice) >= 2
        assert sum(len(exercise.known) for exercise in training.qualification) >= 5
        for exercise in training.practice + training.qualification:
            sheet = sheet_of(scheme, exercise, options)
            answers = sheet.accept(right_answers(sheet))
            assert feedback_context(sheet, answers)["right"] == len(exercise.known)
            assert "text" not in {question.type for question in sheet.scheme.walk()}


def test_an_option_that_is_off_is_not_marked():
    scheme = SCHEMES["dissatisfaction"]
    for options in ([], ["tactics"]):
        first = shipped_set(source_of(scheme)).under(scheme, options).practice[0]
        assert ("tactics" in {known.question for known in first.known}) == bool(options)


def test_one_slip_costs_one_mark_and_follow_ups_give_nothing_away():
    scheme = SCHEMES["dissatisfaction"]
    exercise = shipped_set(source_of(scheme)).under(scheme, ["reason"]).practice[0]
    sheet = sheet_of(scheme, exercise, ["reason"])
    assert sheet.questions[1] == sheet.questions[3]
    noes = [{"turn": turn, "question": "dissatisfied", "value": False} for turn in (1, 3)]
    assert tally(mark(scheme, exercise, sheet.accept(noes))) == (1, 2)
    typed = [
        {"turn": 1, "question": "dissatisfied", "value": True},
        {"turn": 1, "question": "reason", "value": "my own words"},
    ]
    assert sheet.fitting(typed) == typed[:1]


def test_a_copy_keeps_what_still_fits():
    data = SCHEMES["crd"].as_data() | {"key": "ours", "title": "Ours"}
    assert shipped_set(json.dumps(data)) == shipped_set(source_of(SCHEMES["crd"]))
    data["questions"][0]["choices"].append({"key": "thanks", "name": "Thanking"})
    changed = shipped_set(json.dumps(data))
    assert {known.question for exercise in changed.practice for known in exercise.known} == {"naturalness"}
    assert changed.instructions == ""
    data["questions"] = [{"key": "kind", "type": "boolean", "title": "Kind"}]
    assert shipped_set(json.dumps(data)).practice == []


def test_a_files_faults_are_given_by_line():
    file = """practice:
  - turns:
      - user: Hello
        answers:
          motive: {accept: chat, why: Because.}
          naturalness: {accept: nat, why: Because.}
      - assistant: Hi
        answers:
          naturalness: {accept: nat}
  - turns:
      - robot: Hello
"""
    faults = read_training(file, SCHEMES["crd"])[1]
    assert [line for line, _ in faults] == [5, 6, 9, 11, 11]
    assert "must be one of convo" in faults[0][1]


@pytest.mark.parametrize(
    "file",
    [b"", b"\xff", b"- a", b"a: [", b"practice: x", b"practice: [x, {turns: x}, {turns: [x, [y]]}, {}]"]
    + [
        b"practice: [{turns: [{assistant: Hi, answers: %s}]}]" % answers
        for answers in (b"x", b"{dissatisfied: x}", b"{overall: {accept: {a: b}, why: [x]}}")
    ],
)
def test_a_misshapen_file_is_refused_in_words(file):
    assert read_training(file, SCHEMES["conversation"])[1]
