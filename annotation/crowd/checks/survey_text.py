"""A survey as the plain text that a lead edits: a paragraph for each question."""

import re

from django.utils.translation import gettext as _

from accounts.refusal import Refusal
from annotation.crowd.checks.survey import DEFAULT_SURVEY, SurveyQuestion, check_survey

SCALE = re.compile(r"1 ?(?:to|-|–) ?([0-9]{1,3})(?: ?:([^|]*)\|(.*))?")


def as_text(questions: list[SurveyQuestion]) -> str:
    paragraphs = []
    for question in questions:
        lines = [question["prompt"], *(f"- {choice}" for choice in question.get("choices", []))]
        if question["type"] == "scale":
            low, high = question.get("low", ""), question.get("high", "")
            lines.append(f"1 to {question['points']}" + (f": {low} | {high}" if low or high else ""))
        paragraphs.append("\n".join(lines))
    return "\n\n".join(paragraphs)


def from_text(text: str, earlier: list[SurveyQuestion]) -> list[SurveyQuestion]:
    """A question whose words are unchanged keeps its key. Raises Refusal."""
    kept = {question["key"] for question in earlier}
    known = [question for question in DEFAULT_SURVEY if question["key"] not in kept] + earlier
    keys = {question["prompt"]: question["key"] for question in known}
    questions: list[SurveyQuestion] = []
    is_new_paragraph = True
    for number, raw in enumerate(text.splitlines(), 1):
        line = " ".join(raw.split())
        if line and is_new_paragraph:
            questions.append({"type": "text", "prompt": line, "key": keys.pop(line, "")})
        elif line and not _add_line(questions[-1], line):
            why = _("Line %(number)d: under a question, write choices (“- Yes”) or one scale (“1 to 5”).")
            raise Refusal(f"{why % {'number': number}} {_('Leave an empty line before the next question.')}")
        is_new_paragraph = not line
    return check_survey(questions)


def _add_line(question: SurveyQuestion, line: str) -> bool:
    if line.startswith("-") and question["type"] != "scale":
        question |= {"type": "choice", "choices": [*question.get("choices", []), line[1:]]}
    elif (scale := SCALE.fullmatch(line)) and question["type"] == "text":
        question |= {"type": "scale", "points": int(scale[1]), "low": scale[2], "high": scale[3]}
    else:
        return False
    return True
