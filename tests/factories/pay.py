"""A study whose participations are written straight into the ledger, and its payments."""

from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from accounts.models import Annotator
from annotation.models.batches import Batch
from annotation.models.studies import Participation, Study
from annotation.schemes.catalogue import freeze_scheme
from annotation.studies.pay.ledger import ledger
from annotation.studies.pay.payments import confirm_payment, preview_payment
from datasets.models import Dataset
from jobs.models import Job
from tests.stand_ins.prolific import STUDY_ID


def paid_study(project, **fields):
    dataset = Dataset.objects.create(project=project, name="Chats")
    scheme = freeze_scheme(project, "crd")
    batch = Batch.objects.create(project=project, dataset=dataset, scheme=scheme, name="Pilot", state="open")
    return Study.objects.create(batch=batch, **{"reward": Decimal("2.00"), "quota_turns": 20, **fields})


def take_part(study, outcome="completed", seconds=600, *, elapsed=0, name="", **fields):
    project = study.batch.project
    annotator = Annotator.objects.create(
        project=project, pseudonym=f"W{project.annotators.count()}", name=name
    )
    now = timezone.now()
    usual = {
        "step": "end",
        "furthest_step": "work",
        "turns_done": study.quota,
        "items_done": 2,
        "work_seconds": seconds * 0.75,
        "training_seconds": seconds * 0.25,
        "started_at": now - timedelta(seconds=elapsed),
        "ended_at": now,
    }
    return Participation.objects.create(
        study=study,
        enrolment=study.batch.enrolments.create(annotator=annotator),
        outcome=outcome,
        quota=study.quota,
        reward=study.reward,
        currency=study.currency,
        **usual | fields,
    )


def column(study, name):
    return [str(getattr(line, name)) for line in ledger(study)]


class Desk:
    """Three workers who are each owed a top-up of 1.50, in transfers of two."""

    def __init__(self, server, project, lead, run_jobs):
        self.server, self.lead, self.run_jobs = server, lead, run_jobs
        server.connect(project, lead)
        self.study = paid_study(project, platform="prolific", platform_study_id=STUDY_ID)
        self.ids = [server.add("APPROVED")["id"] for _worker in range(3)]
        for id in self.ids:
            take_part(self.study, seconds=1050, submission_id=id, platform_status="APPROVED")

    def preview(self):
        self.payment = preview_payment(self.study, way="prolific", actor=self.lead)
        self.run_jobs()
        return self.payment

    def do(self, verb, **options):
        verb(self.payment, actor=self.lead, **options)
        self.run_jobs()
        return [transfer.state for transfer in self.payment.transfers.all()]

    def pay(self):
        self.preview()
        return self.do(confirm_payment)

    def received(self):
        return [self.server.paid(id) for id in self.ids]

    def error(self):
        return Job.objects.latest("pk").error
