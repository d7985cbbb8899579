"""Showing a run's answers to workers. It biases them, so it is off by default and leaves a record."""

from collections import defaultdict

import orjson
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.labelling.answers.display import in_words_at
from annotation.labelling.assignments.task import AnnotationTask
from annotation.models.answers import Label
from annotation.models.assignments import Assignment
from annotation.models.batches import Batch
from annotation.models.llm import ModelItem, ModelRun
from annotation.schemes.engine.values import Place
from common.refusal import Refusal
from datasets.models import withheld

# Free text would be copied, and a reply's number would undo the shuffle of replies.
NOT_SUGGESTED = ("text", "group", "alternative", "derived")


@transaction.atomic
def set_suggestions(batch: Batch, run: ModelRun | None, *, actor: User | None) -> None:
    """None turns them off."""
    if run and batch.reveal:
        raise Refusal(_("This batch reveals turn by turn, and suggestions would give later turns away."))
    if run and lacks_items(batch, run.pk):
        raise Refusal(_("This run has not been through the whole batch. Resume it first."))
    batch.suggesting_run = run
    if Batch.objects.filter(pk=batch.pk).exclude(suggesting_run=run).update(suggesting_run=run):
        action = "batch.suggestions_shown" if run else "batch.suggestions_hidden"
        details = {"run": run.pk, "model": run.model} if run else {}
        audit.record(action, project=batch.project, actor=actor, target=batch, batch=batch.pk, **details)


def lacks_items(batch: Batch, run_id: int, **only: bool) -> bool:
    tried = ModelItem.objects.filter(
        run=run_id, conversation=OuterRef("conversation"), start=OuterRef("start")
    )
    items = batch.items.filter(is_erased=False, **only).exclude(withheld("conversation__"))
    return items.exclude(Exists(tried)).exists()


def are_held_back(batch: Batch) -> bool:
    """A gold made since the run would be the one item with no suggestion, so nothing gets any."""
    run_id = batch.suggesting_run_id
    return run_id is not None and (batch.reveal or lacks_items(batch, run_id, is_gold=True))


def suggestions_for(task: AnnotationTask) -> dict[int | None, str]:
    """HTML by place. It notes on the assignment that they were seen, in case they are turned off next."""
    run_id = task.batch.suggesting_run_id
    if run_id is None or task.assignment._state.adding or are_held_back(task.batch):
        return {}
    labels = Label.objects.filter(
        annotation__model_item__run=run_id,
        annotation__model_item__conversation=task.item.conversation_id,
        annotation__model_item__start=task.item.start,
    )
    scores = {part.key for q in task.scheme.questions if q.type == "scores" for part in q.questions}
    lines = defaultdict(list)
    for turn, key, text in labels.order_by("pk").values_list("turn", "question", "value"):
        question, value = task.scheme.leaves[key], orjson.loads(text)
        if turn not in task.questions or question.type in NOT_SUGGESTED or (key in scores and not value):
            continue
        if question.type in ("spans", "persona_line"):
            words = in_words_at(question, value, Place(task.turns, turn, task.personas))
        else:
            words = question.describe(value)
        lines[turn].append((question.title, words))
    if lines and task.assignment.suggested_by != run_id:
        Assignment.objects.filter(pk=task.assignment.pk).update(suggested_by=run_id)
    return {
        turn: format_html(
            '<p class="notice small suggestion"><b>{}</b> {}</p>',
            _("A model suggests, and may be wrong:"),
            format_html_join(" · ", "{}: {}", pairs),
        )
        for turn, pairs in lines.items()
    }
