from typing import Any

from django import template
from django.utils.safestring import SafeString, mark_safe

from annotation.models.studies import Participation, Step
from annotation.studies.pay.ledger import earnings
from annotation.web.task_page import private_link

register = template.Library()


@register.inclusion_tag("journey/_steps.html")
def flow_steps(participation: Participation) -> dict[str, Any]:
    order: list[str] = list(Step)
    reached = order.index(participation.furthest_step)
    is_over = participation.step == Step.END
    steps = [
        {
            "label": step.label,
            "is_current": step == participation.step,
            "is_done": order.index(step) < reached + (is_over and participation.outcome == "completed"),
        }
        for step in participation.study.steps
    ]
    return {"steps": steps}


@register.inclusion_tag("journey/_standing.html", takes_context=True)
def flow_status(context: template.RequestContext, participation: Participation) -> dict[str, Any]:
    return {
        "participation": participation,
        # These take in the annotator's other submissions.
        "earnings": earnings(participation.enrolment) if participation.is_proven else None,
        "private_link": private_link(context.request, participation.enrolment),
    }


@register.filter
def consent_html(text: str) -> SafeString:
    """The lead's Markdown. Unlike a chat's, its links work."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    tokens = parser.parse(text)
    for token in tokens:
        if token.tag == "h1":
            token.tag = "h2"
    return mark_safe(parser.renderer.render(tokens, parser.options, {}))
