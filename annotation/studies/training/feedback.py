"""An exercise with its answers: a worker's feedback in practice, and the lead's reading copy."""

from typing import Any

from django.utils.translation import gettext as _

from annotation.schemes.engine import Question
from annotation.schemes.engine.values import Place
from annotation.studies.training.exercises import Known, Mark, mark, tally
from annotation.studies.training.task import ExerciseTask
from datasets import rendering
from datasets.formats.records import AnswerRecord


def feedback_context(task: ExerciseTask, answers: list[AnswerRecord] | None) -> dict[str, Any]:
    """Without `answers`, it is the key alone."""
    if answers is None:
        marks = [Mark(known, None, None) for known in task.exercise.known]
    else:
        marks = mark(task.scheme, task.exercise, answers)

    def lines(index: int | None) -> list[dict[str, Any]]:
        return [_line(task, each) for each in marks if each.known.turn == index]

    right, total = tally(marks)
    return {
        "rows": [
            {
                "role": turn["role"],
                "body": rendering.turn_body(turn, index, order=task.reply_orders.get(index)),
                "lines": lines(index),
            }
            for index, turn in enumerate(task.turns)
        ],
        "closing": lines(None),
        "personas": rendering.persona_sheet(task.personas) if task.personas else "",
        "right": right,
        "total": total,
    }


def _line(task: ExerciseTask, each: Mark) -> dict[str, Any]:
    known, question = each.known, task.scheme.leaves[each.known.question]
    meanings = (choice.definition for choice in question.choices if choice.key == known.accepted[0])
    return {
        "title": question.title,
        "is_right": each.is_right,
        "answer": "" if each.answer is None else _words(task, question, known.turn, each.answer),
        "accepted": _accepted(task, question, known),
        # A gold need not have a reason of its own.
        "why": known.why or next(meanings, question.help),
    }


def _accepted(task: ExerciseTask, question: Question, known: Known) -> str:
    values = known.accepted
    if question.type == "scale":
        values = [point for point in question.values if known.accepts(question, point)]
        if len(values) > 2 and values[-1] - values[0] == len(values) - 1:
            return _("%(low)d to %(high)d") % {"low": values[0], "high": values[-1]}
    words = _(" or ").join(_words(task, question, known.turn, value) for value in values)
    return f"{words} ± {known.tolerance:g}" if question.type == "number" and known.tolerance else words


def _words(task: ExerciseTask, question: Question, turn: int | None, value: Any) -> str:
    place = Place(task.turns, turn, task.personas)
    if question.type == "spans":
        return " ".join(f"“{place.turn['text'][span['start'] : span['end']]}”" for span in value)
    if question.type == "persona_line":
        return f"“{place.persona_lines[value]}”"
    if question.type == "alternative" and isinstance(value, int) and turn in task.reply_orders:
        return rendering.reply_name(task.reply_orders[turn].index(value))
    return question.describe(value)
