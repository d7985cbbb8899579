"""Bonuses against the stand-in, which like Prolific pays again if it is asked again."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from annotation.models.pay import Transfer
from annotation.studies.pay.adjustments import record_found_bonuses
from annotation.studies.pay.payments import (
    cancel_payment,
    confirm_payment,
    preview_payment,
    reconcile_payment,
)
from annotation.studies.platforms.approvals import start_approval
from annotation.studies.platforms.prolific import Client
from common.refusal import Refusal
from jobs.queue import cancel_job
from tests.factories.pay import (
    Desk,
    column,
    take_part,
)


@pytest.fixture
def desk(prolific, project, lead, run_jobs, monkeypatch):
    monkeypatch.setattr("annotation.studies.pay.payments.ROWS_A_TRANSFER", 2)
    return Desk(prolific, project, lead, run_jobs)


def an_hour_passes():
    Transfer.objects.update(sent_at=timezone.now() - timedelta(minutes=61))


def test_the_preview_shows_fees_and_confirming_again_pays_once(desk, page_as):
    page = page_as(desk.lead)
    rival, address = desk.preview(), desk.preview().get_absolute_url()
    assert "Pay 6.00 USD" in page.get(address).text
    assert desk.received() == [[]] * 3
    for _click in range(2):
        assert "<progress" in page.post(f"{address}confirm/", follow=True).text
    with pytest.raises(Refusal, match="has changed"):
        confirm_payment(rival, actor=desk.lead)
    assert [desk.do(confirm_payment) for _retry in range(2)] == [["paid", "paid"]] * 2
    assert (desk.received(), desk.server.count("/pay/")) == ([[150]] * 3, 2)
    assert column(desk.study, "owed") == ["0.00"] * 3


def test_a_time_out_after_the_money_moved_is_reconciled(desk):
    desk.server.stall_next("/pay/")
    assert desk.pay() == ["paid", "paid"]
    assert (desk.received(), desk.server.count("/pay/")) == ([[150]] * 3, 2)


def test_a_time_out_holds_its_lines_until_the_bonuses_show(desk, page_as):
    desk.server.stall_next("/pay/", after_working=False)
    assert desk.pay() == ["unknown", "not_paid"]
    lost = desk.payment
    assert "may have been paid" in page_as(desk.lead).get(lost.get_absolute_url()).text
    assert desk.do(reconcile_payment, release=True) == ["unknown", "not_paid"]
    with pytest.raises(Refusal, match="nothing to cancel"):
        desk.do(cancel_payment)
    assert desk.pay() == ["paid"]
    desk.server.pay(lost.transfers.first().bulk_id)
    desk.payment = lost
    assert desk.do(reconcile_payment) == ["paid", "not_paid"]
    assert (desk.received(), column(desk.study, "owed")) == ([[150]] * 3, ["0.00"] * 3)


def test_only_the_missing_are_released_and_an_older_bonus_is_not_mistaken(desk, page_as):
    desk.server.paid(desk.ids[1]).append(150)
    assert "Had 1.50 outside" in page_as(desk.lead).get(desk.preview().get_absolute_url()).text
    with pytest.raises(Refusal, match="Record them first"):
        desk.do(confirm_payment)
    page_as(desk.lead).post(f"{desk.payment.get_absolute_url()}found/", {"is_extra": ""})
    desk.server.fail_next(502, on="/pay/")
    assert desk.do(confirm_payment) == ["unknown", "not_paid"]
    desk.server.paid(desk.ids[0]).append(150)
    an_hour_passes()
    assert desk.do(reconcile_payment) == ["unknown", "not_paid"]
    assert desk.do(reconcile_payment, release=True) == ["not_paid", "not_paid"]
    assert column(desk.study, "owed") == ["0.00", "1.50", "1.50"]


def test_a_bonus_found_on_prolific_is_recorded_once_and_not_sent_again(desk, api_as):
    desk.server.paid(desk.ids[1]).append(100)
    for payment in (desk.preview(), desk.preview()):
        found = api_as(desk.lead).post(f"/api/v1/payments/{payment.pk}/found/", {"is_extra": False})
        assert found.status_code == 200
    assert (column(desk.study, "earned"), column(desk.study, "owed")[1]) == (["3.50"] * 3, "0.50")
    desk.pay()
    assert desk.received() == [[150], [100, 50], [150]]


def test_an_approval_synced_after_the_confirmation_stops_the_bonus_in_its_place(desk):
    submission = desk.server.add("TIMED-OUT")
    one = take_part(desk.study, seconds=1050, submission_id=submission["id"], platform_status="TIMED-OUT")
    confirm_payment(desk.preview(), actor=desk.lead)
    one.platform_status = submission["status"] = "APPROVED"
    one.save()
    desk.run_jobs()
    assert "Less is owed" in desk.error()
    desk.pay()
    assert submission["bonus_payments"] == [150]


@pytest.mark.parametrize(("status", "approved"), [("TIMED-OUT", False), ("AWAITING REVIEW", True)])
def test_no_submission_is_approved_after_its_reward_went_as_a_bonus(desk, status, approved):
    submission = desk.server.add(status)
    fields = {"platform_status": status, "handed_back_at": None if approved else timezone.now()}
    one = take_part(desk.study, seconds=1050, submission_id=submission["id"], **fields)
    desk.pay()
    submission.update(status="AWAITING REVIEW", participant="")
    start_approval(desk.study, [one.pk], actor=desk.lead)
    desk.run_jobs()
    assert 200 * (submission["status"] == "APPROVED") + sum(submission["bonus_payments"]) == 350


def test_a_429_is_waited_out_when_reading_but_never_when_paying(desk):
    desk.server.fail_next(429, on="bonus-payments")
    desk.preview()
    desk.server.fail_next(429, on="/pay/")
    assert desk.do(confirm_payment) == ["not_paid", "not_paid"]
    assert "too many requests" in desk.error()
    assert desk.server.count("/pay/") == 1
    assert (desk.pay(), desk.received()) == (["paid", "paid"], [[150]] * 3)


@pytest.mark.parametrize("has_paid", [False, True])
def test_a_crash_on_either_side_of_the_call_never_pays_twice(desk, monkeypatch, has_paid):
    pay = Client.pay_bonuses

    def die(client, bulk_id):
        assert Transfer.objects.get(bulk_id=bulk_id).state == "sending"
        if has_paid:
            pay(client, bulk_id)
        raise SystemExit

    monkeypatch.setattr(Client, "pay_bonuses", die)
    with pytest.raises(SystemExit):
        desk.pay()
    monkeypatch.setattr(Client, "pay_bonuses", pay)
    assert desk.do(confirm_payment) == (["paid", "paid"] if has_paid else ["unknown", "not_paid"])
    if not has_paid:
        an_hour_passes()
        desk.do(reconcile_payment, release=True)
        desk.pay()
    assert desk.received() == [[150]] * 3


def test_cancelling_in_mid_payment_keeps_what_was_paid(desk, monkeypatch):
    pay = Client.pay_bonuses

    def pay_and_cancel(client, bulk_id):
        pay(client, bulk_id)
        cancel_job(desk.payment.job)

    monkeypatch.setattr(Client, "pay_bonuses", pay_and_cancel)
    assert desk.pay() == ["paid", "not_paid"]
    assert column(desk.study, "owed") == ["0.00", "0.00", "1.50"]


def test_a_change_on_prolific_since_the_preview_stops_the_payment(desk):
    desk.preview()
    desk.server.paid(desk.ids[0]).append(150)
    assert desk.do(confirm_payment) == ["not_paid", "not_paid"]
    desk.server.submissions[desk.ids[0]]["status"] = "RETURNED"
    with pytest.raises(Refusal, match="fees"):
        desk.pay()
    assert "W0 as “Returned”" in desk.error()
    assert desk.server.count("/pay/") == 0


def test_time_is_not_paid_while_prolific_may_yet_pay_the_reward(desk):
    for status in ("ACTIVE", "AWAITING REVIEW", "RETURNED"):
        desk.ids.append(desk.server.add(status)["id"])
        take_part(desk.study, "withdrew", 300, submission_id=desk.ids[-1], platform_status=status)
    desk.pay()
    assert desk.received()[3:] == [[], [], [100]]


def test_unmatched_and_mismatched_submissions_wait_and_hold_up_nobody(desk):
    take_part(desk.study, seconds=1050, submission_id="made-up")
    desk.study.platform_submissions.create(submission_id=desk.ids[0], status="APPROVED", is_other_person=True)
    assert (desk.pay(), desk.received()) == (["paid"], [[], [150], [150]])


@pytest.mark.parametrize("way", ["hand", "prolific"])
def test_either_way_holds_for_a_bonus_paid_on_the_site_before_or_after_the_preview(desk, way):
    desk.server.paid(desk.ids[0]).append(150)
    payment = preview_payment(desk.study, way=way, actor=desk.lead)
    with pytest.raises(Refusal, match="Prolific"):
        confirm_payment(payment, actor=desk.lead)
    desk.run_jobs()
    assert [str(line.unrecorded) for line in payment.lines] == ["1.50", "0.00", "0.00"]
    with pytest.raises(Refusal, match="Record them first"):
        confirm_payment(payment, actor=desk.lead)
    record_found_bonuses(payment, actor=desk.lead)

    desk.payment = preview_payment(desk.study, way=way, actor=desk.lead)
    desk.run_jobs()
    desk.server.paid(desk.ids[1]).append(150)
    assert desk.do(confirm_payment) == ["not_paid"]
    assert "since the preview" in desk.error()


def test_a_list_is_given_only_once_prolific_has_answered(desk, page_as):
    desk.server.fail_next(401)
    failed = preview_payment(desk.study, way="hand", actor=desk.lead)
    desk.run_jobs()
    assert "have not been checked" in page_as(desk.lead).get(failed.get_absolute_url()).text
    desk.payment = preview_payment(desk.study, way="hand", actor=desk.lead)
    desk.run_jobs()
    assert (desk.do(confirm_payment), desk.server.count("bonus")) == (["listed"], 0)


@pytest.mark.parametrize("on_site", [True, False])
def test_approval_is_not_offered_once_the_reward_went_as_a_bonus(desk, page_as, on_site):
    fields = {"platform_status": "TIMED-OUT", "handed_back_at": timezone.now()}
    one = take_part(desk.study, seconds=1050, submission_id=desk.server.add("TIMED-OUT")["id"], **fields)
    if on_site:
        desk.server.paid(one.submission_id).append(350)
        record_found_bonuses(desk.preview(), actor=desk.lead)
    else:
        desk.pay()
    desk.study.participations.filter(pk=one.pk).update(platform_status="AWAITING REVIEW")
    page = page_as(desk.lead)
    review = page.get(reverse("platforms:review", args=[desk.study.pk]))
    assert (review.context["ready"], "Do not approve" in review.text) == (0, True)
    ticked = page.post(reverse("platforms:approve", args=[desk.study.pk]), {"chosen": one.pk}, follow=True)
    assert "Left out" in ticked.text
