"""A study whose participations are written straight into the ledger."""

from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from accounts.models import Annotator
from annotation.models.batches import Batch
from annotation.models.studies import Participation, Study
from annotation.schemes.catalogue import freeze_scheme
from annotation.studies.pay.ledger import ledger
from datasets.models import Dataset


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
