"""The labelling page, for the questionnaire (with no `key`) and for a chat's self-report."""

import json
from uuid import UUID

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from annotation.http.access.studies import settings_or_404
from annotation.labelling.assignments.controls import render_controls
from annotation.labelling.assignments.drafts import Draft, NewerWorkExists
from annotation.labelling.assignments.task import AnswersRefused
from annotation.models.collections import DonorProfile
from annotation.models.studies import Participation, Step
from annotation.schemes.catalogue import scheme_of
from annotation.studies.collections.donation.self_reports import (
    DonorTask,
    MovedOn,
    Row,
    is_open,
    save_answers,
    submit_answers,
)
from annotation.studies.collections.donation.uploads import chats_of
from annotation.studies.collections.donation.work import DONATION
from annotation.studies.flow import places
from annotation.web.studies.views.context import at_step, own_participation
from annotation.web.task_page import private_link, render_problems, render_refusal, task_context
from common.refusal import Refusal


def _row(participation: Participation, key: UUID | None) -> Row:
    settings_or_404(participation.study)
    rows = chats_of(participation).filter(pk=key) if key else DonorProfile.objects.all()
    if (row := rows.filter(participation=participation).first()) is None:
        raise MovedOn
    return row


def _draft(text: str | bytes, participation: Participation, row: Row) -> Draft:
    turn_count = 0 if isinstance(row, DonorProfile) else row.turn_count
    return Draft.parse(text, scheme_of(participation.study.batch.scheme), turn_count)


@require_safe
@ensure_csrf_cookie
@at_step(Step.WORK)
def questions(request: HttpRequest, participation: Participation, key: UUID | None = None) -> HttpResponse:
    settings_or_404(participation.study)
    DonorProfile.objects.get_or_create(participation=participation)
    try:
        row = _row(participation, key)
    except MovedOn:
        return redirect(DONATION.start(participation))
    if not is_open(row):
        return redirect(row.get_absolute_url())
    task = DonorTask(participation.study.batch, row)
    context = task_context(task)
    context |= {
        "work": json.dumps(json.loads(context["work"]) | {"id": str(row.pk)}),
        "controls": render_controls(task.scheme, tuple(task.batch.options)),
        "participation": participation,
        "chat": row if key else None,
        "was_answered": row.answers is not None,
        "address": row.get_absolute_url(),
        "private_link": private_link(request, participation.enrolment),
        # There is nothing to skip or flag.
        "is_training": True,
        "submit_words": _("Submit and go on"),
    }
    return render(request, "donation/questions.html", context)


@require_POST
@own_participation
def autosave(request: HttpRequest, participation: Participation, key: UUID | None = None) -> HttpResponse:
    try:
        row = _row(participation, key)
        places.note_presence(participation)
        save_answers(participation, row, _draft(request.body, participation, row))
    except ValueError:
        return JsonResponse({"detail": "The draft could not be read."}, status=400)
    except MovedOn:
        return HttpResponse(status=204, headers={"Turnmark-Reload": "true"})
    except NewerWorkExists:
        stored = {"answers": row.draft, "revision": row.revision, "seconds": row.turn_seconds}
        return JsonResponse(stored, status=409)
    return HttpResponse(status=204)


@require_POST
@own_participation
def submit(request: HttpRequest, participation: Participation, key: UUID | None = None) -> HttpResponse:
    try:
        row = _row(participation, key)
        submit_answers(participation, row, _draft(request.POST.get("draft", ""), participation, row))
    except ValueError:
        return render_refusal(request, _("The answers could not be read. Reload the page."), status=422)
    except AnswersRefused as refused:
        return render_problems(request, scheme_of(participation.study.batch.scheme), refused.problems)
    except Refusal as refusal:
        return render_refusal(request, str(refusal))
    except MovedOn:
        pass  # Their list shows where things stand.
    return HttpResponseClientRedirect(DONATION.start(participation))
