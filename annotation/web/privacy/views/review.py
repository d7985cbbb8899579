"""The review page and the requests that it sends."""

import json
from typing import Any, cast

from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST, require_safe

from accounts import audit
from accounts.access import MEMBERS, membership_or_404, project_context, signed_in
from accounts.models import User
from annotation.api.privacy.review_actions import ReviewActionSerializer, act
from annotation.models.answers import PendingReason
from annotation.models.assignments import Flag, FlagKind
from annotation.models.privacy import ReviewStep
from annotation.privacy.bulk_mask import bulk_masks_of
from annotation.privacy.originals import may_get_original
from annotation.privacy.review import services
from annotation.privacy.review.conversation import ReviewedConversation
from annotation.privacy.review.fields import fields_of, ids_of
from annotation.privacy.review.masked_text import MaskedText, can_undo
from annotation.privacy.review.queue import conversations_to_review, counts_of, datasets_to_review, queue_of
from common.refusal import Refusal
from datasets.masking import tokens
from datasets.masking.fields import is_pseudonym
from datasets.models import Conversation, Dataset
from datasets.rendering import render_text, role_name
from datasets.rendering.chips import chips_of, with_chips


def review_context(dataset: Dataset, conversation: Conversation | None, actor: User) -> dict[str, Any]:
    """Records the view in the audit log, if it shows hidden text."""
    context: dict[str, Any] = {
        "dataset": dataset,
        "counts": counts_of(dataset),
        "conversation": conversation,
        "can_take_back": ReviewStep.objects.filter(actor=actor, conversation__dataset=dataset).exists(),
        "address": reverse("privacy:review", args=[dataset.pk]),
    }
    if conversation is None:
        return context
    case = ReviewedConversation(conversation)
    masks = [_mask(text, place) for text in case.texts for place in range(len(text.masks))]
    if shown := sum(mask["was"] is not None for mask in masks):
        details = {"conversation": conversation.pk, "masks": shown}
        audit.record(
            "review.hidden_text_viewed", project=dataset.project, actor=actor, target=dataset, **details
        )
    turns: list[dict[str, Any]] = [
        {"role": turn.role, "name": role_name(turn.role), "speaker": turn.speaker, "texts": []}
        for turn in case.turns
    ]
    for text in case.texts:
        # As typed: Markdown would tuck an address away where a reviewer cannot select it.
        turns[text.turn]["texts"].append(render_text(text.text, cast(Any, text.masks), markdown=False))
    following = (
        queue_of(dataset, conversation).first() or queue_of(dataset).exclude(pk=conversation.pk).first()
    )
    choices = [
        (tokens.PROPER_NOUN, _("Name")),
        (tokens.USER_CONTENT, _("Private detail")),
        (tokens.LINK, _("Link")),
        (tokens.URL, _("Web address")),
    ]
    return context | {
        "tokens": choices,
        "version": case.version,
        "masks": json.dumps(masks),
        "turns": turns,
        "fields": [(field.label, with_chips(field.text)) for field in fields_of(case)],
        "ids": [
            (whose, each.label, each.text, is_pseudonym(each.text)) for whose, each in ids_of(case).items()
        ],
        "flags": _flags(conversation),
        "following": following,
        "keeps_nothing": not case.has_original and not may_get_original(conversation),
        "is_purged": bool(masks) and not case.has_original,
    }


def _flags(conversation: Conversation) -> list[tuple[str, str]]:
    """Each worker and their reason. One that still waits for the name model need not wait here."""
    kind, own = FlagKind.PERSONAL_DATA, Q(assignment__item__conversation=conversation)
    pending = dict(PendingReason.objects.filter(own, flag_kind=kind).values_list("assignment", "text"))
    flags = Flag.objects.filter(own, kind=kind).select_related("assignment__enrolment__annotator")
    return [
        (flag.assignment.enrolment.annotator.pseudonym, pending.get(flag.assignment_id, flag.reason))
        for flag in flags.order_by("-pk")
    ]


def _mask(text: MaskedText, place: int) -> dict[str, Any]:
    mask = text.masks[place]
    origin, confidence = mask.get("origin"), mask.get("confidence", 1.0)
    how = {
        "pattern": _("Found by a pattern"),
        "model": _("Found by the name model"),
        "list": _("On the always-mask list"),
        "review": _("Accepted or added by a reviewer"),
    }.get(origin or "", _("Came with the file"))
    if origin in ("pattern", "model"):
        how += " · " + _("%(percent)d%% sure") % {"percent": int(confidence * 100)}
    chips = chips_of(text.text, cast(Any, [mask]))
    return {
        "turn": text.turn,
        "reply": text.reply,
        "mask": place,
        "label": chips[0].label if chips else mask["token"],
        "how": how,
        "confidence": confidence,
        "isAccepted": origin == "review",
        "was": mask["was"] if can_undo(mask) else None,
    }


def _render(
    request: HttpRequest, template: str, dataset: Dataset, shown: int | None, status: int = 200, **more: Any
) -> HttpResponse:
    conversation = Conversation.objects.ready().filter(dataset=dataset, pk=shown).first() if shown else None
    sweep = bulk_masks_of(dataset).order_by("pk").last()
    context = (
        project_context(membership_or_404(request, dataset.project_id, MEMBERS), "datasets")
        | review_context(dataset, conversation or queue_of(dataset).first(), signed_in(request))
        | {"sweep": sweep if sweep and sweep.is_news else None}
    )
    return render(request, f"privacy/{template}.html", context | more, status=status)


def _wanted(request: HttpRequest, dataset: Dataset) -> int | None:
    wanted = request.GET.get("conversation", "")
    if not wanted:
        return None
    if not (wanted.isascii() and wanted.isdecimal() and len(wanted) < 18):
        raise Http404
    return get_object_or_404(Conversation.objects.ready(), dataset=dataset, pk=wanted).pk


@require_safe
@ensure_csrf_cookie
def review(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = get_object_or_404(datasets_to_review(signed_in(request)), pk=pk)
    return _render(request, "review", dataset, _wanted(request, dataset))


@require_POST
def review_action(request: HttpRequest, pk: int) -> HttpResponse:
    conversation = get_object_or_404(conversations_to_review(signed_in(request)), pk=pk)
    dataset, asked = conversation.dataset, ReviewActionSerializer(data=request.POST.dict())
    if not asked.is_valid():
        problem = " ".join(str(message) for messages in asked.errors.values() for message in messages)
        return _render(request, "review_case", dataset, pk, 422, problem=problem)
    try:
        places, job = act(conversation, asked.validated_data, actor=signed_in(request))
    except Refusal as refusal:
        return _render(request, "review_case", dataset, pk, 409, problem=str(refusal))
    action = asked.validated_data["action"]
    counted = {"places": places} if action == "mask_text" and job is None else {}
    return _render(request, "review_case", dataset, None if action == "accept" else pk, 200, **counted)


@require_POST
def take_back(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = get_object_or_404(datasets_to_review(signed_in(request)), pk=pk)
    try:
        conversation = services.take_back(dataset, actor=signed_in(request))
    except Refusal as refusal:
        return _render(request, "review_case", dataset, _wanted(request, dataset), 409, problem=str(refusal))
    return _render(request, "review_case", dataset, conversation.pk)
