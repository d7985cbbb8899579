"""Registers this package's background jobs."""

from annotation.exports.job import EXPORT_JOB
from jobs import kinds

kinds.register(EXPORT_JOB)
