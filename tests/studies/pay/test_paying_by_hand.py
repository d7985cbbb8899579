from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

import pytest
from django.db import connection

from annotation.models.pay import Payment
from annotation.studies.pay.payments import confirm_payment, preview_payment
from common.refusal import Refusal
from tests.factories.pay import column, paid_study, take_part


def test_a_lead_previews_downloads_and_records(project, lead, page_as):
    study, page = paid_study(project, platform="prolific"), page_as(lead)
    address = f"/batches/{study.pk}/study/pay/"
    assert "Nobody has arrived" in page.get(address).text
    take_part(study, seconds=1200, submission_id="s1", name="=SUM(A1)", platform_status="AWAITING REVIEW")
    take_part(study, "withdrew", 300, submission_id="s2", platform_status="RETURNED")
    take_part(study, "", 300, submission_id="s3", ended_at=None)
    assert "under the minimum" in page.get(address).text
    payment = page.post(f"{address}preview/", {"way": "hand"}).url
    assert "Confirm these lines" in page.get(payment).text
    assert page.get(f"{payment}csv/?list=bonus").status_code == 404
    take_part(study, "withdrew", 30, submission_id="late", platform_status="RETURNED")
    for _click in range(2):
        assert "I have paid" in page.post(f"{payment}confirm/", follow=True).text
    assert page.get(f"{payment}csv/?list=approve").text == "s1\r\n"
    assert page.get(f"{payment}csv/?list=bonus").text == "s1,2.00\r\ns2,1.00\r\n"
    assert ",'=SUM(A1),,s1,2.00,2.00,4.00,USD,listed" in page.get(f"{payment}csv/").text
    assert ",'=SUM(A1)," in page.get(f"{address}csv/").text
    for _click in range(2):
        assert "Every line is paid" in page.post(f"{payment}record/", follow=True).text
    study.participations.filter(submission_id="s1").update(platform_status="APPROVED")
    assert column(study, "paid") == ["4.00", "1.00", "0.00", "0.00"]
    assert project.audit_events.filter(action__startswith="payment.").count() == 2


def test_a_refused_adjustment_keeps_its_reason(project, lead, page_as):
    study, page = paid_study(project), page_as(lead)
    address = f"/participations/{take_part(study).pk}/pay/"
    refused = page.post(address, {"amount": "-1", "reason": "Slow work", "key": "a"}).text
    assert "At most 0.00 USD" in refused
    assert "Slow work" in refused
    assert "Kind" in page.post(address, {"amount": "1", "reason": "Kind", "key": "a"}, follow=True).text
    assert column(study, "owed") == ["3.00"]


def test_a_confirmation_is_bound_to_its_preview(project, lead, api_as):
    study, api = paid_study(project, platform="invited"), api_as(lead)
    one = take_part(study)
    base = f"/api/v1/batches/{study.pk}/study/"
    stale = api.post(f"{base}payments/", {"way": "hand"})["Location"]
    adjustment = {"amount": "0.25", "reason": "Thanks", "key": "a"}
    assert api.post(f"/api/v1/participations/{one.pk}/adjustments/", adjustment).status_code == 201
    assert [api.post(f"{stale}{verb}/").status_code for verb in ("confirm", "record")] == [409, 409]
    fresh = api.post(f"{base}payments/", {"way": "hand"})["Location"]
    assert api.post(f"{fresh}confirm/").json()["transfers"][0]["amount"] == "2.25"
    assert api.post(f"{base}payments/", {"way": "hand"}).status_code == 409
    assert api.get(f"{base}pay/").json()["under_way"] == "2.25"
    assert api.get(f"{base}payments/").json()["results"] == [api.get(fresh).json()]
    assert ",0.00,2.25,2.25,USD,listed" in api.get(f"{fresh}csv/").text
    assert api.get(f"/api/v1/participations/{one.pk}/adjustments/").json()["results"][0]["key"] == "a"
    api.post(f"{fresh}cancel/")
    assert api.post(f"{fresh}confirm/").json()["transfers"][0]["state"] == "not_paid"
    line = api.get(f"{base}ledger/").json()["results"][0]
    assert (line["owed"], line["under_way"], line["paid"]) == ("2.25", "0.00", "0.00")


@pytest.mark.django_db(transaction=True)
def test_two_leads_at_once_set_a_line_aside_once(project, lead):
    study = paid_study(project)
    take_part(study)
    previews = [preview_payment(study, way="hand", actor=lead).pk for _lead in range(2)]
    barrier = Barrier(4)

    def confirm(pk):
        payment = Payment.objects.get(pk=pk)
        barrier.wait()
        with suppress(Refusal):
            confirm_payment(payment, actor=lead)
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(confirm, previews * 2))
    assert column(study, "under_way") == ["2.00"]
    assert project.audit_events.filter(action="payment.confirmed").count() == 1


def test_a_reward_that_can_no_longer_be_approved_shows_as_not_paid(project, lead, page_as):
    study, page = paid_study(project, platform="prolific"), page_as(lead)
    one = take_part(study, submission_id="s1", platform_status="AWAITING REVIEW")
    confirm_payment(payment := preview_payment(study, way="hand", actor=lead), actor=lead)
    study.participations.update(platform_status="RETURNED")
    address = payment.get_absolute_url()
    warned = page.get(address).text
    assert ("can no longer be approved" in warned, "overpay" in warned) == (True, False)
    assert "Every line is paid" not in page.post(f"{address}record/", follow=True).text
    assert "2.00,USD,not_paid" in page.get(f"{address}csv/").text
    assert ">Not paid<" in page.get(f"/participations/{one.pk}/pay/").text
    assert "that Prolific did not pay" in page.get(f"/batches/{study.pk}/study/pay/").text
