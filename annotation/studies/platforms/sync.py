"""Reads a study's submissions from Prolific, and frees the slots of those who left."""

from contextlib import suppress
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.models.batches import BatchState
from annotation.models.pay import PlatformSubmission, PlatformSync
from annotation.models.studies import (
    CONFIRMED,
    Participation,
    Platform,
    PlatformIdentity,
    Study,
    Verification,
)
from annotation.models.submission_status import HANDED_BACK, SubmissionStatus
from annotation.studies.flow.recount import lock_for_recount, recount
from annotation.studies.flow.transitions import abandon, close
from annotation.studies.platforms.prolific import Client, ProlificError, Submission, client_for
from annotation.studies.platforms.statuses import UNDER_WAY
from common.refusal import Refusal
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job
from jobs.queue import start_job
from jobs.runner import Run

WHILE_BUSY = timedelta(seconds=50)
WHILE_QUIET = timedelta(minutes=30)
AFTER_AN_ERROR = timedelta(minutes=5)
# Prolific approves what is left after 21 days.
FOLLOWED_FOR = timedelta(days=30)
RECORDED_BY_HAND = (Platform.CONNECT, Platform.OTHER)
APPROVAL_TAKES = timedelta(minutes=15)


def concurrency_key_of(study: Study) -> str:
    return f"prolific:{study.pk}"


def unfinished_jobs(study: Study) -> QuerySet[Job]:
    return Job.objects.filter(concurrency_key=concurrency_key_of(study), state__in=UNFINISHED).order_by("pk")


def client_of(study: Study, **options: object) -> Client:
    if study.platform != Platform.PROLIFIC:
        raise Refusal(_("This study does not recruit on Prolific."))
    if not study.platform_study_id:
        raise Refusal(_("Enter the study's Prolific id in its set-up first."))
    return client_for(study.batch.project_id, **options)


@transaction.atomic
def note_submission(
    study: Study, found: Submission, *, source: str = Verification.TOKEN, actor: User | None = None
) -> None:
    """All that Prolific says of a submission comes through here, so it has the same effect."""
    participation = study.participations.filter(submission_id=found.id).first()
    facts: dict[str, object] = {
        "status": found.status,
        "entered_code": found.entered_code,
        "is_return_requested": found.is_return_requested,
    }
    if participation:
        same = PlatformIdentity.objects.filter(
            annotator=participation.enrolment.annotator_id, participant_id=found.participant_id
        )
        facts["is_other_person"] = bool(found.participant_id) and not same.exists()
        lock_for_recount(participation)
        if facts["is_other_person"]:
            participation.verification = Verification.OTHER_PERSON
        elif found.participant_id and participation.verification not in CONFIRMED:
            participation.verification = source
        participation.platform_status = found.status
        participation.save(update_fields=["verification", "platform_status"])
        if found.status in HANDED_BACK:
            abandon(participation)
        recount(participation, actor=actor)
    if found.status == SubmissionStatus.APPROVED:
        facts |= {"approval_asked_at": None, "approval_error": ""}
    PlatformSubmission.objects.update_or_create(study=study, submission_id=found.id, defaults=facts)


@transaction.atomic
def note_missing(participation: Participation, *, actor: User | None = None) -> None:
    lock_for_recount(participation)
    participation.verification = Verification.NOT_LISTED
    participation.save(update_fields=["verification"])
    recount(participation, actor=actor)


@transaction.atomic
def record_status(participation: Participation, status: str, *, actor: User) -> None:
    """For the platforms that Turnmark cannot ask."""
    batch = participation.study.batch
    if participation.study.platform not in RECORDED_BY_HAND:
        raise Refusal(_("A status is recorded by hand only for Connect or another platform."))
    if status not in ("", SubmissionStatus.RETURNED, SubmissionStatus.REJECTED):
        raise Refusal(_("The status must be RETURNED, REJECTED or empty."))
    lock_for_recount(participation)
    if participation.platform_status == status:
        return
    participation.platform_status = status
    participation.save(update_fields=["platform_status"])
    if status:
        (abandon if status == SubmissionStatus.RETURNED else close)(participation)
    worker, details = participation.enrolment.annotator, {"participation": participation.pk, "status": status}
    audit.record("submission.status_recorded", project=batch.project, actor=actor, target=worker, **details)
    recount(participation, actor=actor)


def _look_up(client: Client, submission_id: str) -> Submission | None:
    """For one that the list lacks, since a list that is read in pages can miss some."""
    try:
        return client.submission(submission_id)
    except ProlificError as error:
        if error.status not in (400, 403, 404):
            raise
        return None


def _check_unlisted(client: Client, study: Study, listed: set[str], began: datetime, run: Run) -> None:
    earlier = study.participations.filter(started_at__lt=began).order_by("pk")
    is_right_id = any(each.submission_id in listed for each in earlier)
    if PlatformSync.objects.filter(study=study).exclude(synced_at=None).exists():
        earlier = earlier.exclude(verification=Verification.NOT_LISTED)
    missing, elsewhere = [], set()
    for participation in [each for each in earlier if each.submission_id not in listed]:
        found = _look_up(client, participation.submission_id) if participation.submission_id else None
        with run.step():
            if found and found.is_in(study.platform_study_id):
                is_right_id = True
                note_submission(study, found)
            else:
                missing.append(participation)
                elsewhere |= {found.whole_study_id} if found else set()
    # Leaving work out withdraws files for good, which a wrong id must not do.
    if elsewhere and not is_right_id:
        words = _(
            "Nobody who arrived is in the study %(ours)s. Prolific has them in %(theirs)s. "
            "Correct the id in the set-up."
        )
        raise Refusal(words % {"ours": study.platform_study_id, "theirs": ", ".join(sorted(elsewhere))})
    for participation in missing:
        with run.step():
            note_missing(participation)


