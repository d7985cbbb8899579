"""Draws the labelling page, whole or as the part that changes from one item to the next."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect, reswap, retarget

from accounts.annotators import key_in_browser
from accounts.secrets import hash_secret
from annotation.labelling.assignments.controls import controls_for
from annotation.labelling.assignments.drafts import stored_draft
from annotation.labelling.assignments.task import AnnotationTask
from annotation.llm.labels.suggestions import suggestions_for
from annotation.models.assignments import Assignment, AssignmentState, FlagKind
from annotation.models.batches import BatchState, Enrolment, Standing
from annotation.models.studies import ExtraKey
from annotation.quality.adjudication.returned_work import comments_on
from annotation.schemes.engine import Problem, Scheme
from annotation.schemes.engine.values import Place
from annotation.studies.checks.hooks import checks_context
from common.forms import absolute_url
from datasets import rendering


def private_link(request: HttpRequest, enrolment: Enrolment) -> str:
    """Only a hash is stored, so the link is made from the key that the browser sent."""
    key = key_in_browser(request, enrolment.batch.project_id)
    if key is None:
        return ""
    annotator, hashed = enrolment.annotator, hash_secret(key)
    if (
        hashed != annotator.key_hash
        and not ExtraKey.objects.filter(annotator=annotator, key_hash=hashed).exists()
    ):
        return ""
    return absolute_url(request, reverse("work:resume", args=[key]))


def _turn(task: AnnotationTask, index: int, is_returned: bool, suggestion: str) -> str:
    """In Python rather than a template: it runs for every turn of every page."""
    turn, questions = task.turns[index], task.questions.get(index, [])
    order = task.reply_orders.get(index)
    # Keys and numbers only, so nothing here needs escaping.
    data = {"place": index, "role": turn["role"], "questions": " ".join(q.key for q in questions)}
    if order:
        data["replies"] = len(order)
    if task.personas and (persona := Place(task.turns, index, task.personas).persona_index) is not None:
        data["persona"] = persona
    is_context = index not in task.asked_turns
    attributes = "".join(f' data-{name}="{value}"' for name, value in data.items())
    is_blind = task.hides_own_reply(index)
    if is_context:
        turn = turn | {"alternatives": []}
    note_missing = task.scheme.compares_replies and not is_context
    body = rendering.turn_body(turn, index, order=order, is_blind=is_blind, note_missing=note_missing)
    classes = f"turn role-{turn['role']}{' context' if is_context else ''}"
    mark = (
        format_html('<p class="returned-mark badge warning">{}</p>', _("Look at this turn again"))
        if is_returned
        else ""
    )
    if turn["alternatives"] and any(q.key not in task.scheme.comparisons for q in questions):
        words = _("A question about one reply is about the one marked “Shown in the chat”.")
        note = format_html('<p class="turn-note">{}</p>', words)
    else:
        note = SafeString()
    # A suggestion may quote the chat's own reply.
    inside = f'{mark}{body}<div class="turn-side">{note}</div>{"" if is_blind else suggestion}'
    return f'<li class="{classes}" id="turn-{index}"{attributes}>{inside}</li>'


def task_context(task: AnnotationTask, returned_turns: Collection[int | None] = ()) -> dict[str, Any]:
    assignment, closing = task.assignment, task.questions.get(None, [])
    suggested = suggestions_for(task)
    work = stored_draft(assignment) | {
        "id": None if assignment._state.adding else str(assignment.pk),
        "answers": task.with_positions(task.with_locked(assignment.draft)),
        "lockedTurns": assignment.locked_turns,
        "moves": assignment.text_moves,
        "neverLocked": [
            f"{index} {question.key}"
            for index, questions in task.questions.items()
            if index is not None and index < assignment.locked_turns
            for question in questions
            if task.waits(index, question.key)
        ],
    }
    # A warning for the whole batch stops the worker once. One for this conversation always does.
    must_confirm = task.own_warning or (task.batch.content_warning and assignment.asks_person)
    return {
        "batch": task.batch,
        "task": task,
        "work": json.dumps(work),
        "turns": mark_safe(
            "".join(
                _turn(task, index, index in returned_turns, suggested.get(index, ""))
                for index in range(len(task.turns))
            )
        ),
        "personas": rendering.persona_sheet(task.personas) if task.personas else "",
        "is_choosing": task.hides_own_reply(len(task.turns) - 1),
        "first_number": task.asked_turns.start + 1,
        "is_gated": bool(must_confirm) and not assignment.draft,
        "closing_suggestion": suggested.get(None, ""),
        "closing_questions": " ".join(question.key for question in closing),
        "closing_subjects": {question.about for question in closing},
    }


def caveat(assignment: Assignment) -> str:
    """Why a saved answer may not count as the worker expects. The page has words for each."""
    if assignment.enrolment.standing == Standing.EXCLUDED:
        return "excluded"
    if assignment.enrolment.batch.state == BatchState.CLOSED:
        return "closed"
    return "submitted" if assignment.state == AssignmentState.SUBMITTED else ""


def withheld(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    home = reverse("work:home", args=[assignment.enrolment_id], query={"withheld": "1"})
    return HttpResponseClientRedirect(home) if request.headers.get("HX-Request") else redirect(home)


def render_assignment(
    request: HttpRequest, assignment: Assignment, *, whole: bool, was_remasked: bool = False
) -> HttpResponse:
    if assignment.is_withheld:
        return withheld(request, assignment)
    enrolment = assignment.enrolment
    returned = comments_on(assignment)
    task = AnnotationTask.of(assignment).with_pending_masks()
    context = task_context(task, {comment.turn for comment in returned}) | {
        "returned": returned,
        "enrolment": enrolment,
        "participation": assignment.participation,
        "caveat": caveat(assignment),
        "was_remasked": was_remasked or (whole and "remasked" in request.GET),
        "address": assignment.get_absolute_url(),
    }
    context |= checks_context(task)
    if not whole:
        return render(request, "work/_item.html", context)
    context |= {
        "controls": controls_for(enrolment.batch),
        "private_link": private_link(request, enrolment),
        "flag_kinds": FlagKind.choices,
    }
    return render(request, "work/label.html", context)


def render_problems(request: HttpRequest, scheme: Scheme, problems: Sequence[Problem]) -> HttpResponse:
    questions = {question.key: question for question in scheme.walk()}
    lines = []
    for problem in problems:
        question = questions.get(problem.question)
        advice = problem.message
        if question and problem.kind == "missing":
            advice = {
                "text": _("write an answer"),
                "number": _("write a number"),
                "date": _("give a date"),
                "spans": _("mark some words in the turn"),
                "multi": _("choose at least one"),
                "scores": _("score at least one"),
                "group": _("answer every part"),
            }.get(question.type, _("choose an answer"))
        title = question.title if question else problem.question
        if problem.question.startswith("@"):
            title = _("Extra question")
        if problem.turn is not None:
            title = _("Turn %(number)d, %(title)s") % {"number": problem.turn + 1, "title": title}
        place = "all" if problem.turn is None else str(problem.turn)
        lines.append((place, problem.question, f"{title}: {advice}" if title else advice))
    return _summary(request, {"problems": list(dict.fromkeys(lines))}, status=422)


def render_refusal(request: HttpRequest, message: str, *, status: int = 409) -> HttpResponse:
    return _summary(request, {"message": message}, status=status)


def _summary(request: HttpRequest, context: dict[str, Any], *, status: int) -> HttpResponse:
    # Only the summary is swapped, so every answer stays on the screen.
    response = render(request, "work/_problems.html", context, status=status)
    return reswap(retarget(response, "#problems"), "innerHTML")


def erased_response(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    """Whatever the page sends leads it to the notice, which takes the text off the screen."""
    if request.headers.get("HX-Request"):
        return HttpResponseClientRedirect(assignment.get_absolute_url())
    if request.method == "POST":
        return HttpResponse(status=204, headers={"Turnmark-Reload": "1"})
    return render(request, "work/erased.html", {"enrolment": assignment.enrolment_id}, status=410)
