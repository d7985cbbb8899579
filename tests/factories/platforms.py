"""A small study on Prolific, the people who come to it, and Prolific's file."""

from urllib.parse import urlencode

from django.test import Client
from django.urls import reverse

from annotation.exports.contents import Contents
from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.lifecycle import open_batch
from annotation.models.studies import Outcome
from tests.factories.datasets import make_dataset
from tests.factories.studies import Worker, make_study
from tests.stand_ins.prolific import STUDY_ID


def open_study(project, lead, conversations=4, **fields):
    usual = {
        "platform": "prolific",
        "platform_study_id": STUDY_ID,
        "endings": {outcome: {"code": outcome.upper()} for outcome in Outcome.values},
    }
    batch = create_batch(
        dataset=make_dataset(project, conversations), name="Paid", scheme="crd", raters=1, actor=lead
    )
    open_batch(batch, actor=lead)
    return make_study(project, batch=batch, **usual | fields)


def link_to(study, query=""):
    path = reverse("work:join", args=[study.batch.join_links.get().secret])
    return f"{path}?{query if isinstance(query, str) else urlencode(query)}"


def parameters(submission):
    return {"PROLIFIC_PID": submission["participant"], "STUDY_ID": STUDY_ID, "SESSION_ID": submission["id"]}


def arrive(study, submission, **record):
    """Their participation, with `record` written over it."""
    assert Client().post(link_to(study, parameters(submission))).status_code == 302
    found = study.participations.filter(submission_id=submission["id"])
    found.update(**record)
    return found.get()


HEADER = "Submission id,Participant id,Status,Started at,Completion code,Age\n"
LATER = "2099-01-01T00:00:00.000000Z"


def come(study, number):
    return Worker(study, PROLIFIC_PID=f"p{number}", SESSION_ID=f"s{number}", STUDY_ID=STUDY_ID).arrive()


def crowd(study, size=3):
    return [come(study, number).label(2) for number in range(size)]


def are_withdrawn(*files):
    return [type(file).objects.get(pk=file.pk).withdrawn_at is not None for file in files]


def raters_in(subject, **options):
    with Contents(subject, options) as contents:
        return {each["annotator"] for record in contents for each in record["annotations"]}


def names(*workers):
    return {worker.participation.enrolment.annotator.pseudonym for worker in workers}


def reasons(study):
    return list(study.participations.order_by("pk").values_list("left_out", flat=True))
