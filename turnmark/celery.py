"""The Celery app: `celery -A turnmark.celery worker`."""

from celery import Celery

from turnmark.bootstrap import prepare

prepare()
app = Celery("turnmark")
app.config_from_object("django.conf:settings", namespace="CELERY")
# Web threads look up the default app, not the one that was made in the main thread.
app.set_default()
app.autodiscover_tasks(["jobs"])
