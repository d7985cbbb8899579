"""A small open study on Prolific, and people who come to it."""

from urllib.parse import urlencode

from django.test import Client
from django.urls import reverse

from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.lifecycle import open_batch
from annotation.models.studies import Outcome, Study
from tests.crowd.prolific_stand_in import STUDY_ID
from tests.factories import make_dataset


def open_study(project, lead, conversations=4, **fields):
    dataset = make_dataset(project, conversations)
    batch = create_batch(dataset=dataset, name="Paid", scheme="crd", raters=1, actor=lead)
    open_batch(batch, actor=lead)
    usual = {
        "platform": "prolific",
        "platform_study_id": STUDY_ID,
        "shows_instructions": False,
        "has_practice": False,
        "endings": {outcome: {"code": outcome.upper()} for outcome in Outcome.values},
    }
    return Study.objects.create(batch=batch, **usual | fields)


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
