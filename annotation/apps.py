from django.apps import AppConfig


class AnnotationConfig(AppConfig):
    name = "annotation"

    def ready(self) -> None:
        from accounts import audit
        from annotation.answers.imported import store_imported_labels
        from annotation.answers.pending import MASK_ANSWERS, queue_pending_masking
        from annotation.batches.overview import LABELS, PROGRESS
        from annotation.collect.chat import tasks  # noqa: F401 (registers the reply task)
        from annotation.collect.chat.closing import close_abandoned_chats
        from annotation.collect.donation.bringing import MASK_DONATION
        from annotation.collect.donation.work import forget_abandoned_donations
        from annotation.collect.pairs.leaving import tend_pairs
        from annotation.collect.storing import STORE_JOB
        from annotation.crowd.checks.messaging import mail_leads
        from annotation.crowd.checks.responding import MASK_SURVEYS, queue_survey_masking
        from annotation.crowd.invited.mailing import MAIL_JOB
        from annotation.crowd.launch.notices import watch_studies
        from annotation.crowd.pay.bonuses import BONUS_JOBS
        from annotation.crowd.platforms.approving import APPROVAL_JOB
        from annotation.crowd.platforms.syncing import SYNC_JOB, queue_due_syncs
        from annotation.exports.writing import EXPORT_JOB
        from annotation.feeds.events import announce_audited
        from annotation.feeds.sending import tend_webhooks
        from annotation.model_labels.labelling import MODEL_LABELS_JOB
        from annotation.privacy.originals import purge_overdue_originals
        from annotation.privacy.remnants import clear_owed_remnants
        from annotation.privacy.sweeps import SWEEP_JOB
        from annotation.probing.running import PROBE_JOB
        from annotation.quality.adjudication.upkeep import MASK_NOTES, tend_notes
        from annotation.quality.agreement.freshness import AGREEMENT_JOB
        from annotation.quality.consensus.resolving import CONSENSUS_JOB
        from annotation.quality.consensus.upkeep import resolve_finished_batches
        from annotation.quality.workers.figures import WORKER_FIGURES
        from annotation.releases.building import RELEASE_JOB
        from annotation.reports.building import REPORT_JOB
        from datasets import label_store
        from jobs import chores, kinds

        audit.LISTENERS.append(announce_audited)
        label_store.register(store_imported_labels)
        kinds.register(EXPORT_JOB)
        kinds.register(STORE_JOB)
        kinds.register(PROBE_JOB)
        kinds.register(RELEASE_JOB)
        kinds.register(SWEEP_JOB)
        kinds.register(MAIL_JOB)
        kinds.register(AGREEMENT_JOB)
        kinds.register(CONSENSUS_JOB)
        kinds.register(REPORT_JOB)
        for keeper in (PROGRESS, LABELS, WORKER_FIGURES):
            kinds.register(keeper.job_kind)
        kinds.register(MODEL_LABELS_JOB)
        kinds.register(MASK_ANSWERS)
        kinds.register(MASK_NOTES)
        kinds.register(MASK_DONATION)
        for kind in BONUS_JOBS:
            kinds.register(kind)
        kinds.register(MASK_SURVEYS)
        kinds.register(SYNC_JOB)
        kinds.register(APPROVAL_JOB)
        chores.register("sync with Prolific", queue_due_syncs)
        chores.register("mask surveys", queue_survey_masking)
        chores.register("mail leads about questions", mail_leads)
        chores.register("mask free text", queue_pending_masking)
        chores.register("forget abandoned donations", forget_abandoned_donations)
        chores.register("tend notes", tend_notes)
        chores.register("resolve finished batches", resolve_finished_batches)
        chores.register("purge originals", purge_overdue_originals)
        chores.register("clear remnants", clear_owed_remnants)
        chores.register("send webhooks", tend_webhooks)
        chores.register("close abandoned chats", close_abandoned_chats)
        chores.register("tend pairs", tend_pairs)
        chores.register("watch studies", watch_studies)
