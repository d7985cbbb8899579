"""Which free-text answers hold pasted words, as the labelling page reported them."""

from collections.abc import Iterable
from typing import Any

from annotation.answers.free_text import texts_in
from annotation.schemes.engine import Scheme
from datasets.formats.records import AnswerRecord

MARK = "@pasted:"


def pasted_meta(scheme: Scheme, answers: list[AnswerRecord], asides: Iterable[Any]) -> dict[str, Any]:
    """For an annotation's meta. A mark on an answer that has no text is dropped."""
    marks = {(aside.turn, aside.question) for aside in asides if aside.value is True}
    pasted = [
        {"turn": answer["turn"], "question": answer["question"]}
        for answer in answers
        if (answer["turn"], MARK + answer["question"]) in marks and texts_in(scheme, [answer])
    ]
    return {"pasted": pasted} if pasted else {}


def is_pasted(meta: dict[str, Any], turn: int | None, question: str) -> bool:
    # An imported file may have put anything there.
    pasted = meta.get("pasted")
    return isinstance(pasted, list) and {"turn": turn, "question": question} in pasted
