"""Several versions of one conversation as turns with alternatives, and votes on them as labels."""

import re
from dataclasses import dataclass, field
from typing import Any

from datasets.formats.model_columns import MODEL_NAME
from datasets.formats.structured import Object, as_key, filled

TIE = "tie"
# The built-in scheme, and its question.
PREFERENCE = "preference"

# One version of the conversation, from its first turn.
Side = list[Object]


@dataclass
class Vote:
    # Which of its row's sides won, or TIE.
    winner: int | str
    judge: str | None = None
    # Which reply was judged, from 1. Otherwise the last.
    reply: int | None = None
    reason: str = ""
    meta: Object = field(default_factory=dict)
    # Whether the file says that the judge is a model, whatever its name.
    is_model: bool = False


def spoken(side: Side) -> list[tuple[str, str]]:
    return [(turn["role"], turn["text"]) for turn in side]


def shared_length(one: Side, other: Side) -> int:
    pairs = zip(spoken(one), spoken(other), strict=False)
    return next((at for at, (a, b) in enumerate(pairs) if a != b), min(len(one), len(other)))


def credit(sides: list[Side], models: list[Any]) -> None:
    """Names each side's model on the replies that are its own."""
    shared = min((shared_length(sides[0], side) for side in sides[1:]), default=len(sides[0]))
    for side, model in zip(sides, models, strict=True):
        for turn in side[min(shared, len(side) - 1) :]:
            if turn["role"] == "assistant" and (name := as_key(model)):
                turn["meta"].setdefault("model", name)


def add_side(turns: Side, side: Side, name: str, *, may_be_shorter: bool = False) -> dict[int, int]:
    """Makes alternatives of a side. Gives the number of each, by the turn that has it."""
    fork = min(shared_length(turns, side), len(turns) - 1, len(side) - 1)
    pairs = list(enumerate(zip(turns, side, strict=False)))[fork:]
    in_step = (len(side) == len(turns) or (may_be_shorter and len(side) < len(turns))) and all(
        own["role"] == other["role"] and (own["role"] == "assistant" or own["text"] == other["text"])
        for _, (own, other) in pairs
    )
    replies = [at for at, (own, _) in pairs if own["role"] == "assistant"]
    if in_step and replies:
        # A later reply answers its own side's earlier ones, and the name tells which those are.
        mark = {"side": name} if len(replies) > 1 else {}
        return {at: _add(turns[at], side[at], mark) for at in replies}
    later = [{"role": turn["role"], "text": turn["text"], **turn["meta"]} for turn in side[fork + 1 :]]
    return {fork: _add(turns[fork], side[fork], {"later": later})}


def _add(turn: Object, other: Object, more: Object) -> int:
    role = other["role"] if other["role"] != turn["role"] else None
    meta = filled({**other["meta"], "role": role, "speaker": other["speaker"], **more})
    turn["alternatives"].append({"text": other["text"], "meta": meta})
    return len(turn["alternatives"])


def add_answer(
    annotations: list[Object], heading: Object, turn: int, value: Any, question: str, reason: str = ""
) -> None:
    """A judge's votes on different turns are one annotation, and a second vote on a turn is another."""
    answers = [{"turn": turn, "question": question, "value": value}]
    if reason:
        answers.append({"turn": turn, "question": f"{question}_reason", "value": reason})
    meta = heading.get("meta", {})
    for item in annotations if heading["annotator"] else ():
        if all(item[key] == heading[key] for key in ("scheme", "annotator", "source")) and not any(
            (answer["turn"], answer["question"]) == (turn, question) for answer in item["answers"]
        ):
            item["answers"] += answers
            if meta and meta != item.get("meta"):
                item.setdefault("meta", {})[f"turn_{turn}"] = meta
            return
    annotations.append({**heading, "answers": answers})


def heading_for(judge: str | None, meta: Object | None = None, *, is_model: bool = False) -> Object:
    # MT-Bench has GPT-4's votes in the same shape as people's. Claude with no version may be a person.
    has_models_name = judge and MODEL_NAME.match(judge) and re.search(r"(?i)gpt|\d", judge)
    source = "model" if is_model or has_models_name else "imported"
    return {"scheme": PREFERENCE, "annotator": judge, "source": source, **filled({"meta": meta})}


def chosen_labels(turns: Side) -> list[Object]:
    """The vote of a file that gives a chosen reply as the turn, and rejected ones as its alternatives."""
    annotations: list[Object] = []
    for at, turn in enumerate(turns):
        if any(other["meta"].get("rejected") for other in turn.get("alternatives", ())):
            add_answer(annotations, heading_for(None), at, 0, PREFERENCE)
    return annotations


def shared_meta(metas: list[Object]) -> Object:
    return {key: value for key, value in metas[0].items() if all(meta.get(key) == value for meta in metas)}
