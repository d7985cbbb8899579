"""Adding a gold, by choosing a conversation, then a question on a turn, then answering; and editing one."""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.db.models import Exists, OuterRef, Subquery
from django.db.models.functions import Left
from django.db.models.lookups import IsNull
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from accounts.access import LEADS, STAFF, membership_or_404, project_context, signed_in
from annotation.http.access.batches import gold_or_404, labelling_batch_or_404
from annotation.quality.gold.places import Places
from annotation.quality.gold.services import candidates, change_gold, make_gold
from annotation.quality.gold.summary import tallies_of, who_is_marked
from annotation.web.quality.forms.gold import GoldForm, answer_in_words
from common.forms import posted, refusal_shown_on
from common.stale_forms import merge_edits
from datasets import rendering
from datasets.formats.storable_text import storable
from datasets.models import Turn
from datasets.search import searched_page

WHOLE = "all"


@require_safe
def choose(request: HttpRequest, pk: int) -> HttpResponse:
    batch, membership = labelling_batch_or_404(request, pk, LEADS)
    conversations, number = candidates(batch).order_by("pk"), request.GET.get("page")
    search = storable(request.GET.get("q", "")).strip()[:200]
    page = searched_page(batch.dataset, conversations, search, 25, number)
    openings = Turn.objects.filter(conversation=OuterRef("pk"), role="user").order_by("index")
    items = batch.items.filter(conversation=OuterRef("pk"), is_gold=False)
    page.object_list = conversations.filter(pk__in=[each.pk for each in page]).annotate(
        opening=Subquery(openings.values(words=Left("text", 140))[:1]),
        is_in_batch=IsNull(Subquery(items.values("pk")[:1]), False),
        has_gold=Exists(batch.golds.in_use().filter(conversation=OuterRef("pk"))),
    )
    context = project_context(membership, "batches") | {"batch": batch, "page": page, "search": search}
    return render(request, "gold/choose.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def add(request: HttpRequest, batch_id: int, pk: int) -> HttpResponse:
    batch, membership = labelling_batch_or_404(request, batch_id, LEADS)
    places = Places(batch, get_object_or_404(candidates(batch), pk=pk))
    context = project_context(membership, "batches")
    if "question" not in request.GET:
        return _render(request, places, context | {"is_choosing": True})
    turns = {WHOLE: None} | {str(index): index for index in range(places.conversation.turn_count)}
    name, key = request.GET.get("turn", ""), request.GET["question"]
    if name not in turns or key not in places.questions(turns[name]):
        raise Http404
    turn, question = turns[name], places.questions(turns[name])[key]
    form = GoldForm(posted(request), question, places.place(turn), None)
    if form.is_valid():
        where: dict[str, Any] = {"conversation": places.conversation, "turn": turn, "question": key}
        with refusal_shown_on(form):
            gold = make_gold(batch, actor=signed_in(request), replace=False, **where, **form.cleaned_data)
            saved = _("The gold is saved. %(marked)s You can add another to this conversation.")
            messages.success(request, saved % {"marked": who_is_marked(gold)})
            return redirect(f"{reverse('gold:add', args=[batch.pk, pk])}#at-{name}")
    return _render(request, places, context | {"form": form, "question": question, "at": name})


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    is_saving = request.method == "POST"
    gold = gold_or_404(signed_in(request), pk, LEADS if is_saving else STAFF)
    places = Places(gold.batch, gold.conversation)
    question = places.task(gold.turn).scheme.leaves[gold.question]
    context = project_context(membership_or_404(request, gold.batch.project_id, STAFF), "batches")
    context |= {"gold": gold, "question": question}
    if gold.is_withheld:
        return render(
            request,
            "gold/conversation.html",
            context | {"batch": gold.batch, "conversation": gold.conversation},
        )
    place = places.place(gold.turn)
    form = merge_edits(GoldForm(request.POST if is_saving else None, question, place, gold))
    if form.is_valid():
        with refusal_shown_on(form):
            change_gold(gold, actor=signed_in(request), **form.cleaned_data)
            messages.success(request, _("The gold is saved, and every answer to it is marked afresh."))
            return redirect("gold:list", gold.batch_id)
    tally = tallies_of(gold.batch)[gold.pk]
    context |= {
        "form": form,
        "at": WHOLE if gold.turn is None else str(gold.turn),
        "tally": tally,
        "accepted": [answer_in_words(question, value, place) for value in gold.accepted],
        "misses": Counter(answer_in_words(question, v, place) for v in tally.wrong_answers).most_common(10),
    }
    return _render(request, places, context)


def _render(request: HttpRequest, places: Places, context: dict[str, Any]) -> HttpResponse:
    golds = {(g.turn, g.question): g for g in places.batch.golds.filter(conversation=places.conversation)}

    def side(index: int | None) -> dict[str, Any]:
        questions = places.questions(index).items() if context.get("is_choosing") else []
        return {
            "name": WHOLE if index is None else str(index),
            "questions": [(question, golds.get((index, key))) for key, question in questions],
        }

    # The last window is shown with all that comes before it.
    turns = [
        side(index) | {"role": turn["role"], "body": rendering.turn_body(turn, index)}
        for index, turn in enumerate(places.task(None).turns)
    ]
    personas = places.conversation.personas
    context |= {
        "batch": places.batch,
        "conversation": places.conversation,
        "personas": rendering.persona_sheet(personas) if personas else "",
        "turns": turns,
        "whole": side(None),
    }
    is_refused = "form" in context and context["form"].errors
    return render(request, "gold/conversation.html", context, status=422 if is_refused else 200)
