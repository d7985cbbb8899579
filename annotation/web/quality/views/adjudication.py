"""The queue and one dispute. `?dispute=` names the dispute, and `?question=` narrows the queue."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import LEADS, STAFF, Roles, project_context, signed_in
from accounts.models import Membership
from annotation.http.access.batches import labelling_batch_or_404
from annotation.models.batches import Batch
from annotation.models.quality import Decision, DecisionMethod, Dispute, DisputeState
from annotation.quality.adjudication import decisions, examples, leases, returned_work
from annotation.quality.adjudication.comparison import has_distance
from annotation.quality.adjudication.counts import count_disputes, count_partly_rated
from annotation.quality.adjudication.dispute import DisputeCase, ValueRefused
from annotation.quality.adjudication.examples import settled_value
from annotation.quality.adjudication.leases import disputes_in
from annotation.quality.adjudication.linked_questions import linked_case, linked_questions
from annotation.quality.adjudication.queue import refresh_queue
from annotation.quality.adjudication.totals import count_decisions, one_for_each_decision
from annotation.quality.gold.places import can_be_gold
from annotation.quality.gold.summary import who_is_marked
from annotation.schemes.catalogue import scheme_of
from annotation.web.quality.forms.adjudication import (
    DecisionForm,
    ExampleForm,
    GoldForm,
    LinkedForm,
    ReturnForm,
    ValueForm,
)
from common.forms import posted, refusal_shown_on
from common.refusal import Refusal
from datasets import rendering
from datasets.content_warnings import warning_of
from datasets.pagination import counted_page

TURNS_AROUND = 10
# Where the answers are numbers, the key 1 must not record a 4.
NUMBERED = ("scale", "number", "turn", "persona_line", "alternative")
DIGITS, LETTERS = "123456789", "qwetyuipg"


def chosen_question(request: HttpRequest, known: Any) -> str:
    return key if (key := request.GET.get("question", "")) in known else ""


def _previous(case: DisputeCase, request: HttpRequest) -> Decision | None:
    """The reviewer's decision before their decision on this dispute, or else their last."""
    own = Decision.objects.filter(dispute__in=disputes_in(case.batch), reviewer=signed_in(request).pk)
    if here := own.filter(dispute=case.dispute).last():
        own = own.filter(pk__lt=here.pk).exclude(request_digest=here.request_digest)
    return own.filter(is_current=True).exclude(dispute=case.dispute).last()


def render_case(
    request: HttpRequest, case: DisputeCase, membership: Membership, *, status: int = 200, **shown: Any
) -> HttpResponse:
    dispute, question, turns = case.dispute, case.question, case.turns
    near = range(len(turns))
    if dispute.turn is not None:
        near = near[max(dispute.turn - TURNS_AROUND, 0) : dispute.turn + TURNS_AROUND + 1]
    only = chosen_question(request, case.scheme.leaves)
    is_held = dispute.is_held_against(signed_in(request))
    has_value = settled_value(case) is not None
    gold = case.gold if case.gold and not case.gold.retired_at else None
    personas = case.conversation["personas"]
    context: dict[str, Any] = project_context(membership, "batches") | {
        "batch": case.batch,
        "dispute": dispute,
        "question": question,
        "title": question.title,
        "prompt": question.prompt,
        "codebook": [question] if question.help or question.choices else [],
        "turns": [(index, turns[index]["role"], rendering.turn_body(turns[index], index)) for index in near],
        "is_cut": len(near) < len(turns),
        "personas": rendering.persona_sheet(personas) if personas else "",
        "warning": " ".join(
            filter(None, [warning_of(case.conversation["meta"]), case.batch.content_warning])
        ),
        "raters": [(rater, case.in_lines(rater.value)) for rater in case.raters],
        "history": [(each, case.in_lines(record.value), record.note) for each, record in case.history],
        "has_changed": case.decision is not None and case.decision.basis != case.basis,
        "is_held": is_held,
        "can_settle": not is_held and dispute.state in (DisputeState.OPEN, DisputeState.SETTLED),
        "has_value": has_value,
        "can_be_gold": has_value and can_be_gold(question),
        "gold": gold,
        "marked": who_is_marked(gold) if gold else "",
        "gold_differs": gold is not None and settled_value(case) not in gold.accepted,
        "open_count": count_decisions(case.batch, count_disputes(case.batch), only)[DisputeState.OPEN],
        "previous": _previous(case, request),
        "version": case.version,
        "decision_form": DecisionForm(),
        "value_form": ValueForm(case),
        "return_form": ReturnForm(case),
        "gold_form": GoldForm(case),
    }
    if linked := linked_case(case):
        context |= {
            "linked": linked,
            "title": linked.questions[0].title,
            "prompt": linked.questions[0].prompt,
            "codebook": [case.scheme.leaves[key] for key in linked.keys],
            "raters": [(rater, linked.in_lines(linked.answers[rater.letter])) for rater in case.raters],
            "outcome": linked.in_lines(linked.known) if dispute.state == DisputeState.SETTLED else [],
            "version": linked.version,
            "value_form": LinkedForm(linked),
        }
    keys = LETTERS if linked or question.type in NUMBERED else DIGITS
    context["raters"] = [(*row, keys[at : at + 1]) for at, row in enumerate(context["raters"])]
    return render(request, "adjudication/case.html", context | shown, status=status)


