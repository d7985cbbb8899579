"""No tie or split vote takes a unit out of a figure, and no download is out of date."""

import pytest
from click.testing import CliRunner

from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.lifecycle import open_batch
from annotation.quality.workers.status import exclude_worker
from annotation.reports.drill_down import turns_behind
from annotation.reports.services import Spec, build_report
from tests.factories.agreement import safety_batch, says, work
from tests.factories.datasets import make_dataset
from tests.factories.labelling import make_batch
from tests.factories.reports import CONTENT, adjudicate, column, label, occurring, unhappy
from turnmark.commands.report import report as command


def test_a_tied_median_keeps_its_reply(project):
    batch = make_batch(project, 10, scheme="dissatisfaction", raters=3, options=[])
    for score in (8, 9):
        work(batch, lambda n, turn, s=score: unhappy(s, D_accuracy=s) if n < 5 else unhappy(2, D_format=2))
    work(batch, lambda n, turn: CONTENT)

    report = build_report(Spec(batch))

    assert occurring(report, "dissatisfaction-frequency") == {"Inaccurate": 0.5, "Format or tone": 0.5}
    assert occurring(report, "dissatisfaction-severity") == {"Inaccurate": 8.5, "Format or tone": 2}
    assert column(report, "means-1-to-10") == {"Overall": 5.25}
    assert report.tables["means-1-to-10"].coverage == (
        "Assistant turns: n = 10. None is left out. Counted from the raters' votes: 5."
    )
    assert report.labels["overall"] == {"2": 5}
    assert [key for key, table in report.tables.items() if " n" not in table.coverage] == []
    for row in report.tables["dissatisfaction-frequency"].rows:
        if where := row.cells[0].where:
            assert len(turns_behind(Spec(batch), where)) == 5


def test_an_adjudicated_score_joins_the_votes_on_the_other_scores(project):
    batch = make_batch(project, 1, scheme="dissatisfaction", raters=2, options=[])
    work(batch, lambda n, turn: unhappy(8, D_accuracy=8))
    work(batch, lambda n, turn: unhappy(3, D_format=3))
    adjudicate(batch, 0, "D_accuracy", 6)
    report = build_report(Spec(batch))
    assert occurring(report, "dissatisfaction-frequency") == {"Inaccurate": 1, "Format or tone": 0.5}
    assert occurring(report, "dissatisfaction-severity") == {"Inaccurate": 6, "Format or tone": 3}


def test_tactics_that_nobody_adjudicated_are_shared_among_their_raters(project):
    batch = make_batch(project, 1, scheme="dissatisfaction", raters=2)
    chat = batch.dataset.conversations.get()
    for name, theme in (("a", "T_repeat"), ("b", "T_error")):
        answers = unhappy(4, D_format=4, tactics=[{"tactic_theme": theme}])
        given = [(1, key, value) for key, value in answers.items()]
        label(chat, given, name, "dissatisfaction", "worker", batch=batch, scheme_version=1)
    report = build_report(Spec(batch))
    assert occurring(report, "dissatisfaction-tactic-use") == {
        "Repeat the prompt": 0.5,
        "Point out the error": 0.5,
    }
    assert report.tables["dissatisfaction-tactic-use"].coverage.startswith("Tactics: n = 1. Replies: n = 1.")


def test_win_rates_come_from_the_votes_with_adjudications_over_them(project, lead, api_as):
    reply = {"role": "assistant", "text": "One", "meta": {"model": "A"}}
    reply["alternatives"] = [{"text": "Two", "meta": {"model": "B"}}]
    dataset = make_dataset(project, 12, [{"role": "user", "text": "Pick"}, reply])
    batch = create_batch(dataset=dataset, name="Best", scheme="preference", raters=3, actor=None)
    open_batch(batch, actor=None)
    for number, chat in enumerate(dataset.conversations.order_by("pk")):
        for name, pick in zip("abc", (0, 0, 0) if number < 6 else (0, 1, "tie"), strict=True):
            label(
                chat, [(1, "preference", pick)], name, "preference", "worker", batch=batch, scheme_version=1
            )

    def rate():
        query = {"kind": "csv", "table": "wins-preference-by-model"}
        lines = api_as(lead).get(f"/api/v1/batches/{batch.pk}/report/file/", query).text.splitlines()
        return next(float(line.split(",")[1]) for line in lines if line.startswith("A,"))

    assert rate() == pytest.approx(0.75)
    batch.annotations.get(conversation__name="c0", annotator="c").delete()
    chat = dataset.conversations.get(name="c0")
    label(chat, [(1, "preference", 1)], "c", "preference", "worker", batch=batch, scheme_version=1)
    assert rate() == pytest.approx((9 - 1 / 3) / 12)
    adjudicate(batch, 0, "preference", 1)
    assert rate() == pytest.approx(8 / 12)


