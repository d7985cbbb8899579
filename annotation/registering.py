"""What the features hand to the code below them, which cannot import them."""

from django.core.signals import request_started

from accounts import audit
from accounts.mail import retry_deferred_mail
from annotation.exports.job import EXPORT_JOB
from annotation.labelling.answers.imported import store_imported_labels
from annotation.labelling.answers.pending_text import ANSWERS
from annotation.labelling.batches.creation import MAKE_BATCH_JOB, refuse_while_batches_are_made
from annotation.labelling.batches.lifecycle import CHANGE_RATERS_JOB
from annotation.labelling.batches.overview import LABELS, PROGRESS
from annotation.labelling.feed.deliveries import tend_webhooks
from annotation.labelling.feed.events import announce_audited
from annotation.llm.labels.job import MODEL_LABELS_JOB
from annotation.llm.labels.runs import DELETE_RUN_JOB
from annotation.llm.probes.job import PROBE_JOB
from annotation.models.collections import Way
from annotation.privacy.bulk_mask import SWEEP_JOB, sweep_out_of_turn
from annotation.privacy.erasure.conversations import ERASE_JOB
from annotation.privacy.erasure.vacuum import (
    call_off_vacuum,
    clear_dataset_remnants,
    clear_owed_remnants,
    clear_remnants_on_commit,
)
from annotation.privacy.erasure.workers import DRAFTS_JOB
from annotation.privacy.originals import PURGE_JOB, purge_overdue_originals
from annotation.privacy.remask import REMASK_JOB
from annotation.quality.adjudication.notes import NOTES, tend_notes
from annotation.quality.adjudication.queue import DISPUTES_JOB
from annotation.quality.agreement.freshness import AGREEMENT_JOB
from annotation.quality.consensus.resolutions import CONSENSUS_JOB, resolve_finished_batches
from annotation.quality.workers.figures import WORKER_FIGURES
from annotation.releases.access_requests import mail_leads_about_requests
from annotation.releases.deletion import detach_dataset_releases
from annotation.releases.ids import contributors_behind
from annotation.releases.job import RELEASE_JOB
from annotation.reports.services import REPORT_JOB
from annotation.studies.checks.messages import mail_leads
from annotation.studies.checks.survey_responses import SURVEYS
from annotation.studies.collections.chat import tasks  # noqa: F401 (registers the reply task)
from annotation.studies.collections.chat.endings import close_abandoned_chats
from annotation.studies.collections.chat.work import WORK as LIVE_ROLE_PLAY
from annotation.studies.collections.contributions import STORE_JOB
from annotation.studies.collections.donation.preview import PREVIEW_DONATION
from annotation.studies.collections.donation.uploads import MASK_DONATION
from annotation.studies.collections.donation.work import WORK as DONATION
from annotation.studies.collections.donation.work import forget_abandoned_donations
from annotation.studies.collections.pairs.departures import tend_pairs
from annotation.studies.collections.pairs.work import WORK as PAIRED_CHAT
from annotation.studies.flow.modes import WAYS
from annotation.studies.invitations.mail import MAIL_JOB, retry_deferred_invitations
from annotation.studies.launch.notices import watch_studies
from annotation.studies.pay.bonuses import BONUS_JOBS
from annotation.studies.platforms.approvals import APPROVAL_JOB
from annotation.studies.platforms.sync import SYNC_JOB, queue_due_syncs
from annotation.workflows.batch_deletion import DELETE_BATCH_JOB
from annotation.workflows.contributor_erasure import OTHER_IDS
from annotation.workflows.project_deletion import DELETE_PROJECT_JOB
from datasets import label_store
from datasets.lifecycle import AFTER_DELETION, BEFORE_DELETION
from datasets.pending_masks import BEFORE_HANDING_OUT
from jobs import kinds, periodic

JOB_KINDS = (
    EXPORT_JOB,
    STORE_JOB,
    PROBE_JOB,
    RELEASE_JOB,
    SWEEP_JOB,
    REMASK_JOB,
    ERASE_JOB,
    DRAFTS_JOB,
    PURGE_JOB,
    MAIL_JOB,
    AGREEMENT_JOB,
    CONSENSUS_JOB,
    DISPUTES_JOB,
    REPORT_JOB,
    MODEL_LABELS_JOB,
    ANSWERS.job_kind,
    NOTES.job_kind,
    MASK_DONATION,
    PREVIEW_DONATION,
    SURVEYS.job_kind,
    SYNC_JOB,
    APPROVAL_JOB,
    PROGRESS.job_kind,
    LABELS.job_kind,
    WORKER_FIGURES.job_kind,
    MAKE_BATCH_JOB,
    CHANGE_RATERS_JOB,
    DELETE_BATCH_JOB,
    DELETE_RUN_JOB,
    DELETE_PROJECT_JOB,
    *BONUS_JOBS,
)
CHORES: dict[str, periodic.Chore] = {
    "sync with Prolific": queue_due_syncs,
    "mail leads about questions": mail_leads,
    "mail leads about requests": mail_leads_about_requests,
    "retry mail": retry_deferred_mail,
    "retry invitations": retry_deferred_invitations,
    "forget abandoned donations": forget_abandoned_donations,
    "tend notes": tend_notes,
    "resolve finished batches": resolve_finished_batches,
    "purge originals": purge_overdue_originals,
    "clear remnants": clear_owed_remnants,
    "send webhooks": tend_webhooks,
    "close abandoned chats": close_abandoned_chats,
    "tend pairs": tend_pairs,
    "watch studies": watch_studies,
}


def register_features() -> None:
    audit.LISTENERS.append(announce_audited)
    request_started.connect(call_off_vacuum)
    OTHER_IDS.append(contributors_behind)
    label_store.register(store_imported_labels)
    BEFORE_HANDING_OUT.append(sweep_out_of_turn)
    AFTER_DELETION.append(clear_remnants_on_commit)
    BEFORE_DELETION.extend([refuse_while_batches_are_made, detach_dataset_releases, clear_dataset_remnants])
    WAYS.update({Way.DONATION: DONATION, Way.CHAT: LIVE_ROLE_PLAY, Way.PAIRS: PAIRED_CHAT})
    for kind in JOB_KINDS:
        kinds.register(kind)
    for name, chore in CHORES.items():
        periodic.register(name, chore)
    periodic.register("mask free text", ANSWERS.queue, urgent=True)
    periodic.register("mask surveys", SURVEYS.queue, urgent=True)
