"""A project's front page and its list of batches."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.access import LABELLERS, MEMBERS, STAFF, membership_or_404, project_context
from accounts.models import Membership, Project
from annotation.batches.first_steps import first_steps, later_step
from annotation.batches.models import DELETE_BATCH, MAKE_BATCH, Batch, BatchState, Enrolment
from annotation.batches.overview import listed_ratings
from datasets.figures import totals_of
from datasets.models import Upload
from datasets.removal import jobs_on
from jobs.models import UNFINISHED

LATEST = 6


@require_safe
def overview(request: HttpRequest, project_id: int) -> HttpResponse:
    membership = membership_or_404(request, project_id, MEMBERS)
    context = project_context(membership, "overview")
    if membership.role in STAFF:
        return render(request, "batches/overview.html", context | _for_staff(membership.project))
    if membership.role in LABELLERS:
        return render(request, "batches/overview_annotator.html", context | _for_annotator(membership))
    return render(request, "batches/overview_reader.html", context)


def _for_staff(project: Project) -> dict[str, Any]:
    running = Upload.objects.filter(dataset=OuterRef("pk"), job__state__in=UNFINISHED)
    datasets = list(project.datasets.annotate(is_importing=Exists(running)).order_by("-pk")[:LATEST])
    totals = totals_of(datasets)
    batches = list(
        project.batches.select_related("dataset", "scheme", "study__collection").order_by("-pk")[:LATEST]
    )
    steps, rated = first_steps(project), listed_ratings(batches)
    return {
        "steps": steps,
        "next_step": next((step for step in steps if not step.is_done), None) or later_step(project, rated),
        "datasets": [
            (each, totals[each.pk]["conversation_count"], totals[each.pk]["turn_count"]) for each in datasets
        ],
        "dataset_count": project.datasets.count(),
        "batches": rated,
        "batch_count": project.batches.count(),
    }


def _for_annotator(membership: Membership) -> dict[str, Any]:
    own = Enrolment.objects.filter(batch=OuterRef("pk"), annotator__user=membership.user_id)
    batches = membership.project.batches.filter(state=BatchState.OPEN, study__collection=None).order_by("-pk")
    return {"batches": batches.annotate(submitted=own.values("submitted")[:1])}


@require_safe
def batch_list(request: HttpRequest, project_id: int) -> HttpResponse:
    membership = membership_or_404(request, project_id, STAFF)
    batches = membership.project.batches.select_related("dataset", "scheme", "study__collection").order_by(
        "-pk"
    )
    page = Paginator(batches, 25).get_page(request.GET.get("page"))
    context = {"page": page, "batches": listed_ratings(list(page))}
    context["hidden"] = jobs_on(Batch.all_objects.all(), project_id, "batch", [MAKE_BATCH, DELETE_BATCH])
    return render(request, "batches/list.html", project_context(membership, "batches") | context)
