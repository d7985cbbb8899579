"""A model against people, self-reports against observers, and prediction-powered intervals."""

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from accounts.annotators import create_annotator
from annotation.labelling.batches.creation import create_batch
from annotation.reports.analyses.prediction import Totals, estimate
from annotation.reports.services import Spec, build_report, current_report
from tests.factories.datasets import make_dataset
from tests.factories.labelling import annotate, bare_batch
from tests.factories.reports import motive, row

CORPUS, SAMPLE, RUNS = 2000, 100, 600


def simulate(rate, misses, false_alarms):
    """Conversations differ in length and in their own rate, so their turns are correlated."""
    dice = np.random.default_rng(0)
    turns = dice.integers(2, 20, CORPUS)
    truth = dice.binomial(turns, dice.beta(3 * rate, 3 * (1 - rate), CORPUS))
    said = dice.binomial(truth, 1 - misses) + dice.binomial(turns - truth, false_alarms)
    share, covered, widths = truth.sum() / turns.sum(), 0, np.zeros(2)
    for _ in range(RUNS):
        sampled = dice.choice(CORPUS, SAMPLE, replace=False)
        people = Totals(truth[sampled], turns[sampled])
        both, alone = (
            estimate(people, each, sampled, CORPUS).interval for each in (Totals(said, turns), None)
        )
        covered += both[0] <= share <= both[1]
        widths += (both[1] - both[0], alone[1] - alone[0])
    return covered / RUNS, widths[0] / widths[1], said.sum() / turns.sum() - share


@pytest.mark.parametrize(
    ("rate", "misses", "false_alarms", "widest"),
    [(0.3, 0.02, 0.1, 0.5), (0.3, 0.4, 0.3, 1), (0.3, 0.5, 0.5, 1.02), (0.05, 0.1, 0.05, 0.8)],
    ids=["good but biased", "poor", "random", "rare label"],
)
def test_intervals_cover_the_truth_however_biased_the_model(rate, misses, false_alarms, widest):
    coverage, width, bias = simulate(rate, misses, false_alarms)
    print(f"coverage {coverage:.3f}, width {width:.2f}, bias {bias:.3f}")
    assert bias > 0.03
    assert 0.93 <= coverage <= 0.975
    assert width <= widest


def test_a_label_that_nobody_saw_is_not_certainly_absent():
    nothing, turns, sampled = np.zeros(200), np.full(200, 5), np.arange(20)
    value, (low, high) = estimate(Totals(nothing[:20], turns[:20]), Totals(nothing, turns), sampled, 200)
    assert value == low == 0
    assert 0.02 < high < 0.08


def test_a_report_corrects_a_model_that_sees_too_many_jokes(project):
    dataset = make_dataset(project, 60)
    chats = list(dataset.conversations.order_by("pk"))
    batch = bare_batch(dataset, chats[:20])
    batch.selection = {"pool_last_id": chats[-1].pk}
    batch.save()
    truth, said = [n % 4 == 0 for n in range(60)], [n % 4 == 0 or n % 20 == 1 for n in range(60)]
    for chat, is_joke in zip(chats[:20], truth, strict=False):
        annotate(chat, answers=motive(is_joke), batch=batch)
    assert "model1" not in [each.key for each in current_report(Spec(batch))[0].sections]
    for chat, is_joke in zip(chats, said, strict=True):
        annotate(chat, "tiny", motive(is_joke), source="model")

    tables = current_report(Spec(batch))[0].tables
    turns, same, kappa, among = tables["model1-agreement"].rows[0].cells
    assert (turns.value, same.value, among.value) == (20, pytest.approx(0.95), None)
    assert kappa.value == pytest.approx(cohen_kappa_score(truth[:20], said[:20]))
    together, people, model = row(tables["model1-estimate-motive"], "Jok")
    assert [cell.value for cell in (together, people, model)] == pytest.approx([0.25, 0.25, 0.3])
    assert people.interval[0] < together.interval[0] < 0.25 < together.interval[1] < people.interval[1]

    batch.selection = {"filters": {"q": "refund"}}
    assert "model1-estimate-motive" not in build_report(Spec(batch)).tables


@pytest.mark.parametrize("is_recorded", [True, False])
def test_an_estimate_is_only_for_the_pool_that_was_sampled(project, is_recorded):
    dataset = make_dataset(project, 24)
    dataset.conversations.update(upload=dataset.uploads.create(name="first.jsonl"))
    batch = create_batch(dataset=dataset, name="Sample", scheme="crd", actor=None, sample_size=12, seed=1)
    assert batch.selection["pool_size"] == 24
    if not is_recorded:
        batch.selection = {}
        batch.save()
    later = make_dataset(project, 48, name="Later").conversations.order_by("pk")
    later.filter(pk__in=[each.pk for each in later[24:]]).update(dataset=dataset)
    chats = list(dataset.conversations.order_by("pk"))
    for item in batch.items.all():
        annotate(item.conversation, answers=motive(False), batch=batch)
        annotate(item.conversation, "tiny", motive(False), source="model")
    assert "only 12 of the 24" in build_report(Spec(batch)).sections[-1].warnings[0]
    for number, chat in enumerate(chats):
        if not batch.items.filter(conversation=chat).exists():
            annotate(chat, "tiny", motive(number >= 24), source="model")
    for subject in (batch, dataset):
        table = build_report(Spec(subject)).tables["model1-estimate-motive"]
        assert "the 24 conversations" in table.title
        assert [cell.value for cell in row(table, "Jok")] == [0, 0, 0]

    annotate(chats[-1], batch=bare_batch(dataset, chats[-1:], name="Another"))
    section = build_report(Spec(dataset)).sections[-1]
    assert "not one random sample" in section.warnings[0]
    assert not any("estimate" in table.key for table in section.tables)


def test_self_reports_are_set_against_observers(project):
    dataset = make_dataset(project, 6)
    batch = bare_batch(dataset)
    for number, chat in enumerate(dataset.conversations.order_by("pk")):
        annotate(chat, "p-1", motive(number < 3), source="self_report")
        annotate(chat, "a-1", motive(number < 1), batch=batch)
        annotate(chat, "a-2", motive(False), batch=batch)
    tables = build_report(Spec(batch)).tables
    _turns, same, _kappa, among = tables["self-agreement"].rows[0].cells
    assert (same.value, among.value) == pytest.approx((3.5 / 6, 5 / 6))
    assert [cell.value for cell in row(tables["self-shares-motive"], "Jok")] == pytest.approx([0.5, 0.5 / 6])


def test_a_scripts_labels_are_not_passed_off_as_peoples(project):
    dataset, script = make_dataset(project, 1), create_annotator(project.pk)
    batch, chat = bare_batch(dataset), dataset.conversations.get()
    annotate(chat, script.pseudonym, batch=batch)
    annotate(chat, "tiny", source="model")
    assert not build_report(Spec(batch)).sections[-1].warnings
    script.tokens.create(name="Script", prefix="p", secret_hash="h")
    assert "from a script" in build_report(Spec(batch)).sections[-1].warnings[0]
