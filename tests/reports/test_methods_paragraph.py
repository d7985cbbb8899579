from dataclasses import replace
from decimal import Decimal

import pytest

from annotation.batches.models import Batch
from annotation.crowd.models import Study
from annotation.crowd.pay.ledger import pay_summary
from annotation.models import Annotation
from annotation.reports import methods
from annotation.reports.methods import methods_paragraph
from tests.crowd.pay.books import take_part
from tests.quality.agreement.crowd import safety_batch, says, work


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
    assert "was 1.00" in words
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
        summary = replace(pay_summary(study), paid=Decimal(paid))
        monkeypatch.setattr(methods, "pay_summary", lambda study, summary=summary: summary)
        assert expected in methods_paragraph(batch)
