"""Registers this package's background jobs."""

from annotation.workflows.batch_deletion import DELETE_BATCH_JOB
from annotation.workflows.project_deletion import DELETE_PROJECT_JOB
from jobs import kinds

kinds.register(DELETE_BATCH_JOB, DELETE_PROJECT_JOB)
