"""CRD's published files, counted independently in expected.json."""

import json

from django.core.files.base import ContentFile

from annotation.reports.drill_down import find_turns
from annotation.reports.loaders.corpus import load_corpus
from annotation.reports.services import Spec, build_report
from datasets.importing import add_file, create_dataset

SETTINGS = ("vanilla", "boss", "classmate")


def figures_of(report, setting):
    """In the shape of expected.json."""
    column = report.groups.index(setting)

    def cells(key):
        return {row.title: row.cells[column] for row in report.tables[key].rows}

    def counts(found):
        return {cell.where.conditions[0].value: cell.count for cell in found if cell.count}

    size, words, questions = cells("corpus-size"), cells("corpus-words"), cells("corpus-questions")
    follows = report.tables[f"follows{column + 1}-motive-naturalness"].rows
    return {
        "conversations": size["Conversations"].value,
        "turns": size["Turns"].value,
        "user_turns": size["User turns"].value,
        "assistant_turns": size["Assistant turns"].value,
        "motive": counts(cells("shares-motive").values()),
        "naturalness": counts(cells("shares-naturalness").values()),
        "words_per_user_turn": round(words["User"].value, 2),
        "words_per_assistant_turn": round(words["Assistant"].value, 2),
        "user_turns_with_question_mark": questions["User"].count,
        "assistant_turns_with_question_mark": questions["Assistant"].count,
        "motive_then_naturalness": {
            row.cells[0].where.conditions[1].value: counts(row.cells) for row in follows
        },
    }


def test_the_report_equals_the_expected_figures_and_cells_open_their_turns(
    shared, project, lead, run_jobs, api_as
):
    folder = shared / "data" / "crd"
    expected = json.loads((folder / "expected.json").read_text())
    datasets = [create_dataset(project=project, name=name, masking="off", actor=lead) for name in SETTINGS]
    for dataset in datasets:
        file = folder / f"{dataset.name}.csv"
        add_file(dataset, ContentFile(file.read_bytes(), name=file.name), actor=lead, enqueue=False)
    run_jobs()

    spec = Spec(datasets[0], split="dataset").settled()
    report = build_report(spec)

    assert {setting: figures_of(report, setting) for setting in report.groups} == expected
    assert [row.cells[0].value for row in report.tables["natural"].rows] == [24 / 426, 92 / 176, 111 / 235]
    corpus = load_corpus(spec, measures_text=False)
    counted = [table for key, table in report.tables.items() if key != "differences-tests"]
    cells = [cell for table in counted for row in table.rows for cell in row.cells if cell.where]
    assert len(cells) > 300
    for cell in cells[::4]:
        assert len(find_turns(corpus, cell.where)) == (cell.value if cell.count is None else cell.count)
    labels = api_as(lead).get(f"/api/v1/datasets/{datasets[1].pk}/report/").json()["labels"]
    assert labels == {key: expected["boss"][key] for key in ("motive", "naturalness")}
