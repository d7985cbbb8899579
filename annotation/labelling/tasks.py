"""Registers this package's background jobs and periodic tasks."""

from annotation.labelling.answers.pending_text import ANSWERS
from annotation.labelling.batches.creation import MAKE_BATCH_JOB
from annotation.labelling.batches.lifecycle import CHANGE_RATERS_JOB
from annotation.labelling.batches.overview import LABELS, PROGRESS
from annotation.labelling.feed.deliveries import send_due_webhooks
from jobs import kinds, periodic

kinds.register(ANSWERS.job_kind, PROGRESS.job_kind, LABELS.job_kind, MAKE_BATCH_JOB, CHANGE_RATERS_JOB)

periodic.register("send webhooks", send_due_webhooks)
periodic.register("mask free text", ANSWERS.queue, urgent=True)
