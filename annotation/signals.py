"""What this app does when something happens in Django or in an app below, which cannot import it."""

from django.apps import AppConfig
from django.core.signals import request_started
from django.db.models.signals import post_migrate, pre_migrate

from accounts import audit
from annotation.labelling.answers.imported import store_imported_labels
from annotation.labelling.batches.creation import refuse_while_batches_are_made
from annotation.labelling.feed.events import announce_audited
from annotation.labelling.statistics import triggers
from annotation.privacy.bulk_mask import bulk_mask_early
from annotation.privacy.erasure.vacuum import (
    call_off_vacuum,
    vacuum_after_dataset,
    vacuum_on_commit,
)
from annotation.releases.lifecycle import detach_dataset_releases
from datasets import hooks
from datasets.hooks import BEFORE_HANDING_OUT
from datasets.lifecycle import AFTER_DELETION, BEFORE_DELETION


def connect(app: AppConfig) -> None:
    pre_migrate.connect(triggers.before_migrations, sender=app)
    post_migrate.connect(triggers.after_migrations, sender=app)
    request_started.connect(call_off_vacuum)
    audit.LISTENERS.append(announce_audited)
    hooks.register_label_store(store_imported_labels)
    BEFORE_HANDING_OUT.append(bulk_mask_early)
    BEFORE_DELETION.extend([refuse_while_batches_are_made, detach_dataset_releases, vacuum_after_dataset])
    AFTER_DELETION.append(vacuum_on_commit)
