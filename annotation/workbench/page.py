"""Draws the labelling page, whole or as the part that changes from one item to the next."""

import json
from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django_htmx.http import reswap, retarget

from accounts.annotators import key_in_browser
from accounts.links import absolute_url
from accounts.secrets import hash_secret
from annotation.batches.models import Enrolment
from annotation.schemes.engine import Problem, Scheme
from annotation.workbench.controls import controls_for
from annotation.workbench.drafts import stored_draft
from annotation.workbench.models import Assignment, AssignmentState, FlagKind
from annotation.workbench.sheet import Sheet
from datasets.rendering import render_text, role_name


def private_link(request: HttpRequest, enrolment: Enrolment) -> str:
    """Only a hash is stored, so the link is made from the key that the browser sent."""
    key = key_in_browser(request, enrolment.batch.project_id)
    if key is None or hash_secret(key) != enrolment.annotator.key_hash:
        return ""
    return absolute_url(request, reverse("work:resume", args=[key]))


def sheet_context(sheet: Sheet) -> dict[str, Any]:
    turns = [
        {
            "index": str(index),
            "number": str(index + 1),
            "role": turn["role"],
            "role_name": role_name(turn["role"]),
            "speaker": turn["speaker"],
            "meta": turn["meta"],
            "html": render_text(turn["text"], turn["masks"]),
            "questions": " ".join(question.key for question in sheet.questions(index)),
        }
        for index, turn in enumerate(sheet.turns)
    ]
    return {
        "batch": sheet.batch,
        "conversation": sheet.conversation,
        "turns": turns,
        "closing_questions": " ".join(question.key for question in sheet.questions(None)),
    }


def render_assignment(request: HttpRequest, assignment: Assignment, *, whole: bool) -> HttpResponse:
    enrolment = assignment.enrolment
    context = sheet_context(Sheet.of(assignment)) | {
        "enrolment": enrolment,
        "is_revision": assignment.state == AssignmentState.SUBMITTED,
        "address": assignment.get_absolute_url(),
        "work": json.dumps({"id": str(assignment.pk), **stored_draft(assignment)}),
    }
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
                "scores": _("score at least one"),
                "group": _("answer every part"),
            }.get(question.type, _("choose an answer"))
        title = question.title if question else problem.question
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