def _refuse_a_part(client: Client, study: Study, listed: set[str]) -> None:
    """Under the id of one part of a quota study, the other parts' workers would seem unknown."""
    found = _look_up(client, min(listed)) if listed else None
    if found and found.parent_study_id.lower() not in ("", study.platform_study_id.lower()):
        words = _("%(ours)s is only a part of the study %(whole)s. Enter that id in the set-up.")
        raise Refusal(words % {"ours": study.platform_study_id, "whole": found.parent_study_id})


def sync(study: Study, run: Run) -> None:
    began = timezone.now()
    state = PlatformSync.objects.filter(study=study)
    PlatformSync.objects.update_or_create(study=study, defaults={"tried_at": began})
    columns = ("submission_id", "status", "entered_code", "is_return_requested")
    known = set(study.platform_submissions.values_list(*columns))
    ours = dict(study.participations.values_list("submission_id", "platform_status"))
    doubted = set(
        study.participations.exclude(verification__in=CONFIRMED).values_list("submission_id", flat=True)
    )
    try:
        client, listed = client_of(study), set()
        for number, found in enumerate(client.submissions(study.platform_study_id)):
            run.report(number / max(len(known), len(ours), number + 1), _("Reading Prolific's submissions"))
            listed.add(found.id)
            seen = (found.id, found.status, found.entered_code, found.is_return_requested)
            if seen not in known or ours.get(found.id, found.status) != found.status or found.id in doubted:
                with run.step():
                    note_submission(study, found)
        _refuse_a_part(client, study, listed)
        _check_unlisted(client, study, listed, began, run)
    except Refusal as refusal:
        words = str(refusal)
        if isinstance(refusal, ProlificError) and refusal.status == 404:
            words = _("Prolific shows this token no study with that id. Check the id and the token.")
        state.update(error=words)
        raise Refusal(words) from None
    terms: dict[str, object] = {}
    # The statuses are in, and a study that cannot be read must not hold up approvals.
    with suppress(ProlificError):
        terms["reward"], terms["currency"] = client.reward(study.platform_study_id)
    with run.step():
        state.update(synced_at=began, error="", **terms)
        study.platform_submissions.filter(approval_asked_at__lt=began - APPROVAL_TAKES).update(
            approval_asked_at=None, approval_error=_("Prolific has not confirmed the approval. Try again.")
        )


def _work(run: Run) -> None:
    if study := Study.objects.filter(pk=run.params["study"]).first():
        sync(study, run)


SYNC_JOB = JobKind("prolific_sync", _work, "quick")


@transaction.atomic
def start_sync(study: Study, *, actor: User | None) -> Job:
    client_of(study)
    return unfinished_jobs(study).filter(kind=SYNC_JOB.name, created_by=actor).first() or start_job(
        SYNC_JOB.name,
        project=study.batch.project,
        actor=actor,
        concurrency_key=concurrency_key_of(study),
        study=study.pk,
    )


def queue_due_syncs() -> None:
    now = timezone.now()
    recent = Participation.objects.filter(study=OuterRef("pk"), last_seen_at__gt=now - FOLLOWED_FOR)
    # One that was handed back can still be approved on Prolific's site.
    unsettled = recent.filter(
        platform_status__in=["", SubmissionStatus.AWAITING_REVIEW, *UNDER_WAY, *HANDED_BACK]
    )
    at_work = recent.filter(ended_at=None, last_seen_at__gt=now - timedelta(days=1))
    approving = PlatformSubmission.objects.filter(study=OuterRef("pk"), approval_asked_at__isnull=False)
    is_busy = Q(Exists(at_work)) | Q(Exists(approving))
    due = (
        Study.objects.filter(platform=Platform.PROLIFIC, batch__project__platform_key__isnull=False)
        .exclude(platform_study_id="")
        .filter(is_busy | Q(Exists(unsettled)) | Q(batch__state=BatchState.OPEN))
        .filter(
            Q(platform_sync=None)
            | Q(platform_sync__tried_at__lt=now - WHILE_QUIET)
            | (is_busy & Q(platform_sync__tried_at__lt=now - AFTER_AN_ERROR))
            | (is_busy & Q(platform_sync__tried_at__lt=now - WHILE_BUSY, platform_sync__error=""))
        )
    )
    for study in due.select_related("batch__project"):
        if not unfinished_jobs(study).exists():
            rounds = Job.objects.filter(
                kind=SYNC_JOB.name, concurrency_key=concurrency_key_of(study), created_by=None
            )
            rounds.delete()
            project = study.batch.project
            start_job(
                SYNC_JOB.name,
                project=project,
                actor=None,
                concurrency_key=concurrency_key_of(study),
                study=study.pk,
            )
