"""A Prolific study, its workers and Prolific's file."""

from annotation.exports.contents import Contents
from annotation.exports.services import start_export
from jobs.runner import run_job
from tests.crowd.cast import Worker
from tests.crowd.prolific_stand_in import STUDY_ID

HEADER = "Submission id,Participant id,Status,Started at,Completion code,Age\n"
LATER = "2099-01-01T00:00:00.000000Z"


def come(study, number):
    return Worker(study, PROLIFIC_PID=f"p{number}", SESSION_ID=f"s{number}", STUDY_ID=STUDY_ID).arrive()


def crowd(study, size=3):
    return [come(study, number).label(2) for number in range(size)]


def export_of(subject, **options):
    export = start_export(format="jsonl", actor=None, ring=False, batch=subject, **options)
    run_job(export.job_id)
    return export


def are_withdrawn(*files):
    return [type(file).objects.get(pk=file.pk).withdrawn_at is not None for file in files]


def raters_in(subject, **options):
    with Contents(subject, options) as contents:
        return {each["annotator"] for record in contents for each in record["annotations"]}


def names(*workers):
    return {worker.participation.enrolment.annotator.pseudonym for worker in workers}


def reasons(study):
    return list(study.participations.order_by("pk").values_list("left_out", flat=True))
