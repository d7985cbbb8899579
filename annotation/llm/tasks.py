"""Registers this package's background jobs."""

from annotation.llm.labels.job import MODEL_LABELS_JOB
from annotation.llm.labels.runs import DELETE_RUN_JOB
from annotation.llm.probes.job import PROBE_JOB
from jobs import kinds

kinds.register(PROBE_JOB, MODEL_LABELS_JOB, DELETE_RUN_JOB)
