"""A batch's page of model labels."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import LEADS, STAFF, project_context, signed_in
from annotation.http.access.batches import labelling_batch_or_404, run_or_404
from annotation.llm.labels import runs
from annotation.llm.labels.estimate import estimate_run
from annotation.llm.labels.suggestions import are_held_back, set_suggestions
from annotation.models.answers import DELETE_RUN
from annotation.models.llm import Endpoint
from annotation.web.llm.forms import PlanForm, StartForm, limits_in
from common.forms import posted, refusal_returns_to, refusal_shown_on
from common.stale_forms import refuse_if_changed
from datasets.removal import removals_of

PROBLEMS_SHOWN = 20


@require_safe
def overview(request: HttpRequest, pk: int) -> HttpResponse:
    batch, membership = labelling_batch_or_404(request, pk, STAFF)
    rows = [
        {
            "run": run,
            "tally": runs.tally_of(run),
            "problems": run.items.exclude(problem="")
            .select_related("conversation")
            .order_by("pk")[:PROBLEMS_SHOWN],
        }
        for run in batch.model_runs.select_related("job").order_by("-pk")
    ]
    context = project_context(membership, "batches") | {
        "batch": batch,
        "rows": rows,
        "hidden": [
            (_("run %(run)d") % job.params, job)
            for job in removals_of(batch.project_id).filter(kind=DELETE_RUN, params__batch=batch.pk)
        ],
        "is_busy": batch.model_runs.filter(job__finished_at=None, job__isnull=False).exists(),
        "has_endpoints": Endpoint.objects.filter(project=batch.project_id).exists(),
        "are_held_back": are_held_back(batch),
    }
    return render(request, "model_labels/overview.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def new(request: HttpRequest, pk: int) -> HttpResponse:
    """The settings travel in the address, so a run starts with just those that were estimated."""
    batch, membership = labelling_batch_or_404(request, pk, LEADS)
    plan = PlanForm(request.GET or None, batch)
    context = project_context(membership, "batches") | {"batch": batch, "plan": plan}
    if plan.is_valid():
        chosen = plan.cleaned_data
        estimate = estimate_run(batch, chosen["endpoint"], covers_dataset=chosen["covers_dataset"])
        form = StartForm(
            posted(request),
            is_unmasked=runs.is_unmasked(batch),
            cap=estimate.suggested_cap,
        )
        if form.is_valid():
            with refusal_shown_on(form):
                return redirect(
                    runs.start_run(batch, actor=signed_in(request), **chosen, **form.cleaned_data)
                )
        context |= {"estimate": estimate, "form": form, "endpoint": chosen["endpoint"]}
    return render(request, "model_labels/new.html", context, status=422 if request.method == "POST" else 200)


@require_POST
def act(request: HttpRequest, pk: int, action: str) -> HttpResponse:
    actor = signed_in(request)
    run = run_or_404(actor, pk, LEADS)
    back = refusal_returns_to(request, "model_labels:overview", run.batch_id)
    if action == "resume":
        refuse_if_changed(request, _("the limits"), run.spending_cap, run.concurrency)
        limits = limits_in(request.POST)
        runs.resume_run(run, retry_problems="retry_problems" in request.POST, actor=actor, **limits)
    elif action == "delete":
        if runs.delete_run(run, actor=actor) is None:
            messages.success(request, _("The run and its labels are deleted."))
    else:
        refuse_if_changed(request, _("the suggestions"), run.batch.suggesting_run_id)
        set_suggestions(run.batch, run if "show" in request.POST else None, actor=actor)
    return back
