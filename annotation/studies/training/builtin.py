"""The instructions and exercises that come with the built-in schemes, and with copies of them."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from annotation.schemes.catalogue import parse_source
from annotation.schemes.engine import Scheme
from annotation.schemes.engine.builtin import builtin_schemes
from annotation.studies.training.exercises import TrainingSet
from annotation.studies.training.parser import read_training

FOLDER = Path(__file__).with_name("sets")
# Its file holds instructions only, since its questions on turns are the other scheme's.
BORROWS = {"self-report": "dissatisfaction"}


def shipped_file(key: str) -> str:
    text = (FOLDER / f"{key}.yaml").read_text("utf-8")
    if key in BORROWS:
        text += "".join(shipped_file(BORROWS[key]).partition("\npractice:\n")[1:])
    return text


def origin_of(scheme: Scheme) -> Scheme | None:
    """The built-in scheme that shares most questions with this one, if that is half of either's."""
    own = scheme.leaves.keys()
    best = max(builtin_schemes().values(), key=lambda b: len(own & b.leaves) / len(own | b.leaves))
    return best if 2 * len(own & best.leaves) >= min(len(own), len(best.leaves)) else None


@lru_cache(maxsize=64)
def shipped_set(source: str) -> TrainingSet:
    scheme = parse_source(source)
    origin = origin_of(scheme)
    if origin is None:
        return TrainingSet()
    shipped, _unfit = read_training(shipped_file(origin.key), scheme)
    # Under other choices or another scale, an answer that is still allowed may no longer be the right one.
    same = {
        key
        for key, question in origin.leaves.items()
        if (own := scheme.leaves.get(key))
        and own.type == question.type
        and set(own.values) == set(question.values)
    }
    practice, qualification = (
        [replace(each, known=[known for known in each.known if known.question in same]) for each in exercises]
        for exercises in (shipped.practice, shipped.qualification)
    )
    instructions = shipped.instructions if same == origin.leaves.keys() else ""
    return TrainingSet(instructions, practice, qualification, shipped.is_model_labelled)
