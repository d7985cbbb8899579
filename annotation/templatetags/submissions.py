"""What other pages tell a lead of submissions that are unchecked or do not count."""

from typing import Any

from django import template
from django.db.models import Q

from accounts.models import Project
from annotation.models.batches import Batch
from annotation.models.studies import Participation, Study, study_of
from annotation.studies.flow.recount import backlog_of
from annotation.studies.platforms.confirmation import unconfirmed, with_work

register = template.Library()


@register.inclusion_tag("platforms/_notices.html")
def submission_notices(batch: Batch) -> dict[str, Any]:
    if (study := study_of(batch)) is None:
        return {}
    facts = {
        "study": study,
        "has_backlog": bool(backlog_of(study)),
        "unconfirmed": unconfirmed(study.participations.all()).count(),
        "left_out": with_work(study.participations.exclude(left_out="")).count(),
    }
    return {"studies": [facts]}


@register.inclusion_tag("platforms/_notices.html")
def upgrade_notices(project: Project) -> dict[str, Any]:
    waiting = Participation.objects.filter(Q(keeps_place=True) | Q(in_files_until__isnull=False))
    studies = Study.objects.filter(batch__project=project, pk__in=waiting.values("study")).order_by("pk")
    return {"studies": [{"study": study, "has_backlog": True} for study in studies if backlog_of(study)]}
