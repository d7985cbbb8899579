"""Registers this package's background jobs and periodic tasks."""

from annotation.releases.access_requests import mail_leads_about_requests
from annotation.releases.job import RELEASE_JOB
from jobs import kinds, periodic

kinds.register(RELEASE_JOB)

periodic.register("mail leads about requests", mail_leads_about_requests)
