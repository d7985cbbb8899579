"""What pages show of the consensus: its questions, one question's turns, and one conversation's labels."""

from typing import Any, cast

import orjson
from django import forms
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import Count, F, FloatField, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Left
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST, require_safe

from accounts.access import LEADS, STAFF, project_context, signed_in
from accounts.models import Membership
from annotation.http.access.batches import labelling_batch_or_404
from annotation.models.answers import Annotation, Resolution
from annotation.models.batches import Batch
from annotation.models.quality import BY_HAND, LOW_CONFIDENCE, Consensus, Method, Reason, Unresolved
from annotation.quality.consensus.resolutions import refresh_consensus, refresh_if_small, set_method
from annotation.quality.consensus.selectors import standing, still_open, with_tally
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question, Scheme
from common.stale_forms import merge_edits
from datasets.models import Conversation, Turn, withheld

PAGE_SIZE = 25
SHOWS = {
    "all": gettext_lazy("All"),
    "open": gettext_lazy("Not resolved"),
    "low": gettext_lazy("Low confidence"),
    "adjudicated": gettext_lazy("Adjudicated"),
}
HOW = {
    **dict(Method.choices),
    **dict(Reason.choices),
    "median": gettext_lazy("Median"),
    "single": gettext_lazy("One rater"),
    "derived": gettext_lazy("Derived"),
    "adjudicated": gettext_lazy("Adjudicated"),
    "ambiguous": gettext_lazy("Truly ambiguous"),
}


def question_cards(scheme: Scheme, summary: dict[str, Any]) -> list[dict[str, Any]]:
    """Of the questions that anyone has answered."""
    conditions = {each.key: q.when for q in scheme.questions for each in [q, *q.questions]}
    cards = []
    for key, figures in summary.items():
        if not figures["units"] or key not in scheme.leaves:
            continue
        question, when = scheme.leaves[key], conditions[key]
        labels = [
            label | {"name": question.describe(label["value"]), "percent": 100 * label["share"]}
            for label in figures["labels"]
            if label["count"]
        ]
        reasons = [(Reason(reason).label, count) for reason, count in figures["open"].items() if count]
        parent = scheme.leaves[when.question] if when else None
        cards.append(figures | {"question": question, "parent": parent, "labels": labels, "reasons": reasons})
    return cards


def resolutions_on(conversation: Conversation) -> list[Resolution]:
    """Those that stand, without a consensus that is out of date or only repeats a lone rater."""
    counted = Annotation.objects.counted().filter(conversation=conversation, batch__isnull=False)
    shared = counted.values("batch").annotate(raters=Count("annotator", distinct=True)).filter(raters__gt=1)
    batches = Batch.objects.filter(pk__in=shared.values("batch")).select_related("scheme", "dataset")
    current = [batch.pk for batch in batches if refresh_if_small(batch)]
    rows = conversation.resolutions.filter(Q(batch=None) | Q(batch__in=current) | Q(method__in=BY_HAND))
    return list(standing(rows).prefetch_related("batch__scheme").order_by("batch", "pk"))


class _Merged:
    """Ordered lists as one, for a Paginator. A union would be sorted whole for every page."""

    def __init__(self, parts: list[QuerySet[Any, Any]], total: int) -> None:
        self.parts, self.total = parts, total

    def __len__(self) -> int:
        return self.total

    def __getitem__(self, wanted: slice) -> list[dict[str, Any]]:
        heads = [row for part in self.parts for row in part.order_by("conversation", "turn")[: wanted.stop]]
        return sorted(heads, key=lambda row: (row["conversation"], row["turn"] or 0))[wanted]


def turn_rows(batch: Batch, card: dict[str, Any], show: str, number: str | None) -> tuple[Page, list[Any]]:
    """The card's stored counts give the number of pages."""
    question = card["question"]
    here = Q(batch=batch, question=question.key) & ~withheld("conversation__")
    resolved = standing(Resolution.objects.filter(here))
    if show == "low":
        resolved = resolved.filter(confidence__lt=LOW_CONFIDENCE).exclude(method__in=BY_HAND)
    elif show == "adjudicated":
        resolved = resolved.filter(method__in=BY_HAND)
    columns = ("conversation", "turn", "tally", "how", "answer", "sure")
    rows: Any = with_tally(resolved).annotate(how=F("method"), answer=F("value"), sure=F("confidence"))
    rows = rows.values(*columns)
    unresolved = (
        still_open(Unresolved.objects.filter(here))
        .annotate(tally=F("extra"))
        .annotate(how=F("reason"), answer=Value("null", TextField()), sure=Cast(Value(None), FloatField()))
        .values(*columns)
    )
    parts, total = {
        "all": ([rows, unresolved], card["units"]),
        "open": ([unresolved], sum(card["open"].values())),
        "low": ([rows], card["low_confidence"]),
        "adjudicated": ([rows], card["adjudicated"] + card["ambiguous"]),
    }[show]
    page = Paginator(cast(Any, _Merged(parts, total)), PAGE_SIZE).get_page(number)
    return page, _described(question, list(page))