CaseView = Callable[[HttpRequest, DisputeCase, Membership], HttpResponse]


def _question(request: HttpRequest, batch: Batch) -> str:
    return chosen_question(request, scheme_of(batch.scheme).leaves)


def _go(request: HttpRequest, batch: Batch, dispute: int | None = None) -> HttpResponse:
    query = {"dispute": dispute, "question": _question(request, batch)}
    route = "adjudication:case" if dispute else "adjudication:queue"
    return redirect(reverse(route, args=[batch.pk], query={name: v for name, v in query.items() if v}))


def _go_on(request: HttpRequest, batch: Batch) -> HttpResponse:
    dispute = leases.claim_dispute(batch, reviewer=signed_in(request), question=_question(request, batch))
    if dispute is None:
        messages.info(request, _("Nothing more is free for you to settle."))
    return _go(request, batch, dispute.pk if dispute else None)


def with_case(roles: Roles) -> Callable[[CaseView], Callable[..., HttpResponse]]:
    def decorate(view: CaseView) -> Callable[..., HttpResponse]:
        @wraps(view)
        def fetch(request: HttpRequest, pk: int) -> HttpResponse:
            batch, membership = labelling_batch_or_404(request, pk, roles)
            asked = request.GET.get("dispute", "")
            number = int(asked) if asked.isdecimal() and len(asked) < 19 else 0
            try:
                if (dispute := leases.disputes_in(batch).filter(pk=number).first()) is None:
                    raise Refusal(_("That dispute is no longer in the queue."))
                return view(request, DisputeCase(dispute), membership)
            except Refusal as refusal:
                messages.warning(request, str(refusal))
                return _go(request, batch)

        return fetch

    return decorate


@require_safe
def queue(request: HttpRequest, pk: int) -> HttpResponse:
    batch, membership = labelling_batch_or_404(request, pk, STAFF)
    unread = refresh_queue(batch)
    questions, only = scheme_of(batch.scheme).leaves, _question(request, batch)
    counts = count_disputes(batch)
    disputes = leases.disputes_in(batch, only)
    if not only:
        disputes = one_for_each_decision(batch, disputes)
    shows_settled = request.GET.get("state") == DisputeState.SETTLED
    states = [DisputeState.SETTLED, DisputeState.MOOT] if shows_settled else [DisputeState.OPEN]
    listed = disputes.filter(state__in=states).select_related("conversation")
    if shows_settled:
        decision = Decision.objects.filter(dispute=OuterRef("pk"), is_current=True)
        listed = listed.annotate(
            is_ambiguous=Exists(decision.filter(method=DecisionMethod.AMBIGUOUS)),
            is_as_decided=Exists(decision.filter(basis=OuterRef("basis"))),
        )
    totals = count_decisions(batch, counts, only)
    page = counted_page(listed, 25, request.GET.get("page"), sum(totals[state] for state in states))
    # Read first, or a planner that takes the empty table for a large one walks every dispute.
    skips = Dispute.skipped_by.through.objects.filter(user=signed_in(request)).values_list(
        "dispute", flat=True
    )
    context = project_context(membership, "batches") | {
        "batch": batch,
        "unread": unread,
        "partly_rated": count_partly_rated(batch),
        "unmeasured": [key for key, question in questions.items() if not has_distance(question)],
        "has_scores": bool(linked_questions(scheme_of(batch.scheme))),
        "only": only,
        "questions": [(question, counts[key]) for key, question in questions.items() if key in counts],
        "totals": totals,
        "skipped": disputes.filter(state=DisputeState.OPEN, pk__in=list(skips)).count(),
        "shows_settled": shows_settled,
        "page": page,
        "rows": [(dispute, questions[dispute.question]) for dispute in page],
    }
    return render(request, "adjudication/queue.html", context)


