"""Workers, Prolific and a lead act in any order. The ledger must agree with the money that really moved."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from random import Random
from unittest.mock import patch

import pytest
from django.db import transaction
from django.utils import timezone

from annotation.models.pay import Transfer
from annotation.studies.pay import payments
from annotation.studies.pay.ledger import ledger, summarise
from annotation.studies.platforms.prolific import Client, PaymentUnknown
from common.refusal import Refusal
from tests.factories.pay import paid_study, take_part
from tests.stand_ins.prolific import STUDY_ID

RUNS, STEPS = 6, 50
REWARD = Decimal("2.00")
# Everyone who finishes takes 950 seconds, so that the test can say by itself what each has earned.
SECONDS = {"completed": 950, "screened_out": 420, "withdrew": 800, "no_consent": 0, "": 150}
EARNED = {"completed": "3.17", "screened_out": "1.40", "withdrew": "2.67", "no_consent": "0", "": "0.50"}
LEADS_TO = {
    "ACTIVE": ["AWAITING REVIEW", "TIMED-OUT", "RETURNED"],
    "AWAITING REVIEW": ["APPROVED", "RETURNED", "REJECTED"],
    "TIMED-OUT": ["APPROVED", "AWAITING REVIEW"],
}
OUTCOMES = ["completed", "completed", "screened_out", "withdrew", "no_consent"]
FAULTS = ["", "crash before", "crash after", "lost before", "lost after"]


class Paying:
    def __init__(self, study, server, lead, run_jobs, seen, random):
        self.choice = random.choice
        self.study, self.server, self.lead, self.run_jobs, self.seen = study, server, lead, run_jobs, seen
        self.people, self.previews, self.lists = [], [], []
        server.submissions.clear()

    def run(self, steps):
        rules = [self.arrive, self.sync, self.preview, self.confirm_any, self.settle_lists, self.check_later]
        rules += [self.end, self.pay] * 2 + [self.change_status] * 4
        for rule in [self.arrive, self.end] * 2 + [self.choice(rules) for _step in range(steps)]:
            rule()
            self.each_line_adds_up_and_nothing_is_offered_twice()

    def on_prolific(self, one):
        return self.server.submissions[one.submission_id]

    def received(self, one):
        there = self.on_prolific(one)
        return REWARD * (there["status"] == "APPROVED") + Decimal(round(sum(there["bonus_payments"]))) / 100

    def earned(self, one):
        if one.platform_status == "REJECTED":
            return 0
        has_top_up = any(o.outcome == "completed" and o.platform_status != "REJECTED" for o in self.people)
        return Decimal(EARNED[one.outcome]) if has_top_up else min(Decimal(EARNED[one.outcome]), REWARD)

    def arrive(self):
        submission = self.server.add("ACTIVE")
        self.people.append(take_part(self.study, "", 150, submission_id=submission["id"], ended_at=None))

    def end(
        self,
    ):
        one, outcome = self.choice(self.people[-2:]), self.choice(OUTCOMES)
        if not one.ended_at:
            one.outcome, one.ended_at = outcome, timezone.now()
            one.work_seconds, one.training_seconds = SECONDS[outcome], 0
            one.save()

    def change_status(
        self,
    ):
        there = self.on_prolific(self.choice(self.people))
        there["status"] = self.choice(LEADS_TO.get(there["status"], [there["status"]]))
        if self.choice([True, True, False]):
            self.sync()

    def sync(self):
        for one in self.people:
            one.platform_status = self.on_prolific(one)["status"]
            if one.platform_status in ("RETURNED", "TIMED-OUT"):
                one.handed_back_at = one.ended_at = timezone.now()
            one.save()

    def preview(self):
        way = self.choice(["hand", "prolific", "prolific"])
        with suppress(Refusal):
            self.previews.append(payments.preview_payment(self.study, way=way, actor=self.lead))
            self.run_jobs()

    def confirm_any(self):
        """Also an old preview, or one that is confirmed already."""
        if self.previews:
            self.confirm(self.choice(self.previews))

    def confirm(self, payment):
        # Each fault comes once before any comes again.
        fault = self.choice([each for each in FAULTS if each not in self.seen] or FAULTS)
        pay = Client.pay_bonuses

        def pay_with_fault(client, bulk_id):
            for there, cents in self.server.bonuses[bulk_id]:
                one = next(one for one in self.people if one.submission_id == there["id"])
                assert there["status"] != "ACTIVE"
                assert self.received(one) + Decimal(round(cents)) / 100 <= self.earned(one)
            self.seen.add(fault)
            if "before" not in fault:
                pay(client, bulk_id)
            if fault:
                raise SystemExit if "crash" in fault else PaymentUnknown("No answer.")

        with patch.object(Client, "pay_bonuses", pay_with_fault), suppress(Refusal, SystemExit):
            payments.confirm_payment(payment, actor=self.lead)
            self.run_jobs()
        self.run_jobs()
        if payment not in self.lists and payment.transfers.filter(state="listed").exists():
            self.lists.append(payment)

    def pay(self):
        self.preview()
        if self.previews:
            self.confirm(self.previews[-1])

    def settle_lists(self):
        """As the page says: a list that has been overtaken is cancelled."""
        self.sync()
        while self.lists:
            payment = self.lists.pop()
            if payments.overtaken(payment) or self.choice([True, False, False, False]):
                payments.cancel_payment(payment, actor=self.lead)
                continue
            for row in payment.lines:
                there = self.on_prolific(row.participation)
                if row.reward:
                    assert there["status"] in ("AWAITING REVIEW", "APPROVED")
                    there["status"] = "APPROVED"
                if row.bonus:
                    there["bonus_payments"].append(float(row.bonus * 100))
                    one = self.people[self.people.index(row.participation)]
                    assert self.received(one) <= self.earned(one)
            payments.record_as_paid(payment, actor=self.lead)
            self.seen.add("by hand")
        self.sync()

    def check_later(self):
        Transfer.objects.update(sent_at=timezone.now() - timedelta(minutes=61))
        for payment in self.study.payments.filter(transfers__state="unknown"):
            payments.reconcile_payment(payment, actor=self.lead, release=True)
            self.run_jobs()
            self.seen.add("released")

    def each_line_adds_up_and_nothing_is_offered_twice(self):
        lines = ledger(self.study)
        offered = payments.dues(self.study, lines, "hand", "USD")
        assert set(payments.dues(self.study, lines, "prolific", "USD")) <= set(offered)
        unsettled = Transfer.objects.filter(state__in=["listed", "waiting", "sending", "unknown"])
        set_aside = Counter(unsettled.values_list("lines__participation", flat=True))
        assert all(count == 1 and pk not in offered for pk, count in set_aside.items())
        for one, line in zip(self.people, lines, strict=True):
            assert line.earned == self.earned(one) == line.paid + line.owed - line.overpaid
            assert min(line.owed, line.overpaid) == 0
            if due := offered.get(one.pk):
                assert due.reward + due.bonus == line.owed
            if one.platform_status == self.on_prolific(one)["status"] and one.pk not in set_aside:
                assert line.paid == self.received(one)
                assert (line.next_step != "none") >= (self.received(one) < self.earned(one))
            self.seen.add("overpaid" if line.overpaid else line.next_step.value)
        summary = summarise(self.study, lines, "USD")
        assert summary.total == summary.paid + summary.owed - summary.overpaid


@pytest.mark.one_database
def test_any_order_of_events_pays_what_was_earned_once(prolific, project, lead, run_jobs):
    prolific.connect(project, lead)
    study, seen = paid_study(project, platform="prolific", platform_study_id=STUDY_ID), set()
    for seed in range(RUNS):
        with transaction.atomic():
            Paying(study, prolific, lead, run_jobs, seen, Random(seed)).run(STEPS)
            transaction.set_rollback(True)
    # Or the runs were too tame to prove anything.
    assert seen >= {*FAULTS, "by hand", "released", "overpaid", "ask_return", "pay_instead"}
