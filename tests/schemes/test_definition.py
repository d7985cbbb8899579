import json

import pytest
from pydantic import ValidationError

from annotation.schemes.catalogue import freeze_scheme, scheme_of
from annotation.schemes.engine import Scheme
from annotation.schemes.engine.builtin import builtin_schemes

YES_NO = {"key": "ok", "type": "boolean", "title": "Fine"}
NOTE = {"key": "note", "type": "text", "title": "Note"}


def test_the_built_in_keys_are_those_that_exports_promise():
    leaves = builtin_schemes()["conversation"].leaves
    assert (
        " ".join(leaves["motive"].values) == "convo prompt assist belief coach correction curious joke reset"
    )
    assert (
        " ".join(leaves["naturalness"].values) == "nat ai quan help inform formal misund rel man contr error"
    )
    assert list(leaves) == [*builtin_schemes()["crd"].leaves, *builtin_schemes()["dissatisfaction"].leaves]


@pytest.mark.parametrize("key", builtin_schemes())
def test_a_frozen_copy_equals_its_scheme(project, key):
    row = freeze_scheme(project, key)
    assert scheme_of(row).outline == builtin_schemes()[key].outline
    assert freeze_scheme(project, key) == row
    assert json.loads(row.source)["key"] == key


@pytest.mark.parametrize(
    ("questions", "words"),
    [
        ([YES_NO, YES_NO], "“ok” is used twice"),
        ([NOTE | {"when": {"question": "ok", "is": [True]}}, YES_NO], "must come earlier"),
        ([YES_NO, NOTE | {"when": {"question": "ok", "is": [1]}}], "has no answer “1”"),
        (
            [YES_NO, NOTE | {"about": "user", "when": {"question": "ok", "is": [True]}}],
            "about the same thing",
        ),
        ([YES_NO | {"option": "extra"}], "no option “extra”"),
        ([YES_NO | {"min": 1}], "“min” does not belong"),
        ([NOTE | {"type": "choice"}], "at least one choice"),
        ([NOTE | {"type": "scale", "min": 5, "max": 1}], "must be above the lowest"),
        (
            [NOTE | {"type": "choice", "choices": [{"key": "a", "name": "A", "shortcut": "s"}]}],
            "A shortcut is",
        ),
    ],
)
def test_a_scheme_that_could_not_work_is_refused(questions, words):
    with pytest.raises(ValidationError, match=words):
        Scheme.model_validate({"key": "mine", "title": "Mine", "questions": questions})


def test_the_codebook_is_a_page_and_a_rest_call(project, reviewer, page_as, api_as):
    assert "Near miss" in page_as(reviewer).get(f"/projects/{project.pk}/schemes/crd/").text
    listed = api_as(reviewer).get(f"/api/v1/projects/{project.pk}/schemes/").json()["results"]
    assert [scheme["key"] for scheme in listed] == list(builtin_schemes())
