"""What the features hand to the code below them, which cannot import them."""

from django.core.signals import request_started

from accounts import audit
from accounts.mail import retry_deferred_mail
from annotation.answers.imported import store_imported_labels
from annotation.answers.pending import ANSWERS
from annotation.batches.creation import MAKE_BATCH_JOB, refuse_while_batches_are_made
from annotation.batches.deletion import DELETE_BATCH_JOB
from annotation.batches.lifecycle import CHANGE_RATERS_JOB
from annotation.batches.overview import LABELS, PROGRESS
from annotation.collect.chat import tasks  # noqa: F401 (registers the reply task)
from annotation.collect.chat.closing import close_abandoned_chats
from annotation.collect.chat.work import WORK as LIVE_ROLE_PLAY
from annotation.collect.donation.bringing import MASK_DONATION
from annotation.collect.donation.preview import PREVIEW_DONATION
from annotation.collect.donation.work import WORK as DONATION
from annotation.collect.donation.work import forget_abandoned_donations
from annotation.collect.models import Way
from annotation.collect.pairs.leaving import tend_pairs
from annotation.collect.pairs.work import WORK as PAIRED_CHAT
from annotation.collect.storing import STORE_JOB
from annotation.crowd.checks.messaging import mail_leads
from annotation.crowd.checks.responding import SURVEYS
from annotation.crowd.invited.mailing import MAIL_JOB, retry_deferred_invitations
from annotation.crowd.journey.ways import WAYS
from annotation.crowd.launch.notices import watch_studies
from annotation.crowd.pay.bonuses import BONUS_JOBS
from annotation.crowd.platforms.approving import APPROVAL_JOB
from annotation.crowd.platforms.syncing import SYNC_JOB, queue_due_syncs
from annotation.erasure.conversations import ERASE_JOB
from annotation.erasure.remnants import (
    call_off_vacuum,
    clear_dataset_remnants,
    clear_owed_remnants,
    clear_remnants_on_commit,
)
from annotation.erasure.workers import DRAFTS_JOB
from annotation.exports.writing import EXPORT_JOB
from annotation.feeds.events import announce_audited
from annotation.feeds.sending import tend_webhooks
from annotation.model_labels.labelling import MODEL_LABELS_JOB
from annotation.model_labels.runs import DELETE_RUN_JOB
from annotation.privacy.contributors import OTHER_IDS
from annotation.privacy.originals import PURGE_JOB, purge_overdue_originals
from annotation.privacy.project_deletion import DELETE_PROJECT_JOB
from annotation.privacy.remasking import REMASK_JOB
from annotation.privacy.sweeps import SWEEP_JOB, sweep_out_of_turn
from annotation.probing.running import PROBE_JOB
from annotation.quality.adjudication.refreshing import DISPUTES_JOB
from annotation.quality.adjudication.upkeep import NOTES, tend_notes
from annotation.quality.agreement.freshness import AGREEMENT_JOB
from annotation.quality.consensus.resolving import CONSENSUS_JOB
from annotation.quality.consensus.upkeep import resolve_finished_batches
from annotation.quality.workers.figures import WORKER_FIGURES
from annotation.releases.building import RELEASE_JOB
from annotation.releases.deletion import detach_dataset_releases
from annotation.releases.ids import contributors_behind
from annotation.releases.notifications import mail_leads_about_requests
from annotation.reports.building import REPORT_JOB
from datasets import label_store
from datasets.lifecycle import AFTER_DELETION, BEFORE_DELETION
from datasets.pending_masks import BEFORE_HANDING_OUT
from jobs import chores, kinds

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
CHORES: dict[str, chores.Chore] = {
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
        chores.register(name, chore)
    chores.register("mask free text", ANSWERS.queue, urgent=True)
    chores.register("mask surveys", SURVEYS.queue, urgent=True)
