"""The exit survey's questions: their shape, the default, and the plain text that a lead edits."""

import re
from typing import Any

from django.utils.text import slugify
from django.utils.translation import gettext as _

from common.refusal import Refusal
from datasets.formats.storable_text import is_storable

SurveyQuestion = dict[str, Any]

MAX_QUESTIONS = 30
MAX_CHOICES = 20
MAX_WORDS = 300
MAX_POINTS = 11
FIELDS = {"choice": {"choices"}, "scale": {"points", "low", "high"}, "text": set()}
# The first columns of the CSV file.
RESERVED_KEYS = ("worker", "participation", "outcome", "skipped", "pasted")

DEFAULT_SURVEY: list[SurveyQuestion] = [
    {
        "key": "clarity",
        "type": "scale",
        "prompt": "How clear were the instructions?",
        "points": 5,
        "low": "Not at all clear",
        "high": "Very clear",
    },
    {
        "key": "difficulty",
        "type": "scale",
        "prompt": "How hard was it to choose your answers?",
        "points": 5,
        "low": "Very easy",
        "high": "Very hard",
    },
    {
        "key": "length",
        "type": "choice",
        "prompt": "How long did the study take, against what you were told?",
        "choices": ["Less time", "About the same", "More time"],
    },
    {
        "key": "upsetting",
        "type": "choice",
        "prompt": "Did anything that you read upset you?",
        "choices": ["No", "A little", "A lot"],
    },
    {"key": "comments", "type": "text", "prompt": "Was anything confusing or broken? What should we change?"},
]


def check_survey(data: Any) -> list[SurveyQuestion]:
    """The questions in their stored form, with a key made for any that has none. Raises Refusal."""
    if not isinstance(data, list):
        raise Refusal(_("A survey is a list of questions."))
    if len(data) > MAX_QUESTIONS:
        raise Refusal(_("A survey has at most %(most)d questions.") % {"most": MAX_QUESTIONS})
    taken = [str(each["key"]) for each in data if isinstance(each, dict) and each.get("key")]
    questions: list[SurveyQuestion] = []
    for number, given in enumerate(data, 1):
        try:
            question = _question(given)
            key = given.get("key") or _new_key(question["prompt"], taken)
            _check_key(key, [each["key"] for each in questions])
        except Refusal as why:
            raise Refusal(_("Survey question %(number)d: %(why)s") % {"number": number, "why": why}) from None
        taken.append(key)
        questions.append({"key": key} | question)
    return questions


def _question(given: Any) -> SurveyQuestion:
    kind = given.get("type") if isinstance(given, dict) else None
    if not isinstance(kind, str) or kind not in FIELDS:
        raise Refusal(_("its type must be choice, scale or text."))
    if unknown := set(given) - FIELDS[kind] - {"key", "type", "prompt"}:
        raise Refusal(_("this type has no “%(name)s”.") % {"name": ascii(min(unknown))[1:-1][:40]})
    question: SurveyQuestion = {"type": kind, "prompt": _words(given.get("prompt"))}
    if not question["prompt"]:
        raise Refusal(_("write the question."))
    if kind == "choice":
        listed = given.get("choices")
        choices = [_words(choice) for choice in listed] if isinstance(listed, list) else []
        if not 2 <= len(choices) <= MAX_CHOICES or not all(choices) or len(set(choices)) < len(choices):
            raise Refusal(_("give from 2 to %(most)d choices, all different.") % {"most": MAX_CHOICES})
        question["choices"] = choices
    elif kind == "scale":
        points = given.get("points", 5)
        if type(points) is not int or not 2 <= points <= MAX_POINTS:
            raise Refusal(_("a scale has from 2 to %(most)d points.") % {"most": MAX_POINTS})
        question |= {"points": points, "low": _words(given.get("low")), "high": _words(given.get("high"))}
    return question


def _words(given: Any) -> str:
    words = " ".join(given.split()) if isinstance(given, str) else given
    if words is None:
        return ""
    if not isinstance(words, str) or len(words) > MAX_WORDS or not is_storable(words):
        raise Refusal(_("each wording must be text of at most %(most)d characters.") % {"most": MAX_WORDS})
    return words


def _check_key(key: Any, earlier: list[str]) -> None:
    if not isinstance(key, str) or not re.fullmatch("[a-z][a-z0-9_]{0,49}", key):
        raise Refusal(_("a key is small letters, digits and underscores, and begins with a letter."))
    if key in earlier or key in RESERVED_KEYS:
        raise Refusal(_("the key “%(key)s” is taken.") % {"key": key})


def _new_key(prompt: str, taken: list[str]) -> str:
    stem = slugify(prompt).replace("-", "_").lstrip("0123456789_")[:40].rstrip("_") or "question"
    keys = (stem, *(f"{stem}_{number}" for number in range(2, 2 * MAX_QUESTIONS + 3)))
    return next(key for key in keys if key not in taken and key not in RESERVED_KEYS)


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
