"""A reward of 2.00, and for 950 seconds a top-up of 1.17."""

import csv
from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from annotation.studies.pay.adjustments import adjust_pay
from annotation.studies.pay.ledger import earnings, ledger
from annotation.studies.pay.payments import confirm_payment, dues, preview_payment, record_as_paid
from common.refusal import Refusal
from tests.factories.pay import column, paid_study, take_part


@pytest.fixture
def study(project):
    return paid_study(project, platform="prolific")


def arrive(study, status, outcome="completed", seconds=950, **fields):
    fields = {"submission_id": f"s{study.participations.count()}", "platform_status": status} | fields
    return take_part(study, outcome, seconds, **fields)


def pay_by_hand(study, lead):
    confirm_payment(payment := preview_payment(study, way="hand", actor=lead), actor=lead)
    record_as_paid(payment, actor=lead)


def sums(study):
    return [column(study, name)[0] for name in ("earned", "paid", "owed", "overpaid", "next_step")]


def test_each_line_has_one_step_and_both_ways_hold_the_same_lines(study):
    cases = [
        ("APPROVED", "completed", "pay"),
        ("AWAITING REVIEW", "completed", "approve"),
        ("TIMED-OUT", "completed", "pay_instead"),
        ("RETURNED", "screened_out", "pay_instead"),
        ("", "completed", "check_status"),
        ("UNKNOWN", "screened_out", "check_status"),
        ("ACTIVE", "completed", "wait_for_platform"),
        ("ACTIVE", "screened_out", "wait_for_platform"),
        ("AWAITING REVIEW", "screened_out", "ask_return"),
        ("AWAITING REVIEW", "no_consent", "ask_return"),
        ("SCREENED OUT", "screened_out", "record_part"),
        ("PARTIALLY APPROVED", "completed", "record_part"),
        ("APPROVED", "screened_out", "none"),
        ("REJECTED", "completed", "none"),
    ]
    made = [arrive(study, status, end, 950 if end == "completed" else 420).pk for status, end, _step in cases]
    arrive(study, "ACTIVE", "", ended_at=None)
    arrive(study, "APPROVED", submission_id="")
    assert column(study, "next_step") == [case[2] for case in cases] + ["wait_for_worker", "pay_elsewhere"]
    for way in ("hand", "prolific"):
        assert list(dues(study, ledger(study), way, "USD")) == made[:4]


def test_an_overpayment_shows_everywhere_and_hides_nobody_elses_debt(study, lead, page_as, api_as):
    one = arrive(study, "TIMED-OUT")
    pay_by_hand(study, lead)
    study.participations.update(platform_status="APPROVED")
    assert sums(study) == ["3.17", "5.17", "0.00", "2.00", "none"]
    assert earnings(one.enrolment).earned == Decimal("3.17")
    arrive(study, "RETURNED", "withdrew", 300)
    page, address = page_as(lead), f"/batches/{study.pk}/study/pay/"
    assert "2.00 overpaid" in page.get(address).text
    assert "W1<" not in page.get(address, {"show": "overpaid"}).text
    assert "Overpaid" in page.get(f"/participations/{one.pk}/pay/").text
    rows = list(csv.DictReader(page.get(f"{address}csv/").text.splitlines()))
    lines = api_as(lead).get(f"/api/v1/batches/{study.pk}/study/ledger/").json()["results"]
    for found in (rows, lines):
        steps = [(row["overpaid"], row["next_step"]) for row in found]
        assert steps == [("2.00", "none"), ("0.00", "pay_instead")]
    summary = api_as(lead).get(f"/api/v1{address}").json()
    assert [summary[name] for name in ("total", "paid", "owed", "overpaid")] == [
        "4.17",
        "5.17",
        "1.00",
        "2.00",
    ]


def test_a_reward_that_was_paid_as_a_bonus_is_not_listed_for_approval(study, lead):
    arrive(study, "TIMED-OUT", handed_back_at=timezone.now())
    pay_by_hand(study, lead)
    study.participations.update(platform_status="AWAITING REVIEW")
    study.target_hourly = Decimal("12.10")
    assert sums(study) == ["3.20", "3.17", "0.03", "0.00", "ask_return"]


def test_a_recorded_reward_that_prolific_never_paid_is_owed_again(study, lead):
    arrive(study, "AWAITING REVIEW")
    pay_by_hand(study, lead)
    assert sums(study) == ["3.17", "3.17", "0.00", "0.00", "none"]
    study.participations.update(platform_status="RETURNED")
    assert sums(study) == ["3.17", "1.17", "2.00", "0.00", "pay_instead"]


def test_a_list_that_would_now_overpay_says_so_and_cannot_be_pasted(study, lead, page_as):
    arrive(study, "TIMED-OUT")
    confirm_payment(payment := preview_payment(study, way="hand", actor=lead), actor=lead)
    study.participations.update(platform_status="APPROVED")
    address = payment.get_absolute_url()
    assert "would overpay" in page_as(lead).get(address).text
    assert page_as(lead).get(f"{address}csv/?list=bonus").status_code == 404


def test_a_part_that_prolific_paid_is_recorded_and_the_rest_is_paid(study, lead, page_as):
    one = arrive(study, "SCREENED OUT", "screened_out", 420)
    with pytest.raises(Refusal, match="Nothing can be paid"):
        pay_by_hand(study, lead)
    assert page_as(lead).get(f"/participations/{one.pk}/pay/").context["form"]["is_payment"].value() == "yes"
    part = {"amount": "0.14", "reason": "Screen-out pay", "key": "a", "is_payment": "yes"}
    for _click in range(2):
        page_as(lead).post(f"/participations/{one.pk}/pay/", part)
    assert sums(study) == ["1.40", "0.14", "1.26", "0.00", "pay"]
    with pytest.raises(Refusal, match=r"At most 0\.14"):
        adjust_pay(one, amount=Decimal(-1), reason="A slip", key="b", actor=lead, is_payment=True)


def test_on_connect_time_is_not_paid_while_they_could_still_earn_the_reward(project):
    study = paid_study(project, platform="connect")
    take_part(study, "", 300, ended_at=None, last_seen_at=timezone.now() - timedelta(days=2))
    assert column(study, "next_step") == ["record_return"]
    study.batch.state = "closed"
    assert column(study, "next_step") == ["pay"]


@pytest.mark.parametrize(
    ("status", "outcome", "payments", "expected"),
    [
        ("TIMED-OUT", "completed", [("2.00", "1.17")], ["3.17", "1.17", "2.00", "0.00", "pay_instead"]),
        (
            "APPROVED",
            "screened_out",
            [("0", "1.40"), ("2.00", "0")],
            ["1.40", "3.40", "0.00", "2.00", "none"],
        ),
        ("AWAITING REVIEW", "screened_out", [("0", "1.40")], ["1.40", "1.40", "0.00", "0.00", "ask_return"]),
        ("", "completed", [("2.00", "1.17")], ["3.17", "3.17", "0.00", "0.00", "none"]),
    ],
)
def test_payments_that_only_the_first_release_allowed_add_up(study, status, outcome, payments, expected):
    one = arrive(study, status, outcome, 950 if outcome == "completed" else 420)
    for reward, bonus in payments:
        payment = study.payments.create(way="hand", currency="USD", confirmed_at=timezone.now())
        transfer = payment.transfers.create(state="paid", amount=Decimal(reward) + Decimal(bonus))
        transfer.lines.create(participation=one, reward=reward, bonus=bonus)
    assert sums(study) == expected
