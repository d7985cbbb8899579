"""A figure does not depend on how a tie was broken, nor give one rater's answer the weight of all."""

from importlib import import_module
from unittest.mock import Mock

import pytest
from django.apps import apps

from annotation.labelling.batches.creation import create_batch
from annotation.models.answers import Label, Resolution
from annotation.quality.adjudication.queue import refresh_queue
from annotation.reports.loaders.consensus import is_outright
from annotation.reports.methods import methods_paragraph
from annotation.reports.services import Spec, build_report
from tests.factories.adjudication import decide, exported
from tests.factories.agreement import figures_of, safety_batch, work
from tests.factories.datasets import make_dataset
from tests.factories.labelling import make_batch
from tests.factories.reports import CONTENT, adjudicate, column, label, occurring, unhappy

SAFE = {"safety": "safe"}


def test_dawid_skene_does_not_shrink_a_minority(project):
    batch = safety_batch(project, 20, raters=2)
    for unsafe, harm in (({0, 1, 2, 3}, 2), ({0, 1, 4, 5}, 4)):
        answers = [{"safety": "unsafe", "harm": harm if n > 1 else 5} for n in range(20)]
        work(batch, lambda n, turn, u=unsafe, a=answers: a[n] if n in u else SAFE)
    report = build_report(Spec(batch))
    assert report.labels["safety"] == {"safe": 18, "unsafe": 2}
    assert column(report, "shares-safety")["Unsafe"] == pytest.approx(0.2)
    assert column(report, "means-1-to-5") == pytest.approx({"Harm": 4})
    assert "Final labels that rest on a split vote, and are counted from the votes: 4." in report.warnings
    assert "reports count those 4 from their raters' votes" in methods_paragraph(batch)
    Resolution.objects.filter(conversation__name="c2", question="safety").delete()
    adjudicate(batch, 2, "safety", "safe")
    assert column(build_report(Spec(batch)), "shares-safety")["Unsafe"] == pytest.approx(3.5 / 20)


@pytest.mark.parametrize(
    ("value", "raters", "ticks", "expected"),
    [
        ('"a"', 3, 2, True),
        ('"b"', 3, 2, False),
        ('["a"]', 3, 2, True),
        ('["a"]', 4, 2, False),
        ("[]", 4, 2, False),
        ("[]", 3, 1, True),
        ('["a", "b"]', 3, 3, False),
    ],
)
def test_a_label_wins_outright_only_with_the_most_votes(value, raters, ticks, expected):
    tally = f'{{"raters": {raters}, "votes": [{{"value": "a", "count": {ticks}}}]}}'
    assert is_outright(value, tally) is expected


def test_ticking_nothing_is_an_answer_and_other_blanks_are_told_of(project, lead, api_as):
    batch = safety_batch(project, 6, raters=3)
    for rater in range(3):
        work(batch, lambda n, turn, r=rater: SAFE | ({"topics": ["art"], "grade": 2} if n % 3 == r else {}))
    raw = build_report(Spec(batch, "workers"))
    assert occurring(raw, "shares-topics") == pytest.approx({"Art": 1 / 3})
    assert "optional, and raters who left it blank are left out" in raw.tables["shares-grade"].coverage
    assert occurring(build_report(Spec(batch)), "shares-topics") == {}
    assert [each.value for each in batch.resolutions.filter(question="topics")] == ["[]"] * 6
    # Of 18 answers, 6 are Art. Each turn has 4 of its 6 ordered pairs in dispute.
    alpha = figures_of(api_as(lead), batch)["questions"]["topics"]["alpha"]
    assert alpha == pytest.approx(1 - (4 / 6) / (2 * 6 * 12 / (18 * 17)))


def test_an_adjudicator_can_decide_that_no_choice_applies(project, lead):
    batch = safety_batch(project, 1, raters=2)
    work(batch, lambda n, turn: SAFE | {"topics": ["art"]})
    work(batch, lambda n, turn: SAFE)
    assert occurring(build_report(Spec(batch)), "shares-topics") == {"Art": 0.5}
    refresh_queue(batch)
    decide(batch, lead, "topics", value=[])
    assert exported(batch) == SAFE | {"topics": []}


