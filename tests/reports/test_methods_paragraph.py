from dataclasses import replace
from decimal import Decimal

import pytest

from annotation.labelling.batches.creation import create_batch
from annotation.models import Annotation
from annotation.models.batches import Batch
from annotation.models.studies import Study
from annotation.quality.consensus.resolutions import set_method
from annotation.reports import methods_studies
from annotation.reports.methods import methods_paragraph
from annotation.studies.pay.ledger import pay_summary
from tests.factories.agreement import safety_batch, says, work
from tests.factories.pay import take_part


@pytest.fixture
def batch(project):
    batch = safety_batch(project, 3, raters=2)
    for _worker in range(2):
        work(batch, says("safe", "unsafe", "safe"))
    return batch


def test_it_says_what_is_recorded_and_no_more(batch):
    words = methods_paragraph(batch)
    assert "3 conversations with 6 turns" in words
    assert "2 workers labelled 3 conversations with the scheme “Safety”" in words
    assert "Krippendorff's alpha, with 95% intervals" in words
    assert "For “Safety” it was 1.00 (3 turns, no interval)." in words
    for unrecorded in ("paid", "earned", "Consent", "qualif", "gold", "adaptive", "review", "model-labelled"):
        assert unrecorded not in words

    Batch.objects.update(max_raters=4)
    first = batch.dataset.conversations.first()
    Annotation.objects.create(conversation=first, scheme="safety", annotator="judge-1", source="model")
    words = methods_paragraph(batch.dataset)
    assert "up to 4 where they disagreed" in words
    assert "Labels on 1 conversation are model-labelled (judge-1)" in words


def test_only_what_was_paid_is_called_paid(batch, monkeypatch):
    study = Study.objects.create(batch=batch, platform="prolific", reward=Decimal(2), quota_turns=20)
    take_part(study, seconds=600)
    words = methods_paragraph(batch)
    assert "recruited on Prolific" in words
    assert "earned 2.00 USD in all; no payment is recorded yet" in words
    assert "median earned was 12.00 USD an hour" in words
    assert "paid" not in words

    for paid, expected in [(1, "of which 1.00 USD is recorded as paid"), (2, "were paid 2.00 USD in all")]:
        summary = replace(pay_summary(study), paid=Decimal(paid), owed=Decimal(2 - paid))
        monkeypatch.setattr(methods_studies, "pay_summary", lambda study, summary=summary: summary)
        assert expected in methods_paragraph(batch)

    uneven = replace(summary, owed=Decimal(1), overpaid=Decimal(1))
    monkeypatch.setattr(methods_studies, "pay_summary", lambda study: uneven)
    assert "1.00 USD is still owed" in methods_paragraph(batch)


def test_a_filtered_sample_is_not_called_the_corpus(project):
    dataset = safety_batch(project, 12, meta=lambda n: {"arm": "placebo" if n < 8 else "drug"}).dataset
    filters = {"meta_key": "arm", "meta_value": "placebo"}
    batch = create_batch(
        dataset=dataset, name="Few", scheme="safety", filters=filters, sample_size=3, seed=5, actor=None
    )
    words = methods_paragraph(batch)
    assert "holds 3 of the dataset's 12 conversations" in words
    assert "random sample of 3 (seed 5) from the 8 conversations where arm is “placebo”." in words
    assert "corpus" not in words
    in_release = methods_paragraph(batch, quotes_filters=False)
    assert "that passed a filter on their metadata" in in_release
    assert "placebo" not in in_release


def test_it_names_the_consensus_methods_that_applied(project):
    batch = safety_batch(project, 3, raters=2)
    for grades in ((1, 2, 3), (1, 2, 5)):
        work(batch, lambda n, turn, grades=grades: {"safety": "safe", "grade": grades[n]})
    assert "6 by the Dawid-Skene method, 2 by the raters' median." in methods_paragraph(batch)
    set_method(batch, "majority", actor=None)
    words = methods_paragraph(batch)
    assert "6 by majority vote, 2 by the raters' median." in words
    assert "no final label (1 tied)" in words
    assert "Dawid" not in words


def test_one_rater_is_no_consensus(project):
    batch = safety_batch(project, 2, raters=2)
    work(batch, says("safe", "unsafe"))
    assert "as follows: 4 from a single rater." in methods_paragraph(batch)


def test_a_category_that_hardly_occurred_has_no_alpha(project):
    batch = safety_batch(project, 10, raters=2)
    for _worker in range(2):
        work(batch, says("unsafe", "unsafe", *["safe"] * 8))
    words = methods_paragraph(batch)
    assert "not estimable (10 turns, nearly all with the same answer)" in words
    assert "1.00" not in words
