from annotation.reports.services import Spec, build_report
from tests.factories.datasets import import_bytes, report


def test_a_files_votes_give_win_rates_by_model(dataset):
    votes = [("Tea?", "ann", "a"), ("Tea?", "bob", "tie"), ("Jam?", "ann", "a"), ("Jam?", "bob", "a")]
    rows = [f"{prompt},Yes,No,one,two,{judge},{winner}\n" for prompt, judge, winner in votes]
    data = ("prompt,response_a,response_b,model_a,model_b,judge,winner\n" + "".join(rows)).encode()
    assert report(import_bytes(dataset, data, "votes.csv")) == []
    assert report(import_bytes(dataset, data, "again.csv")) == [(2, "duplicate"), (4, "duplicate")]

    table = build_report(Spec(dataset).settled()).tables["wins-preference-by-model"]
    assert {row.title: row.cells[0].value for row in table.rows} == {"one": 0.875, "two": 0.125}
