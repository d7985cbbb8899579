"""Telling a column that is named after a model, and holds that model's replies."""

import re
from typing import Any

from datasets.formats.result_checks import SENTENCE

_ABOUT_A_REPLY = re.compile(
    r"(?i)score|rat(?:ing|ed)|rank|time|latency|tokens|length|cost|label|correct|judg|eval|version|prompt|note"
    r"|comment|reason|use|familiar|experience|name|(?<![a-z])id$"
)

_ABOUT_A_MODEL = re.compile(
    r"(?i)^model[\W_]*[a-h\d]?$|best|better|winn|prefer|chosen|reward|type|family|size|provider|setting|param"
)

_ABOUT_A_PROMPT = re.compile(
    r"(?i)categ|topic|domain|source|lang|date|title|context|reference|gold|expected|truth|feedback"
)

MODEL_NAME = re.compile(
    r"(?i)(?<![a-z])(?:(?:chat)?gpt|claude|gemini|gemma|llama|mi[sx]tral|deepseek|grok|qwen|vicuna|alpaca"
    r"|bard|copilot|davinci|falcon|phi(?=.?\d))(?![a-z])"
)


def may_name_model(title: str) -> bool:
    return not any(about.search(title) for about in (_ABOUT_A_REPLY, _ABOUT_A_MODEL, _ABOUT_A_PROMPT))


def holds_replies(title: str, values: list[Any]) -> bool:
    """Whether a column's title could be a model's, and most of its cells that model's replies."""
    texts = [value for value in values if isinstance(value, str) and value.strip()]
    is_model = MODEL_NAME.search(title)
    replies = [t for t in texts if is_reply(t) and (is_model or t.count(" ") > 2 or SENTENCE.search(t[:300]))]
    return may_name_model(title) and len(replies) * 2 > len(texts)


def is_reply(value: Any) -> bool:
    """The same titles also head counts, scores and flags."""
    if isinstance(value, str):
        return any(map(str.isalpha, value)) and value.lower() not in ("true", "false")
    return isinstance(value, list | dict) and bool(value)
