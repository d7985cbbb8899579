"""The labelling page for a project's staff. It checks answers as usual and stores nothing."""

import json
import uuid
from collections.abc import Iterable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from accounts.access import STAFF, signed_in, visible
from annotation.labelling.assignments.controls import controls_for
from annotation.labelling.assignments.drafts import Draft
from annotation.labelling.assignments.reveal import settle
from annotation.labelling.assignments.task import AnnotationTask, AnswersRefused
from annotation.models.assignments import Assignment
from annotation.models.batches import Batch, Item
from annotation.models.schemes import SchemeVersion
from annotation.schemes.engine import Scheme
from annotation.web.task_page import render_problems, render_refusal, task_context
from datasets.formats.records import TurnRecord
from datasets.models import Conversation


def _stand_in() -> Assignment:
    # A fixed id, so that shuffled replies keep their order from one step to the next.
    return Assignment(id=uuid.UUID(int=0))


def _batch_task(batch: Batch, position: int) -> AnnotationTask:
    items = (
        batch.items.filter(is_erased=False, is_gold=False).select_related("conversation").order_by("position")
    )
    return AnnotationTask(batch, items.filter(position__gte=position).first() or items[0], _stand_in())


def _render(request: HttpRequest, task: AnnotationTask, action: str, **context: Any) -> HttpResponse:
    get_token(request)
    context |= task_context(task) | {"preview_action": action, "controls": controls_for(task.batch)}
    return render(request, "work/_item.html" if request.method == "POST" else "work/label.html", context)


def _try_answers(request: HttpRequest, task: AnnotationTask) -> HttpResponse | AnnotationTask | None:
    """Gives a refusal, or the item's next step, or None once the item is done."""
    try:
        draft = Draft.parse(
            request.POST.get("draft", ""),
            task.scheme,
            task.item.conversation.turn_count or len(task.turns),
        )
    except ValueError:
        return render_refusal(request, _("The answers could not be read. Reload the page."), status=422)
    # Nothing is stored between steps, so the page's own answers stand for the locked ones.
    task.assignment.locked_turns = draft.locked_turns
    answers = task.with_numbers(draft.answers)
    task.assignment.locked_answers = [answer for answer in answers if task.is_locked(answer)]
    try:
        settle(task, answers)
    except AnswersRefused as refused:
        return render_problems(request, task.scheme, refused.problems)
    return AnnotationTask(task.batch, task.item, task.assignment) if task.has_hidden_turns else None


@require_http_methods(["GET", "HEAD", "POST"])
def preview(request: HttpRequest, pk: int) -> HttpResponse:
    batches = visible(Batch.objects.select_related("scheme"), signed_in(request), STAFF)
    batch = get_object_or_404(batches, pk=pk)
    wanted = request.GET.get("item", "")
    if not batch.items.filter(is_erased=False, is_gold=False).exists():
        messages.warning(
            request, _("All this batch's conversations were erased, so there is none to preview.")
        )
        return redirect(batch)
    task = _batch_task(batch, int(wanted) if wanted.isdecimal() and len(wanted) < 9 else 0)
    if request.method == "POST":
        outcome = _try_answers(request, task)
        if isinstance(outcome, HttpResponse):
            return outcome
        task = outcome or _batch_task(batch, task.item.position + 1)
    return _render(request, task, f"{request.path}?item={task.item.position}")


def preview_scheme(
    request: HttpRequest,
    scheme: Scheme,
    conversation: Conversation,
    *,
    options: Iterable[str],
    action: str,
    turns: list[TurnRecord] | None = None,
) -> HttpResponse:
    """A scheme that may be unsaved, for a frame in the editor. An unsaved conversation brings `turns`."""
    batch = Batch(scheme=SchemeVersion(source=json.dumps(scheme.as_data())), options=list(options))
    task = AnnotationTask(batch, Item(conversation=conversation), _stand_in(), turns, is_blind=False)
    if request.method == "POST" and isinstance(refusal := _try_answers(request, task), HttpResponse):
        return refusal
    fresh = AnnotationTask(batch, task.item, _stand_in(), turns, is_blind=False)
    return _render(request, fresh, action, is_framed=True, was_accepted=request.method == "POST")