def test_the_upgrade_fills_in_what_was_left_unticked(project):
    batch = safety_batch(project, 2, turns=4, raters=1)
    work(batch, lambda n, turn: SAFE | ({"topics": ["art"]} if turn == 1 else {}))
    labels = Label.objects.values_list("annotation", "turn", "question", "value")
    whole = sorted(labels.all())
    assert Label.objects.filter(value="[]").delete()[0] == 2
    assert occurring(build_report(Spec(batch)), "shares-topics") == {"Art": 1}

    def get_model(app, name):
        # These two have since lost the column that the migration clears.
        return Mock() if name in ("Consensus", "AgreementFigures") else apps.get_model(app, name)

    import_module("annotation.migrations.0008_nothing_ticked").fill_in(Mock(get_model=get_model), None)
    assert sorted(labels.all()) == whole
    assert occurring(build_report(Spec(batch)), "shares-topics") == {"Art": 0.5}


def test_an_answer_under_a_split_parent_weighs_its_raters_share(project):
    batch = make_batch(project, 2, scheme="dissatisfaction", raters=5, options=[])
    for rater in range(5):
        second = CONTENT if rater else unhappy(2, D_format=2)
        work(batch, lambda n, turn, s=second: s if n else unhappy(8, D_accuracy=8))
    report = build_report(Spec(batch, "workers"))
    assert column(report, "means-1-to-10") == pytest.approx({"Overall": 7})
    assert occurring(report, "shares-overall") == pytest.approx({"2": 1 / 6, "8": 5 / 6})
    assert occurring(report, "shares-D_format") == pytest.approx({"0": 5 / 6, "2": 1 / 6})


def test_a_part_of_a_group_is_a_share_of_the_turns_that_have_it(project):
    dataset = make_dataset(project, 2)
    tried = {"tactic_type": "user_prompt", "tactic_theme": "T_repeat", "tactic_effectiveness": 8}
    passed = {"tactic_type": "no_tactic", "tactic_theme": "No_tactic"}
    for chat, entry in zip(dataset.conversations.all(), (tried, passed), strict=True):
        label(chat, [(1, "tactics", [entry])], scheme="dissatisfaction")
    report = build_report(Spec(dataset))
    assert occurring(report, "shares-tactics-tactic_effectiveness") == {"8": 1}
    assert "n = 1. Left out: 1 with no entry" in report.tables["shares-tactics-tactic_effectiveness"].coverage
    assert occurring(report, "shares-tactics-tactic_theme") == {"Repeat the prompt": 0.5, "No tactic": 0.5}


def test_a_table_says_whose_labels_it_pools(project):
    dataset = make_dataset(project, 1)
    chat, answers = dataset.conversations.get(), [(1, "naturalness", "nat")]

    def coverage(source=""):
        return build_report(Spec(dataset, source)).tables["shares-naturalness"].coverage

    label(chat, answers, "h", source="expert")
    assert coverage().endswith("None is left out.")
    label(chat, answers, "gpt", source="model")
    label(chat, answers, "bot", source="worker", meta={"script": True})
    assert "pools labels by people and scripts" in coverage()
    for name in "xy":
        batch = create_batch(dataset=dataset, name=name, scheme="crd", actor=None)
        label(chat, answers, name, source="worker", batch=batch, scheme_version=1)
    assert coverage("consensus").endswith("each has an equal part of it, however many raters it had.")


def test_a_value_and_its_spelling_are_one_group(project):
    values = [True, "true", "TRUE", 1, "1", 1.0, False, "false"]
    dataset = make_dataset(project, len(values), meta=lambda n: {"g": values[n]})
    assert build_report(Spec(dataset, split="meta.g")).groups == ["1", "No", "Yes"]
