"""Lets the datasets' pages show labels, although their app may not import this one."""

from dataclasses import dataclass
from typing import Any

from django import template
from django.db.models import Count, Min

from annotation.labelling.answers.display import QuestionAnswers, answers_by_turn, median_seconds
from annotation.labelling.answers.label_counts import count_labels, revive_counts
from annotation.labelling.answers.selectors import scheme_finder
from annotation.models.answers import Annotation, AnnotationSource
from annotation.web.quality.views.consensus import HOW, resolutions_on
from datasets.models import Conversation, Dataset
from datasets.stored_counts import stored_count

register = template.Library()

# Each costs a query, and a file can name any number of schemes.
MAX_COUNTED_GROUPS = 12


@dataclass
class ConversationLabels:
    by_turn: dict[int | None, list[QuestionAnswers]]
    has_linked_styles: bool = False

    def __bool__(self) -> bool:
        return bool(self.by_turn)


@register.simple_tag
def conversation_labels(conversation: Conversation) -> ConversationLabels:
    return ConversationLabels(answers_by_turn(conversation, resolutions_on(conversation)))


@register.inclusion_tag("answers/_turn.html")
def turn_labels(labels: ConversationLabels, turn: int | None = None) -> dict[str, Any]:
    """The answers on one turn or, for None, on the whole conversation."""
    questions = labels.by_turn.get(turn, [])
    linked = labels.has_linked_styles
    labels.has_linked_styles = linked or bool(questions)
    return {"questions": questions, "linked": linked, "seconds": median_seconds(questions, turn)}


@register.inclusion_tag("answers/_dataset_counts.html")
def dataset_label_counts(dataset: Dataset) -> dict[str, Any]:
    """The labels that came with the dataset's files, apart for each scheme and source."""
    found: dict[str, Any] = stored_count(dataset, "imported labels", lambda: _count_imported(dataset))
    for group in found["groups"]:
        group.update(source=AnnotationSource(group["source"]).label, counts=revive_counts(group["counts"]))
    return found


def _count_imported(dataset: Dataset) -> dict[str, Any]:
    from_files = Annotation.objects.counted().filter(
        conversation__dataset=dataset, conversation__is_ready=True, batch=None
    )
    found = list(
        from_files.values("scheme", "scheme_version", "source")
        .annotate(conversations=Count("conversation", distinct=True), first=Min("pk"))
        .order_by("-conversations", "first")
    )
    find = scheme_finder(dataset.project)
    groups = []
    for group in found[:MAX_COUNTED_GROUPS]:
        key, version, source = group["scheme"], group["scheme_version"], group["source"]
        scheme = find(key, version)
        groups.append(
            {
                "title": scheme.title if scheme else key,
                "is_known": scheme is not None,
                "version": version,
                "source": source,
                "conversations": group["conversations"],
                "counts": count_labels(
                    from_files.filter(scheme=key, scheme_version=version, source=source), scheme
                ),
            }
        )
    return {"groups": groups, "left_out": len(found) - len(groups)}


@register.filter
def method_name(method: str) -> str:
    return str(HOW.get(method, method))


@register.filter
def answered(counts: list[Any]) -> list[Any]:
    return [question for question in counts if question.total]


@register.filter
def unanswered(counts: list[Any]) -> list[Any]:
    return [question for question in counts if not question.total]
