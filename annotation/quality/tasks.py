"""Registers this package's background jobs and periodic tasks."""

from annotation.quality.adjudication.notes import NOTES, queue_note_upkeep
from annotation.quality.adjudication.queue import DISPUTES_JOB
from annotation.quality.agreement.freshness import AGREEMENT_JOB
from annotation.quality.consensus.resolutions import CONSENSUS_JOB, resolve_finished_batches
from annotation.quality.workers.figures import WORKER_FIGURES
from jobs import kinds, periodic

kinds.register(AGREEMENT_JOB, CONSENSUS_JOB, DISPUTES_JOB, NOTES.job_kind, WORKER_FIGURES.job_kind)

periodic.register("tend notes", queue_note_upkeep)
periodic.register("resolve finished batches", resolve_finished_batches)
