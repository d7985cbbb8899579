"""A project's front page, with its next steps, and its list of batches."""

from dataclasses import dataclass
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from accounts.access import LABELLERS, MEMBERS, STAFF, membership_or_404, project_context
from accounts.models import Membership, Project
from annotation.labelling.batches.overview import listed_ratings
from annotation.labelling.batches.progress import Ratings
from annotation.models.answers import Annotation
from annotation.models.batches import DELETE_BATCH, MAKE_BATCH, Batch, BatchState, Enrolment
from datasets.counts import totals_of
from datasets.models import Conversation, Upload
from datasets.removal import jobs_on
from jobs.models import UNFINISHED, JobState


@dataclass(frozen=True)
class Step:
    title: str
    text: str
    action: str
    url: str
    is_done: bool


def first_steps(project: Project) -> list[Step]:
    """Empty once every step has been taken."""
    labelling = project.batches.filter(study__collection=None)
    batch = labelling.filter(state=BatchState.OPEN).last() or labelling.last()
    has_labels = Annotation.objects.without_runs().filter(batch__project=project).exists()
    steps = [
        Step(
            _("Import conversations"),
            _("Upload a file of conversations. Masking runs as they come in."),
            _("Import conversations"),
            reverse("datasets:new", args=[project.pk]),
            Conversation.objects.ready().filter(dataset__project=project).exists(),
        ),
        Step(
            _("Make a batch"),
            _("Choose the conversations, the questions and how many people label each."),
            _("Make a batch"),
            reverse("batches:new", args=[project.pk]),
            batch is not None,
        ),
        Step(
            _("Share the link"),
            _("Open the batch and send its join link to your workers. They need no account."),
            _("Go to the batch"),
            batch.get_absolute_url() if batch else "",
            has_labels,
        ),
        Step(
            _("Export"),
            _("Download the conversations with their labels, at any time."),
            _("Export the labels"),
            reverse("exports:list", args=[project.pk], query={"batch": batch.pk} if batch else None),
            has_labels and project.exports.filter(job__state=JobState.DONE).exists(),
        ),
    ]
    return [] if all(step.is_done for step in steps) else steps


def later_step(project: Project, batches: list[tuple[Batch, Ratings]]) -> Step:
    """For the newest of `batches` that is not closed. With none, the work is ready to release."""
    for batch, ratings in batches:
        if batch.state == BatchState.CLOSED:
            continue
        if batch.state == BatchState.DRAFT:
            title, text = _("Next: open “%(name)s”"), _("Nobody can join it while it is a draft.")
        elif batch.state == BatchState.PAUSED:
            title, text = _("Next: resume or close “%(name)s”"), _("It is paused.")
        elif ratings.wanted and ratings.is_complete:
            title, text = _("Next: export and close “%(name)s”"), _("Every rating is in.")
        else:
            title, text = _("Next: follow “%(name)s”"), _("It is open, and its page shows what has come in.")
        return Step(title % {"name": batch.name}, text, _("Go to the batch"), batch.get_absolute_url(), False)
    return Step(
        _("Next: make a release"),
        _("Freeze a version of the data that others can check and cite."),
        _("Make a release"),
        reverse("releases:new", args=[project.pk]),
        False,
    )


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
