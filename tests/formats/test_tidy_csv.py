import csv
import io

import pytest

from datasets.formats import WRITERS


def rows(*answers, text="Hi", id="c1"):
    annotation = {
        "scheme": "s",
        "scheme_version": 2,
        "annotator": "a",
        "source": "worker",
        "answers": answers,
    }
    record = {"id": id, "turns": [{"role": "user", "text": text}], "annotations": [annotation]}
    file = io.BytesIO()
    WRITERS["csv"].export([record], file)
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline="")))


def test_each_answer_is_a_row():
    text = 'é, "so"\r\n😀\r'
    answers = [{"turn": 0, "question": "q", "value": "x"}, {"turn": None, "question": "r", "value": 3}]
    header, *body = rows(*answers, text=text)
    assert (
        ",".join(header)
        == "conversation,turn,role,text,scheme,scheme_version,annotator,source,question,value,batch,is_script"
    )
    assert body == [
        ["c1", "0", "user", text, "s", "2", "a", "worker", "q", "x", "", "false"],
        ["c1", "", "", "", "s", "2", "a", "worker", "r", "3", "", "false"],
    ]


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        (True, "true"),
        (False, "false"),
        (None, ""),
        (0, "0"),
        (-2.5, "-2.5"),
        ("-2.5", "'-2.5"),
        ([{"z": "é", "a": 1}], '[{"a": 1, "z": "é"}]'),
    ],
)
def test_values_keep_their_type(value, cell):
    assert rows({"turn": 0, "question": "q", "value": value})[1][9] == cell


@pytest.mark.parametrize("text", ["=1+1", "+1", "- item", "@home", "\t=1"])
def test_no_column_can_hold_a_formula(text):
    row = rows({"turn": 0, "question": text, "value": text}, text=text, id=text)[1]
    assert row.count(f"'{text}") == 4
