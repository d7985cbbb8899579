"""How the lead's pages, the ledger and the methods show work that is left out."""

import pytest
from django.urls import reverse
from pytest_django.asserts import assertInHTML

from annotation.reports.methods import methods_paragraph
from annotation.studies.launch.funnel import funnel_of
from annotation.studies.pay.ledger import pay_summary
from annotation.studies.pay.payments import preview_payment
from tests.factories.platforms import come
from tests.factories.studies import make_study, set_consent


@pytest.fixture
def checked(project, upload):
    """Seven finished. Four count, one of which timed out."""
    study = make_study(project, conversations=2, raters=7, quota_turns=4, reward=2, platform="prolific")
    set_consent(study, "May we?")
    for number in range(7):
        come(study, number).consent().label(2)
    upload(study, None, "REJECTED", "RETURNED", "TIMED-OUT", *["AWAITING REVIEW"] * 3)
    return study


def test_an_unknown_submission_is_set_apart_in_pay_and_methods(checked, lead, page_as, upload):
    summary, methods = pay_summary(checked), methods_paragraph(checked.batch)
    assert (summary.total, summary.owed_on_approval) == (10, 6)
    for words in ("4 workers labelled", "on record for 4 people whose work counts", "earned 10.00"):
        assert words in methods
    lines = preview_payment(checked, way="hand", actor=lead).lines
    assert sorted(line.participation.submission_id for line in lines) == ["s2", "s3", "s4", "s5", "s6"]
    assert (
        "Prolific does not know 1 submission"
        in page_as(lead).get(reverse("pay:ledger", args=[checked.pk])).text
    )
    upload(checked, "AWAITING REVIEW")
    assert pay_summary(checked).total == 12


def test_launch_and_submissions_agree(checked, lead, page_as):
    counts = page_as(lead).get(reverse("platforms:review", args=[checked.pk])).context["counts"]
    launch = {stage.key: stage.count for stage in funnel_of(checked).outcomes}
    assert [counts[key] for key in ("finished", "handed_back", "left_out", "under_way")] == [4, 2, 3, 0]
    assert [launch[key] for key in ("completed", "handed_back", "left_out", "under_way")] == [4, 2, 3, 0]


def test_the_workers_pages_mark_work_that_is_left_out(checked, lead, page_as):
    page = page_as(lead)
    for address in (checked.batch.get_absolute_url(), reverse("workers:list", args=[checked.pk])):
        text = page.get(address).text
        assert [
            text.count(f">{why}<") for why in ("Rejected on the platform", "Prolific does not know it")
        ] == [1, 1]
    rejected = checked.participations.get(left_out="rejected")
    text = page.get(reverse("workers:detail", args=[rejected.enrolment_id])).text
    assert [words in text for words in (">Rejected on the platform<", ">Active<", "Nobody else")] == [
        True,
        False,
        False,
    ]


def test_a_withdrawal_is_named_in_the_workers_history(study, lead, page_as):
    leaver = come(study, 0).label(2).withdraw()
    text = page_as(lead).get(reverse("workers:detail", args=[leaver.participation.enrolment_id])).text
    assertInHTML("<strong>Withdrew</strong>", text)
    assert not [words for words in ("Exclusion undone", "count again", "answers are kept") if words in text]
