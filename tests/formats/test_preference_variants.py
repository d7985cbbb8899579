"""Pairs in the shapes of chat corpora, and copies of Arena's table."""

import json

import pytest

ASKED, WON, LOST = (
    {"role": r, "content": t} for r, t in (("user", "Far?"), ("assistant", "No."), ("assistant", "Eh"))
)
SHAREGPT = [{"from": "human", "value": "Far?"}]
ARENA = {"model_a": "x", "model_b": "y", "winner_model_a": 0, "winner_model_b": 1, "winner_tie": 0}


def compared(record):
    texts = [[each["text"] for each in (turn, *turn["alternatives"])] for turn in record["turns"]]
    votes = [
        (a["turn"], a["question"], a["value"]) for item in record["annotations"] for a in item["answers"]
    ]
    return texts, votes


@pytest.mark.parametrize(
    "row",
    [
        {
            "system": "Row.",
            "conversations": SHAREGPT,
            "chosen": "No.",
            "rejected": {"from": "gpt", "value": "Eh"},
        },
        {
            "input": {"messages": [{"role": "system", "content": "Row."}, ASKED]},
            "preferred_output": [WON],
            "non_preferred_output": [LOST],
        },
    ],
)
def test_a_chosen_reply_is_a_vote(load, row):
    (record,) = load(json.dumps(row)).records
    assert compared(record) == ([["Row."], ["Far?"], ["No.", "Eh"]], [(2, "preference", 0)])


def test_a_chosen_reply_with_no_rival_is_no_vote(load):
    assert load(json.dumps({"conversations": SHAREGPT, "chosen": "No."})).records[0]["annotations"] == []


@pytest.mark.parametrize(
    "cells", [("Far?", '["No."]', '["Eh"]'), ("Far?", ["No."], ["Eh"]), ('["Far?"]', "No.", "Eh")]
)
def test_arena_with_only_some_cells_as_lists(load, cells):
    row = ARENA | dict(zip(("prompt", "response_a", "response_b"), cells, strict=True))
    assert compared(load(json.dumps(row)).records[0]) == ([["Far?"], ["No.", "Eh"]], [(1, "preference", 1)])


def test_a_list_that_a_model_wrote_stays_its_reply(load):
    row = ARENA | {"prompt": "Piers, as JSON", "response_a": '["North", "South"]', "response_b": '["North"]'}
    assert compared(load(json.dumps(row)).records[0])[0][1] == ['["North", "South"]', '["North"]']


@pytest.mark.parametrize(
    ("games", "values"),
    [(("model_2", "model_2"), [1]), (("model_1", "model_2"), ["tie"]), (("error", "model_1"), [])],
)
def test_a_judge_that_saw_both_orders_gives_one_vote_as_a_model(load, games, values):
    row = {"question": "Far?", "answer_1": "No.", "answer_2": "Eh", "judge_model": "prometheus"}
    (record,) = load(json.dumps(row | {"g1_winner": games[0], "g2_winner": games[1]})).records
    assert compared(record)[1] == [(1, "preference", value) for value in values]
    assert [(a["annotator"], a["source"]) for a in record["annotations"]] == [("prometheus", "model")] * len(
        values
    )
