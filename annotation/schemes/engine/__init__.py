"""Schemes as data, and the one validator that the page, REST and import share. No Django here."""

from annotation.schemes.engine.answers import Checked, Problem, check_answers
from annotation.schemes.engine.definition import Scheme
from annotation.schemes.engine.questions import Choice, Question

__all__ = ["Checked", "Choice", "Problem", "Question", "Scheme", "check_answers"]
