from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from accounts.access import LEADS, signed_in, visible
from jobs.models import Job
from jobs.queue import can_cancel, cancel_job, jobs_for


def _widget(request: HttpRequest, job: Job) -> HttpResponse:
    if job.is_finished:
        # The page around the widget shows the result.
        return HttpResponseClientRefresh()
    is_lead = visible(Job.objects.filter(pk=job.pk), signed_in(request), LEADS).exists()
    return render(request, "jobs/_progress.html", {"job": job, "is_lead": is_lead})


@require_safe
def progress(request: HttpRequest, pk: int) -> HttpResponse:
    return _widget(request, get_object_or_404(jobs_for(signed_in(request)), pk=pk))


@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(visible(Job.objects.all(), signed_in(request), LEADS), pk=pk)
    if can_cancel(job):
        cancel_job(job)
    job.refresh_from_db()
    return _widget(request, job)
