from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from annotation.models.batches import Batch
from annotation.privacy.erasure.workers import erase_worker
from annotation.studies.pay.adjustments import adjust_pay
from annotation.studies.pay.ledger import earnings, ledger, pay_summary
from annotation.studies.pay.money import pay_for
from annotation.studies.pay.payments import confirm_payment, preview_payment, record_as_paid
from annotation.workflows.batch_deletion import delete_batch
from annotation.workflows.project_deletion import delete_project
from common.refusal import Refusal
from datasets.lifecycle import delete_dataset
from tests.factories.pay import column, paid_study, take_part


def test_what_each_outcome_is_owed(project):
    study = paid_study(project, platform="prolific")
    yesterday = timezone.now() - timedelta(hours=25)
    cases = [
        ("Finished", "completed", 600, {}, "2.00", "0.00"),
        ("Finished early", "completed", 60, {"turns_done": 3}, "2.00", "0.00"),
        ("Finished", "completed", 600, {"platform_status": "TIMED-OUT"}, "0.00", "2.00"),
        ("Did not qualify", "screened_out", 100, {}, "0.00", "0.34"),
        ("Failed attention checks", "failed_checks", 300, {}, "0.00", "1.00"),
        ("Failed attention checks", "failed_checks", 300, {"platform_status": "APPROVED"}, "1.00", "0.00"),
        ("Withdrew", "withdrew", 3000, {}, "0.00", "2.00"),
        ("Found no work", "no_work", 30, {}, "0.00", "0.10"),
        ("Declined consent", "no_consent", 0, {"training_seconds": 30}, "0.00", "0.00"),
        ("Handed back", "", 150, {"platform_status": "RETURNED"}, "0.00", "0.50"),
        ("Unfinished", "", 150, {"ended_at": None, "last_seen_at": yesterday}, "0.00", "0.50"),
        ("Still working", "", 150, {"ended_at": None}, "0.00", "0.50"),
        ("Rejected", "completed", 600, {"platform_status": "REJECTED"}, "0.00", "0.00"),
    ]
    for _ending, outcome, seconds, fields, *_amounts in cases:
        take_part(study, outcome, seconds, **fields)
    found = [(line.ending, str(line.on_approval), str(line.beyond)) for line in ledger(study)]
    assert found == [(case[0], *case[-2:]) for case in cases]


def test_the_top_up_is_judged_on_the_median_time_and_rounds_up(project):
    study = paid_study(project)
    for seconds in (300, 1000, 5000):
        take_part(study, seconds=seconds)
    early = take_part(study, seconds=10, turns_done=1)
    summary = pay_summary(study)
    # 1000 s is 3.333… at 12 an hour and 2.222… at 8.
    assert column(study, "top_up") == ["1.34"] * 4
    assert (summary.workers, str(summary.total), str(summary.top_up_to_minimum)) == (4, "13.36", "0.92")
    assert (str(summary.reward_hourly), str(summary.median_hourly)) == ("7.20", "12.02")
    assert earnings(early.enrolment).earned == 2
    assert str(pay_for(sum([0.1] * 30), Decimal(12))) == "0.01"


def test_prolifics_minimum_is_judged_by_its_own_clock(project):
    study = paid_study(project, platform="prolific")
    take_part(study, seconds=600, elapsed=1800)
    assert column(study, "top_up") == ["2.00"]


@pytest.mark.parametrize("status", ["TIMED-OUT", "APPROVED", ""])
def test_someone_who_comes_back_the_next_day_does_not_inflate_the_top_up(project, status):
    study = paid_study(project, platform="prolific")
    take_part(study, seconds=950, elapsed=20 * 3600, platform_status=status)
    assert column(study, "top_up") == ["1.17"]
    take_part(study, seconds=950, elapsed=1000)
    assert column(study, "top_up") == ["1.17"] * 2


def test_other_terms_and_currencies_are_kept_apart(project):
    study = paid_study(project)
    take_part(study, seconds=900)
    study.quota_turns, study.reward = 100, Decimal(10)
    take_part(study, seconds=1200)
    assert column(study, "top_up") == ["1.00", "0.00"]
    study.currency, study.target_hourly = "GBP", Decimal(9)
    take_part(study, "withdrew", 600)
    assert (str(pay_summary(study).total), pay_summary(study).other_currencies) == ("1.50", ["USD"])
    assert pay_summary(study, "USD").total == 13


def test_exclusion_erasure_and_a_lower_target_leave_pay_alone(project, lead):
    study = paid_study(project)
    for one in (take_part(study), take_part(study, "withdrew", 300)):
        erase_worker(one.enrolment.annotator, actor=lead)
    study.batch.enrolments.update(standing="excluded")
    study.target_hourly = Decimal(8)
    assert column(study, "owed") == ["2.00", "1.00"]


def test_a_study_with_no_reward_is_unpaid(project):
    study = paid_study(project, reward=Decimal(0))
    take_part(study)
    take_part(study, "withdrew")
    assert pay_summary(study).total == 0


def test_an_adjustment_counts_once_and_cannot_take_the_reward(project, lead):
    study = paid_study(project)
    one = take_part(study)
    for _retry in range(2):
        adjust_pay(one, amount=Decimal("0.50"), reason="Found a fault", key="a", actor=lead)
    with pytest.raises(Refusal, match="already sent"):
        adjust_pay(one, amount=Decimal(1), reason="More", key="a", actor=lead)
    with pytest.raises(Refusal, match=r"At most 0\.50 USD"):
        adjust_pay(one, amount=Decimal("-0.51"), reason="Missed gold", key="b", actor=lead)
    assert column(study, "owed") == ["2.50"]


def test_a_shrinking_top_up_shows_as_overpaid_and_never_reaches_the_reward(project, lead):
    study = paid_study(project)
    take_part(study, seconds=900)
    confirm_payment(payment := preview_payment(study, way="hand", actor=lead), actor=lead)
    record_as_paid(payment, actor=lead)
    adjust_pay(take_part(study, seconds=900), amount=Decimal(-1), reason="Paid before", key="a", actor=lead)
    study.target_hourly = Decimal(8)
    study.save()
    assert (column(study, "earned"), column(study, "owed")) == (["2.00", "2.00"], ["0.00", "2.00"])
    assert column(study, "overpaid") == ["1.00", "0.00"]
    for one in study.participations.all():
        adjust_pay(one, amount=Decimal("1.50"), reason="Thanks", key="b", actor=lead)
    assert (column(study, "earned"), column(study, "owed")) == (["3.50", "3.50"], ["0.50", "3.50"])


def test_unpaid_lines_cannot_be_deleted(project, lead):
    study = paid_study(project)
    take_part(study, "screened_out")
    with pytest.raises(Refusal, match="still owed"):
        delete_batch(study.batch, actor=lead)
    with pytest.raises(Refusal, match="still owed"):
        delete_project(project, actor=lead)
    with pytest.raises(Refusal, match="has batches"):
        delete_dataset(study.batch.dataset, actor=lead)
    confirm_payment(payment := preview_payment(study, way="hand", actor=lead), actor=lead)
    record_as_paid(payment, actor=lead)
    delete_project(project, actor=lead)
    assert not Batch.objects.exists()