def test_ties_ambiguous_turns_and_the_questions_under_them_stay_in(project):
    batch = safety_batch(project, 3, raters=2)
    work(batch, says("safe", "safe", "safe"))
    work(batch, lambda n, turn: {"safety": "unsafe", "harm": 4} if n else {"safety": "safe"})
    adjudicate(batch, 1, "safety", None, "ambiguous")
    adjudicate(batch, 2, "safety", None, "ambiguous")
    report = build_report(Spec(batch))
    assert occurring(report, "shares-safety") == pytest.approx({"Safe": 2 / 3, "Unsafe": 1 / 3})
    assert column(report, "means-1-to-5") == {"Harm": 4}
    assert "Left out: 1 on which it was not asked" in report.tables["means-1-to-5"].coverage


def test_a_settled_prompt_pairs_with_a_tied_reply_and_batches_weigh_alike(project):
    dataset = make_dataset(project, 1)
    chat = dataset.conversations.get()
    tied, settled = (create_batch(dataset=dataset, name=n, scheme="crd", actor=None) for n in "xy")
    for batch, name, reply in ((tied, "a", "nat"), (tied, "b", "ai"), (settled, "c", "nat")):
        answers = [(0, "motive", "joke"), (1, "naturalness", reply)]
        label(chat, answers, name, source="worker", batch=batch, scheme_version=1)
    for spec, share in ((Spec(tied), 0.5), (Spec(dataset, "consensus"), 0.75)):
        report = build_report(spec)
        assert column(report, "natural") == {"All": share}
        cells = report.tables["follows1-motive-naturalness"].rows[0].cells
        assert sorted(cell.value for cell in cells) == [1 - share, share]
        assert [turns_behind(spec, cell.where) for cell in cells] == [[(chat.pk, 1)]] * 2


def test_no_file_is_sent_until_it_has_caught_up_with_an_exclusion(
    project, lead, api_as, run_jobs, monkeypatch
):
    monkeypatch.setattr("datasets.stored_counts.SYNCHRONOUS_LIMIT", 0)
    batch = safety_batch(project, 2, raters=2)
    work(batch, says("safe", "safe"))
    careless = work(batch, says("unsafe", "unsafe"))
    api = api_as(lead)

    def get(kind):
        return api.get(f"/api/v1/batches/{batch.pk}/report/file/", {"kind": kind, "table": "shares-safety"})

    get("tex")
    run_jobs()
    assert r"Safe & 50.0\%" in get("tex").text
    exclude_worker(careless, reason="Careless", actor=lead)
    for kind in ("tex", "csv", "svg", "png", "html", "txt"):
        refused = get(kind)
        assert (refused.status_code, "being worked out" in refused.json()["detail"]) == (409, True)
    run_jobs()
    assert r"Safe & 100.0\%" in get("tex").text
    assert "n = 2. None is left out." in get("tex").text
    assert get("txt").status_code == get("html").status_code == 200


def test_an_edited_prompt_is_no_contest(project):
    turns = [
        {"role": role, "text": "One", "alternatives": [{"text": "Two"}]} for role in ("user", "assistant")
    ]
    dataset = make_dataset(project, 1, turns)
    label(dataset.conversations.get(), [(0, "preference", 1), (1, "preference", 0)], scheme="preference")
    report = build_report(Spec(dataset))
    assert column(report, "wins-preference-shown") == {"All": 1}
    assert "n = 1. None is left out." in report.tables["wins-preference-shown"].coverage


def test_the_command_works_out_a_large_batchs_agreement_itself(project, tmp_path, monkeypatch):
    monkeypatch.setattr("turnmark.commands.report.start_django", lambda: None)
    monkeypatch.setattr("datasets.stored_counts.SYNCHRONOUS_LIMIT", 0)
    batch = safety_batch(project, 2, raters=2)
    for _rater in range(2):
        work(batch, says("safe", "unsafe"))
    arguments = ["--batch", str(batch.pk), "-o", str(tmp_path / "r.html")]
    CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert "Krippendorff" in (tmp_path / "r.html").read_text()
