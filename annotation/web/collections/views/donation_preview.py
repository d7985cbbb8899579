"""The page on which a participant reads all that will be kept, and gives it."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect

from annotation.models.studies import Participation
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Scheme
from annotation.studies.collections.donation import preview as donation_preview
from annotation.studies.collections.donation.display import as_chosen, as_html
from annotation.studies.flow.transitions import address_of
from annotation.web.collections.views.donation import after_questionnaire, render_home
from annotation.web.task_page import private_link
from common.refusal import Refusal


class WordsForm(forms.Form):
    words = forms.CharField(max_length=200)


def _change(request: HttpRequest, participation: Participation) -> str:
    """Gives the address to go to."""
    action, form = request.POST.get("action"), WordsForm(request.POST)
    if action == "give":
        donation_preview.give_and_finish(participation, seen=request.POST.get("seen", ""))
        return address_of(participation)
    if action == "retry":
        donation_preview.open_preview(participation, retry=True)
    elif not form.is_valid():
        raise Refusal(_("Type the words to hide, up to 200 characters."))
    elif action == "undo":
        donation_preview.undo_hiding_everywhere(participation, form.cleaned_data["words"])
    else:
        donation_preview.hide_everywhere(participation, form.cleaned_data["words"])
    return request.path


def _in_words(scheme: Scheme, answers: list[Any]) -> Iterator[tuple[str, str]]:
    for answer in answers:
        question = scheme.leaves.get(answer["question"])
        words = as_html(as_chosen(question, answer["value"]))
        yield question.title if question else answer["question"], words


def _shown(scheme: Scheme, record: Any) -> dict[str, Any]:
    of_person = {answer["question"] for answer in record["contributor"]["answers"]}
    answers = [each for each in record["annotations"][0]["answers"] if each["question"] not in of_person]

    def at(turn: int | None) -> list[tuple[str, str]]:
        return list(_in_words(scheme, [answer for answer in answers if answer["turn"] == turn]))

    turns = [(turn["role"], as_html(turn["text"]), at(index)) for index, turn in enumerate(record["turns"])]
    return {"id": record["id"], "source": record["meta"]["brought_from"], "turns": turns, "answers": at(None)}


@after_questionnaire
def check(request: HttpRequest, participation: Participation) -> HttpResponse:
    error = ""
    if request.method == "POST":
        try:
            return redirect(_change(request, participation))
        except Refusal as refusal:
            error = str(refusal)
    is_poll = bool(request.headers.get("HX-Request"))
    try:
        preview = donation_preview.open_preview(participation)
    except Refusal as refusal:
        if is_poll:
            return HttpResponseClientRedirect(request.path)
        return render_home(request, participation, str(refusal))
    context: dict[str, Any] = {
        "participation": participation,
        "preview": preview,
        "job": preview.profile.preview_job,
        "error": error,
    }
    if is_poll and (preview.is_made or preview.has_failed):
        return HttpResponseClientRedirect(request.path)
    if is_poll:
        return render(request, "donation/_progress.html", context)
    if preview.is_made:
        scheme, records = scheme_of(participation.study.batch.scheme), preview.profile.preview or []
        # Each record has a copy, and a name that is masked in one chat's copy may stand in another's.
        copies = (_in_words(scheme, record["contributor"]["answers"]) for record in records)
        context |= {
            "about": list(dict.fromkeys(answer for same in zip(*copies, strict=True) for answer in same)),
            "chats": [
                _shown(scheme, record) | {"row": chat, "number": preview.chats.index(chat) + 1}
                for chat, record in zip(preview.ready, records, strict=True)
            ],
            "private_link": private_link(request, participation.enrolment),
        }
    return render(request, "donation/check.html", context, status=422 if error else 200)