def _described(question: Question, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    ids = {row["conversation"] for row in rows}
    conversations = Conversation.objects.only("name").in_bulk(ids)
    turns = Turn.objects.filter(conversation__in=ids, index__in={row["turn"] or 0 for row in rows})
    texts = {row[:2]: row[2] for row in turns.values_list("conversation", "index", Left("text", 200))}
    described = []
    for row in rows:
        unit, value = (row["conversation"], row["turn"]), orjson.loads(row["answer"])
        extra = orjson.loads(row["tally"])
        # Free text is read on the adjudication page, which knows whether it has been masked yet.
        is_shown = value is not None and not question.is_free_text and question.type != "group"
        instead = gettext_lazy("No answer") if value is None and row["how"] == "adjudicated" else ""
        described.append(
            {
                "conversation": conversations[unit[0]],
                "turn": None if row["turn"] is None else row["turn"] + 1,
                "text": texts.get(unit, ""),
                "answer": question.describe(value) if is_shown else instead,
                "how": HOW.get(row["how"], row["how"]),
                "is_open": row["how"] in Reason.values,
                "confidence": row["sure"],
                "is_low": row["sure"] is not None and row["sure"] < LOW_CONFIDENCE,
                "raters": extra.get("raters", 0),
                "votes": [
                    (question.describe(vote["value"]), vote["count"]) for vote in extra.get("votes", ())
                ],
            }
        )
    return described


class MethodForm(forms.Form):
    method = forms.ChoiceField(
        label=gettext_lazy("Method for choices"),
        choices=Method.choices,
        widget=forms.Select({"aria-describedby": "method-hint"}),
    )


@require_safe
def overview(request: HttpRequest, pk: int) -> HttpResponse:
    return _render(request, *labelling_batch_or_404(request, pk, STAFF))


def _render(
    request: HttpRequest, batch: Batch, membership: Membership, refused: MethodForm | None = None
) -> HttpResponse:
    consensus, job = refresh_consensus(batch, actor=signed_in(request))
    cards = question_cards(scheme_of(batch.scheme), orjson.loads(consensus.summary))
    context = project_context(membership, "batches") | {
        "batch": batch,
        "consensus": consensus,
        "job": job,
        "cards": cards,
        "form": refused or merge_edits(MethodForm(initial={"method": consensus.method})),
        "low_confidence": LOW_CONFIDENCE,
    }
    if cards:
        card = {each["question"].key: each for each in cards}.get(request.GET.get("question", ""), cards[0])
        show = request.GET["show"] if request.GET.get("show") in SHOWS else "all"
        page, rows = turn_rows(batch, card, show, request.GET.get("page"))
        context |= {"chosen": card["question"], "show": show, "shows": SHOWS, "page": page, "rows": rows}
    return render(request, "consensus/overview.html", context, status=422 if refused else 200)


@require_POST
def method(request: HttpRequest, pk: int) -> HttpResponse:
    batch, membership = labelling_batch_or_404(request, pk, LEADS)
    stored = Consensus.objects.filter(batch=batch).first() or Consensus()
    form = merge_edits(MethodForm(request.POST, initial={"method": stored.method}))
    if not form.is_valid():
        return _render(request, batch, membership, form)
    set_method(batch, form.cleaned_data["method"], actor=signed_in(request))
    refresh_consensus(batch, actor=signed_in(request), insist=True)
    messages.success(request, _("The method was saved. Adjudicated answers stay as they are."))
    return redirect("consensus:overview", batch.pk)


@require_POST
def refresh(request: HttpRequest, pk: int) -> HttpResponse:
    batch, _membership = labelling_batch_or_404(request, pk, STAFF)
    refresh_consensus(batch, actor=signed_in(request), insist=True)
    return redirect("consensus:overview", batch.pk)