@require_POST
def claim(request: HttpRequest, pk: int) -> HttpResponse:
    batch, _membership = labelling_batch_or_404(request, pk, STAFF)
    if "with_skipped" in request.POST:
        leases.forget_skips(batch, reviewer=signed_in(request))
    return _go_on(request, batch)


@require_safe
@with_case(STAFF)
def show(request: HttpRequest, case: DisputeCase, membership: Membership) -> HttpResponse:
    return render_case(request, case, membership)


@require_POST
@with_case(STAFF)
def settle(request: HttpRequest, case: DisputeCase, membership: Membership) -> HttpResponse:
    form, outcome = DecisionForm(request.POST), request.POST.get("outcome", "")
    is_other = outcome not in ("ambiguous", *(f"rater-{rater.letter}" for rater in case.raters))
    linked, data = linked_case(case), request.POST if is_other else None
    other = LinkedForm(linked, data) if linked else ValueForm(case, data)
    verb = decisions.settle_linked if linked else decisions.settle
    try:
        if not form.is_valid() or (is_other and not other.is_valid()):
            raise ValueRefused(_("Nothing was settled. Mend what is marked below."))
        verb(
            case.dispute,
            reviewer=signed_in(request),
            rater=outcome.removeprefix("rater-") if outcome.startswith("rater-") else "",
            ambiguous=outcome == "ambiguous",
            value=other.value() if is_other else None,
            **form.cleaned_data,
        )
    except Refusal as refusal:
        status = 422 if isinstance(refusal, ValueRefused) else 409
        shown = {"problem": str(refusal), "decision_form": form, "value_form": other}
        return render_case(request, case, membership, status=status, **shown)
    return _go_on(request, case.batch)


@require_POST
@with_case(STAFF)
def release(request: HttpRequest, case: DisputeCase, membership: Membership) -> HttpResponse:
    skips = "skip" in request.POST
    linked = linked_case(case)
    for dispute in linked.disputes.values() if linked else [case.dispute]:
        leases.release_dispute(dispute, reviewer=signed_in(request), skip=skips)
    return _go_on(request, case.batch) if skips else _go(request, case.batch)


@require_POST
@with_case(STAFF)
def return_work(request: HttpRequest, case: DisputeCase, membership: Membership) -> HttpResponse:
    form = ReturnForm(case, request.POST)
    try:
        if not form.is_valid():
            raise ValueRefused(_("Nothing was returned. Mend what is marked below."))
        returned_work.return_work(case.dispute, reviewer=signed_in(request), **form.cleaned_data)
    except Refusal as refusal:
        # The letters may now mean other people, so the rater must be chosen again.
        if request.POST.get("version") != case.version:
            form = ReturnForm(case, {"version": case.version, "comment": request.POST.get("comment")})
        return render_case(request, case, membership, status=422, problem=str(refusal), return_form=form)
    messages.success(request, _("The work has gone back to worker %s.") % form.cleaned_data["rater"])
    return _go(request, case.batch, case.dispute.pk)


@require_POST
@with_case(STAFF)
def gold(request: HttpRequest, case: DisputeCase, membership: Membership) -> HttpResponse:
    form = GoldForm(case, request.POST)
    try:
        if not form.is_valid():
            raise ValueRefused(_("No gold was made. Mend what is marked below."))
        given = {name: value for name, value in form.cleaned_data.items() if value}
        examples.turn_into_gold(case, actor=signed_in(request), **given)
    except Refusal as refusal:
        return render_case(request, case, membership, status=422, problem=str(refusal), gold_form=form)
    messages.success(request, _("This answer is now gold."))
    return _go(request, case.batch, case.dispute.pk)


@require_http_methods(["GET", "HEAD", "POST"])
@with_case(LEADS)
def example(request: HttpRequest, case: DisputeCase, membership: Membership) -> HttpResponse:
    row = case.batch.scheme
    initial = {"text": examples.draft_example(case), "key": row.key if row.is_own else f"{row.key}-own"}
    form = ExampleForm(posted(request), initial=initial)
    if form.is_valid():
        with refusal_shown_on(form):
            scheme = examples.add_example(case, actor=signed_in(request), **form.cleaned_data).scheme
            saved = _("The example is in version %(version)d of “%(title)s”. New batches can use it.")
            messages.success(request, saved % {"version": scheme.version, "title": scheme.title})
            return _go(request, case.batch, case.dispute.pk)
    context = project_context(membership, "batches") | {
        "batch": case.batch,
        "form": form,
        "dispute": case.dispute,
        "question": case.question,
        "answer": case.in_lines(examples.settled_value(case)),
    }
    return render(request, "adjudication/example.html", context, status=422 if form.errors else 200)
