"""A reward or a currency that was mistyped, and one that really changes."""

from decimal import Decimal

import pytest
from django.urls import reverse

from annotation.studies.launch.services import set_up_study
from annotation.studies.launch.validation import BadStudy
from annotation.studies.pay.payments import confirm_payment, preview_payment, record_as_paid
from annotation.studies.platforms.sync import start_sync
from tests.factories.pay import column, paid_study, take_part
from tests.stand_ins.prolific import STUDY_ID
from tests.support.forms import as_shown


@pytest.mark.parametrize(("reward", "currency"), [("0.20", "USD"), ("20.00", "USD"), ("2.00", "GBP")])
def test_pay_that_is_not_prolifics_is_held_until_it_is_corrected(
    request, project, lead, page_as, run_jobs, reward, currency
):
    site, page = request.getfixturevalue("prolific"), page_as(lead)
    site.connect(project, lead)
    site.terms = {"reward": 200, "currency_code": "USD"}
    typed = {"reward": Decimal(reward), "currency": currency}
    study = paid_study(project, platform="prolific", platform_study_id=STUDY_ID, **typed)
    for status in ("APPROVED", "TIMED-OUT"):
        row = site.add(status)
        row["participant"] = ""
        take_part(study, seconds=300, submission_id=row["id"])
    start_sync(study, actor=lead)
    run_jobs()
    assert column(study, "next_step") == ["correct_reward"] * 2
    assert "The reward on Prolific is 2.00 USD" in page.get(reverse("pay:ledger", args=[study.pk])).text

    address = reverse("launch:setup", args=[study.pk])
    form = as_shown(page.get(address)) | {"reward": "2.00", "currency": "USD"}
    assert list(page.post(address, form).context["form"].errors) == ["pay_change"]
    assert "2.00 USD: 2 of 2" in page.post(address, form | {"pay_change": "correction"}, follow=True).text
    study.refresh_from_db()
    assert (column(study, "paid"), column(study, "owed")) == (["2.00", "0.00"], ["0.00", "2.00"])
    assert column(study, "next_step") == ["none", "pay_instead"]


def test_a_correction_spares_earlier_terms_unless_it_is_for_all(project, lead, api_as):
    study = paid_study(project)

    def change(**asked):
        assert (
            api_as(lead).patch(reverse("api:study", args=[study.pk]), asked, format="json").status_code == 200
        )
        study.refresh_from_db()
        return column(study, "pay")

    take_part(study)
    assert change(reward="30") == ["2.00"]
    take_part(study)
    for _try in range(2):
        assert change(reward="3", pay_change="correction") == ["2.00", "3.00"]
    assert change(pay_change="for_all") == ["3.00", "3.00"]
    change(currency="GBP", pay_change="from_now_on")
    assert column(study, "currency") == ["USD", "USD"]


def test_a_correction_waits_for_a_payment_and_then_corrects_its_approvals(project, lead):
    study = paid_study(project, platform="connect", reward=Decimal(20))
    take_part(study, seconds=300)
    confirm_payment(payment := preview_payment(study, way="hand", actor=lead), actor=lead)
    right = {"reward": Decimal("2.00"), "currency": "GBP", "pay_change": "correction"}
    with pytest.raises(BadStudy, match="under way"):
        set_up_study(study.batch, actor=lead, **right)
    record_as_paid(payment, actor=lead)
    study = set_up_study(study.batch, actor=lead, **right)
    assert (column(study, "paid"), column(study, "overpaid")) == (["2.00"], ["0.00"])
    assert study.payments.values_list("currency", "transfers__amount").get() == ("GBP", 2)
