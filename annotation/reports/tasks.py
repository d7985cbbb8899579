"""Registers this package's background jobs."""

from annotation.reports.services import REPORT_JOB
from jobs import kinds

kinds.register(REPORT_JOB)
