"""One chat of Kim et al.'s data, from a conversation and one person's answers about it."""

import re
from collections.abc import Mapping
from typing import Any

from datasets.formats.corpora.dissatisfaction import CATEGORIES, CHAT, THEMES, WHOLE_CHAT
from datasets.formats.corpora.quoted_turns import find_turn
from datasets.formats.records import ConversationRecord, TurnRecord
from datasets.formats.role_play import filled, loose
from datasets.formats.writers.chat_labels import Object, Values, in_key_order

ON_REPLIES = frozenset({"dissatisfied", *CATEGORIES, "overall", "reason", "tactics"})
_RESPONSE = re.compile(r"dissatisfaction_responses\[([0-9]+)]")
_PLACING_KEYS = {"dissatisfactionchatgptresponse", "dissatisfactionchatnum"}


def questionnaire(values: Values, questions: Mapping[str, Any]) -> Object:
    """An answer in somebody's own words takes its question's place, or stands beside the other answer."""
    given: Object = {}
    if all(turn is not None for turn, _question in values):
        return given
    for key in questions:
        answers = [values[None, name] for name in (key, f"{key}_text") if (None, name) in values]
        given |= dict(zip((key, f"{key}_text"), answers, strict=False))
    return in_order_given(given)


def in_order_given(answers: Object) -> Object:
    return {key: in_key_order(value) for key, value in answers.items()}


def chat_of(record: ConversationRecord, values: Values, left_over: Object) -> Object:
    """`left_over` is what an import could not place on a turn."""
    turns = record["turns"]
    replies: dict[int, Object] = {}
    for (turn, question), value in values.items():
        if turn is not None and question in ON_REPLIES and turns[turn]["role"] == "assistant":
            replies.setdefault(turn, {})[question] = value
    responses = [
        _response(turns, turn, given)
        for turn, given in sorted(replies.items())
        if given.get("dissatisfied", any(given.get(key) for key in CATEGORIES))
    ]
    log: Any = [_message(turn) for turn in turns]
    if len(turns) == 1 and (turns[0]["role"], turns[0]["text"]) == ("system", WHOLE_CHAT):
        log = WHOLE_CHAT
    chat = questionnaire(values, CHAT)
    chat |= {"dissatisfaction_responses": responses + in_key_order(_unplaced(left_over)), "chat_log": log}
    meta = in_key_order(record["meta"])
    return chat | {key: value for key, value in meta.items() if key not in (*chat, *CHAT, "created_at")}


def _message(turn: TurnRecord) -> Object:
    message = {"role": turn["role"], "content": turn["text"]}
    if not turn["meta"]:
        return message
    return message | {key: value for key, value in in_key_order(turn["meta"]).items() if key not in message}


def _unplaced(left_over: Object) -> list[Any]:
    whole = left_over.get("dissatisfaction_responses")
    single = {
        int(place[1]): data
        for key, data in left_over.items()
        if (place := _RESPONSE.fullmatch(key))
        and isinstance(data, dict)
        and _PLACING_KEYS & {*map(loose, data)}
    }
    return [*(whole if isinstance(whole, list) else ()), *(single[index] for index in sorted(single))]


def _response(turns: list[TurnRecord], reply: int, given: Object) -> Object:
    tactics = given["tactics"] if isinstance(given.get("tactics"), list) else []
    response = {
        "dissatisfaction_chatgpt_response": turns[reply]["text"],
        "dissatisfaction_chat_num": reply + 1,
        "turn_index": _index_if_unclear(turns, reply, after=-1),
        "dissatisfaction_category_score": {key: given[key] for key in CATEGORIES if key in given},
        "dissatisfaction_overall_score": given.get("overall"),
        "dissatisfaction_reason": given.get("reason"),
    }
    return filled(response) | {"tactics": [_tactic(turns, reply, x) for x in tactics if isinstance(x, dict)]}


def _tactic(turns: list[TurnRecord], reply: int, given: Object) -> Object:
    tactic = {"tactic_type": given.get("tactic_type")}
    if type(prompt := given.get("tactic_turn")) is int and 0 <= prompt < len(turns):
        tactic |= {
            "tactic_prompt": turns[prompt]["text"],
            "tactic_prompt_chat_num": prompt + 1,
            "turn_index": _index_if_unclear(turns, prompt, after=reply),
        }
    tactic |= {
        "tactic_effectiveness_score": given.get("tactic_effectiveness"),
        "tactic_effectiveness_reason": given.get("tactic_reason"),
        "tactic_theme": given.get("tactic_theme") or THEMES.get(str(given.get("tactic_code"))),
        "tactic_code": given.get("tactic_code"),
    }
    return filled(tactic)


def _index_if_unclear(turns: list[TurnRecord], index: int, *, after: int) -> int | None:
    """The format counts turns in two ways, so with a repeated text its number can fit two turns."""
    openings = [_opening(turn["text"]) for turn in turns if turn["role"] == turns[index]["role"]]
    if index > after and None not in openings and len(set(openings)) == len(openings):
        return None
    found = find_turn(turns, turns[index]["role"], turns[index]["text"], index + 1, after=after)
    return None if found and found.turn == index else index


def _opening(text: str) -> str | None:
    """Texts whose openings differ cannot be taken for each other, and need not be compared in full."""
    letters = "".join(text[:40].split())
    return letters[:16].lower() if len(letters) > 16 and letters.isascii() else None
