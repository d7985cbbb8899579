"""What other features' pages show of messages, attention checks and pasted text."""

from typing import Any

from django import template

from annotation.models.answers import Annotation
from annotation.models.batches import Enrolment
from annotation.models.checks import AttentionCheck
from annotation.schemes.catalogue import scheme_of
from annotation.studies.checks import messages

register = template.Library()
register.simple_tag(messages.unread_count, name="unread_questions")
register.simple_tag(messages.unread_replies, name="unread_replies")

MAX_LISTED = 20


@register.inclusion_tag("checks/_worker.html")
def checks_and_pastes(enrolment: Enrolment) -> dict[str, Any]:
    leaves = scheme_of(enrolment.batch.scheme).leaves
    annotations = Annotation.objects.current().filter(assignment__enrolment=enrolment, meta__has_key="pasted")
    pasted = [
        {"conversation": each.conversation, "turn": mark["turn"], "title": leaves[mark["question"]].title}
        for each in annotations.select_related("conversation").order_by("-pk")
        for mark in each.meta["pasted"]
    ]
    checks = AttentionCheck.objects.filter(participation__enrolment=enrolment).exclude(is_passed=None)
    return {"pasted": pasted[:MAX_LISTED], "pasted_count": len(pasted), "checks": checks.order_by("pk")}
