import json

import pytest
from django.core.files.base import ContentFile

from annotation.http.downloads.reports import whole_html
from annotation.models.answers import Annotation, Label
from annotation.reports.drill_down import turns_behind
from annotation.reports.services import Spec, build_report
from datasets.importing import add_file, create_dataset


@pytest.fixture
def sample(shared):
    return (shared / "data" / "dissatisfaction" / "sample.json").read_bytes()


@pytest.fixture
def imported(project, lead, run_jobs):
    def bring(content):
        dataset = create_dataset(project=project, name="Kim et al.", masking="off", actor=lead)
        add_file(dataset, ContentFile(content, name="sample.json"), actor=lead, enqueue=False)
        run_jobs()
        return dataset

    return bring


def values(report, key):
    table = report.tables[f"dissatisfaction-{key}"]
    return {row.title: [cell.value for cell in row.cells] for row in table.rows if row.cells[0].value}


def test_kim_et_als_sample_goes_from_import_to_report(sample, imported):
    spec = Spec(imported(sample))
    report = build_report(spec)

    assert values(report, "severity") == {"Shallow": [3], "Inaccurate": [7], "Format or tone": [8]}
    assert values(report, "method-effectiveness") == {"T4 More exact instruction": [8]}
    assert values(report, "knowledge-tactic") == {"Specify the intent": [1, None]}
    mended = report.tables["dissatisfaction-flow"].rows[-1]
    assert [cell.value for cell in mended.cells] == ["Specify the intent", "Mended", 3]
    assert [place.turn for place in turns_behind(spec, mended.cells[2].where)] == [1]
    assert "From category to tactic to outcome" in whole_html(report)


def test_knowledge_asked_once_of_a_person_covers_all_their_chats(sample, imported):
    (low,) = json.loads(sample).values()
    low["chat_data_2"] = low["chat_data_1"]
    high = json.loads(json.dumps(low))
    high["user_info"]["LLM_knowledge"]["knowledge_level"] = 6
    for key in ("chat_data_1", "chat_data_2"):
        high[key]["dissatisfaction_responses"][0]["dissatisfaction_overall_score"] = 9
        high[key]["chat_log"][-1]["content"] = f"Another ending to {key}."
    dataset = imported(json.dumps({"low": low, "high": high}).encode())
    # As in a self-report batch, only the labels of each person's first chat say what they know.
    dataset.conversations.update(contributor=None)
    assert (Annotation.objects.count(), Label.objects.filter(question="knowledge_level").count()) == (4, 2)

    report = build_report(Spec(dataset, "self_report"))

    tests = values(report, "knowledge-tests")
    _name, count, _u, _df, _measure, effect, p, corrected, *_clustered = tests["Overall score by knowledge"]
    assert (count, effect) == (4, 1)
    assert corrected > p


def test_the_page_folds_many_scales_and_says_why_a_flow_counts_more_than_its_turns(
    sample, imported, client, lead
):
    dataset = imported(sample)
    report = build_report(Spec(dataset))
    folded = [table for table in report.tables.values() if table.is_folded]
    client.force_login(lead)
    address = f"{dataset.get_absolute_url()}report/"

    assert folded
    assert all(table.key.startswith(("shares-", "along-")) for table in folded)
    assert client.get(address).text.count("Show the chart") == len(folded)
    assert "Show the chart" not in whole_html(report)
    turns = client.get(f"{address}turns/", {"table": "dissatisfaction-flow", "row": 0, "column": 2})
    assert "higher than the number of turns behind it" in turns.text
