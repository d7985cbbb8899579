"""What the overview page and REST both say of a study, as seen from one request."""

from django.http import HttpRequest

from accounts.access import LEADS, membership_or_404
from annotation.labelling.batches.credentials import shared_link
from annotation.models.studies import Study
from annotation.studies.addresses import study_url
from annotation.studies.launch.checklist import Check, checklist_of
from annotation.studies.launch.estimate import StudyEstimate, estimate_of
from common.forms import absolute_url


def link_to_paste(request: HttpRequest, study: Study) -> str | None:
    link = shared_link(study.batch)
    return study_url(study, absolute_url(request, link.get_absolute_url())) if link else None


def checks_for(request: HttpRequest, study: Study, estimate: StudyEstimate | None = None) -> list[Check]:
    membership = membership_or_404(request, study.batch.project_id, LEADS)
    site = absolute_url(request, "/")
    return checklist_of(study, estimate or estimate_of(study), site=site, may_review=membership.privacy)


def open_points(request: HttpRequest, batch_id: int) -> list[Check]:
    """What is not in order. Nothing, for a batch without a study."""
    study = Study.objects.select_related("batch").filter(pk=batch_id).first()
    return [check for check in checks_for(request, study) if check.level != "ok"] if study else []
