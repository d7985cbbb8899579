"""Registers this package's background jobs and periodic tasks."""

from annotation.privacy.bulk_mask import BULK_MASK_JOB
from annotation.privacy.erasure.conversations import ERASE_JOB
from annotation.privacy.erasure.vacuum import vacuum_if_due
from annotation.privacy.erasure.workers import DRAFTS_JOB
from annotation.privacy.originals import PURGE_JOB, purge_overdue_originals
from annotation.privacy.remask import REMASK_JOB
from jobs import kinds, periodic

kinds.register(BULK_MASK_JOB, REMASK_JOB, ERASE_JOB, DRAFTS_JOB, PURGE_JOB)

periodic.register("purge originals", purge_overdue_originals)
periodic.register("clear remnants", vacuum_if_due)
