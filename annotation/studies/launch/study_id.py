"""Whether the id that a lead gave for the study on its platform is the right one."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import AuditEvent
from annotation.models.studies import Study, Verification
from common.refusal import Refusal

# Anyone with the link can name any study.
MOST_NOTED = 5


def is_confirmed_by_sync(study: Study) -> bool:
    """Only a sync can tell a whole study's id from that of a quota study's part."""
    listed = study.participations.filter(submission_id__in=study.platform_submissions.values("submission_id"))
    is_synced = Study.objects.filter(
        pk=study.pk, platform_sync__error="", platform_sync__synced_at__isnull=False
    ).exists()
    return is_synced and listed.exists()


def is_borne_out(study: Study) -> bool:
    """Prolific itself has placed one of the arrivals in the study with this id."""
    is_signed = study.participations.filter(verification=Verification.SIGNED_LINK).exists()
    return is_confirmed_by_sync(study) or (is_signed and not sync_error(study))


def sync_error(study: Study) -> str:
    return Study.objects.filter(pk=study.pk).values_list("platform_sync__error", flat=True).get() or ""


def forget_syncs(study: Study) -> None:
    """What was read under a wrong id is another study's."""
    if state := getattr(Study.objects.get(pk=study.pk), "platform_sync", None):
        state.delete()
    arrived = study.participations.values("submission_id")
    study.platform_submissions.exclude(submission_id__in=arrived).delete()


def _refusals(study: Study) -> QuerySet[AuditEvent]:
    return study.batch.project.audit_events.filter(
        action="study.link_refused", details__batch=study.pk, details__expected=study.platform_study_id
    )


def ids_turned_away(study: Study) -> list[str]:
    return sorted({event.details["named"] for event in _refusals(study)})


def another_study(study: Study, named: str) -> Refusal:
    """It is noted for the checklist, since the fault may be the lead's."""
    noted, batch = ids_turned_away(study), study.batch
    if named not in noted and len(noted) < MOST_NOTED:
        details = {"batch": batch.pk, "expected": study.platform_study_id, "named": named}
        audit.record("study.link_refused", project=batch.project, actor=None, target=batch, **details)
    return Refusal(_("This link belongs to another study. Please tell the researcher."))
