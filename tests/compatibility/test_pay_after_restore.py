"""The stand-in, like Prolific, pays again if it is asked again."""

from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F

from annotation.studies.pay.payments import confirm_payment, reconcile_payment
from common.refusal import Refusal
from tests.factories.pay import Desk
from turnmark.backups.create import back_up
from turnmark.backups.restore import restore_backup


@pytest.fixture
def desk(prolific, project, lead, run_jobs, monkeypatch):
    monkeypatch.setattr("annotation.studies.pay.payments.ROWS_A_TRANSFER", 2)
    return Desk(prolific, project, lead, run_jobs)


def test_no_bonus_is_sent_again_after_a_restore(desk, project, tmp_path):
    def restore(name):
        connection.check_constraints()
        restore_backup(tmp_path / name, replace=True)
        desk.run_jobs()

    desk.preview()
    back_up(tmp_path / "previewed")
    confirm_payment(desk.payment, actor=desk.lead)
    back_up(tmp_path / "waiting")
    desk.run_jobs()

    restore("waiting")
    assert desk.do(confirm_payment) == ["unknown", "unknown"]
    assert desk.do(reconcile_payment) == ["paid", "paid"]

    restore("previewed")
    assert not desk.study.payments.exists()
    with pytest.raises(Refusal, match="less than an hour"):
        desk.pay()
    project.audit_events.update(created_at=F("created_at") - timedelta(minutes=61))
    with pytest.raises(Refusal, match="ledger lacks"):
        desk.pay()
    assert desk.received() == [[150]] * 3
