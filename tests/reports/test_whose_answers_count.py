"""A minority's scores count as a minority's, and a script's labels are not people's."""

import pytest

from annotation.models.quality import Consensus
from annotation.reports.services import Spec, build_report
from tests.factories.agreement import work
from tests.factories.datasets import make_dataset
from tests.factories.labelling import annotate, make_batch
from tests.factories.reports import CONTENT, motive, occurring, row, unhappy


def test_scores_count_by_the_share_of_raters_who_were_dissatisfied(project):
    batch = make_batch(project, 2, scheme="dissatisfaction", raters=5, options=[])
    work(batch, lambda n, turn: unhappy(8, D_accuracy=8) if n else unhappy(2, D_format=2))
    for _ in range(4):
        work(batch, lambda n, turn: unhappy(8, D_accuracy=8) if n else CONTENT)
    report = build_report(Spec(batch, "workers"))
    assert occurring(report, "dissatisfaction-frequency") == pytest.approx(
        {"Inaccurate": 5 / 6, "Format or tone": 1 / 6}
    )
    assert report.tables["dissatisfaction-frequency"].coverage.endswith("together they are 1.2.")


def test_a_reply_whose_raters_tie_counts_half_also_in_a_test(project):
    batch = make_batch(project, 6, scheme="dissatisfaction", raters=2, options=["tactics"])
    Consensus.objects.update_or_create(batch=batch, defaults={"method": "majority"})
    left = [{"tactic_type": "end_conversation"}]
    work(batch, lambda n, turn: unhappy(n + 1, **{("D_format", "D_depth")[n < 2]: n + 1}, tactics=left))
    work(batch, lambda n, turn: unhappy(n + 1, D_depth=n + 1, tactics=left) if n < 2 else CONTENT)
    report = build_report(Spec(batch))
    assert occurring(report, "dissatisfaction-frequency") == {"Shallow": 0.5, "Format or tone": 0.5}
    assert "Counted from the raters' votes: 4." in report.tables["dissatisfaction-frequency"].coverage
    assert report.tables["dissatisfaction-tactic-use"].coverage.startswith("Tactics: n = 4.")
    assert report.tables["dissatisfaction-category-tests"].rows[0].cells[1].value == 4


def test_a_script_is_left_out_of_the_people_whom_a_model_is_compared_with(project):
    dataset = make_dataset(project, 2)
    for chat in dataset.conversations.all():
        annotate(chat, "bot", motive(True), source="worker", meta={"script": True})
        annotate(chat, "tiny", motive(True), source="model")
    section = build_report(Spec(dataset)).sections[-1]
    assert section.title == "tiny and scripts"
    assert not any("People" in column.title for table in section.tables for column in table.columns)

    for chat in dataset.conversations.all():
        annotate(chat, "h", motive(False), source="expert")
    report = build_report(Spec(dataset))
    assert report.tables["model1-agreement"].rows[0].cells[1].value == 0
    assert [cell.value for cell in row(report.tables["model1-shares-motive"], "Jok")] == [1, 0]
    assert report.sections[-1].warnings[0] == "Ratings left out because they came from a script: 2."
