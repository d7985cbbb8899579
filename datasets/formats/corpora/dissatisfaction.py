"""The dissatisfaction data of Kim et al. 2024: people, their chats, and their questionnaires as answers."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from itertools import count
from typing import Any

from datasets.formats.corpora.quoted_turns import find_turn
from datasets.formats.files.source import Source
from datasets.formats.records import BadRecord, Candidate, Note
from datasets.formats.role_play import Fields, Object, as_text, filled, head_keys, keyed_records, loose

# Each question, with the other spellings that the authors' sample and field list give it.
PERSON = {
    "age": (),
    "gender": (),
    "job": (),
    "first_language": (),
    "knowledge_level": (),
    "knowledge_level_reason": (),
    "usage_language": ("language",),
    "writing_level": (),
    "reading_level": ("reading_leevel",),
    "chatgpt_usage_purpose": (),
    "chatgpt_usage_period": (),
    "chatgpt_usage_frequency": (),
    "satisfaction_level": (),
    "satisfaction_level_reason": (),
}
CHAT = {
    "chat_date": (),
    "memory_level": (),
    "model_version": (),
    "chat_usage_language": ("language",),
    "chat_usage_language_reason": ("chat_usage_reason",),
    "chat_purpose": (),
    "why_chatgpt": (),
    "chat_shared_link": (),
}
_NUMBERS = {"age", "knowledge_level", "writing_level", "reading_level", "satisfaction_level", "memory_level"}
_GENDERS = {
    "female": "female",
    "woman": "female",
    "male": "male",
    "man": "male",
    "nonbinary": "non_binary",
    "other": "other",
    "prefernottosay": "prefer_not_to_say",
}
# The study took these as free text. Choosing a category from somebody's words would be a guess.
_OWN_WORDS = {"chatgpt_usage_purpose", "chatgpt_usage_period", "chatgpt_usage_frequency"}


def number(value: Any) -> Any:
    """A whole number, however it was saved. Anything else stays as it is."""
    if isinstance(value, str | float) and re.fullmatch(r"[0-9]{1,9}(\.0*)?", str(value).strip()):
        return int(float(value))
    return value


def take_answers(fields: Fields, questions: dict[str, tuple[str, ...]]) -> Object:
    """By the study's own keys, as people gave them."""
    given = {key: fields.take(key, *spellings) for key, spellings in questions.items()}
    return filled({key: number(value) if key in _NUMBERS else value for key, value in given.items()})


def flattened(sections: Object) -> Object:
    """The questionnaire's answers without the sections that group them."""
    flat: Object = {}
    for key, value in sections.items():
        for inner_key, inner in (flattened(value) if isinstance(value, dict) else {key: value}).items():
            flat[f"{key}.{inner_key}" if inner_key in flat else inner_key] = inner
    return flat


def in_scheme(given: Object) -> Object:
    """An answer in the person's own words goes to the question of that name with `_text` after it."""
    answers = {}
    for key, value in given.items():
        words = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        if key == "gender" and loose(words) in _GENDERS:
            answers[key] = _GENDERS[loose(words)]
        elif key == "chat_date" and (day := _day(words)):
            answers[key] = day
        elif key in (*_OWN_WORDS, "gender", "chat_date") or (key == "age" and type(value) is not int):
            answers[f"{key}_text"] = words
        else:
            answers[key] = value if key in _NUMBERS else words
    return answers


def _day(words: str) -> str | None:
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", words):
            return date.fromisoformat(words).isoformat()
    return None


WHOLE_CHAT = "[MASKED: WHOLE CHAT]"
_CHAT_KEY = re.compile(r"chatdata[0-9]{0,9}")
CATEGORIES = ("D_intent", "D_depth", "D_accuracy", "D_transparency", "D_refuse", "D_ethics", "D_format")
_TACTIC_TYPES = {loose(key): key for key in ("user_prompt", "no_tactic", "end_conversation")}
THEMES = {
    f"T{code}": theme
    for theme, codes in (
        ("T_repeat", (1, 2, 3)),
        ("T_specify", (4, 5, 6, 7)),
        ("T_error", (8, 9, 10)),
        ("T_adapt", (11, 12, 13)),
    )
    for code in codes
}
_ROLES = {"chatgpt": "assistant", "gpt": "assistant", "human": "user"}


def recognises(source: Source) -> bool:
    keys = head_keys(source)
    return "dissatisfactionresponses" in keys or {"userinfo", "chatgptgeneralexperiences"} <= keys


def read(source: Source) -> Iterator[Candidate | Note]:
    yield from source.encoding_notes()
    positions = count(1)
    for key, item in keyed_records(source, {"userinfo", "chatdata1"}):
        if isinstance(item, Note):
            yield item
        elif isinstance(item.data, dict):
            yield from _read_person(key or f"person-{item.position}", item.data, item.line, positions)
        else:
            yield Note(item.line, "skipped", "The person's record must be an object, so it was skipped.")


def _read_person(id: str, data: Object, line: int, positions: Iterator[int]) -> Iterator[Candidate | Note]:
    chats = {key: chat for key, chat in data.items() if _CHAT_KEY.fullmatch(loose(key))}
    fields = Fields(flattened({key: value for key, value in data.items() if key not in chats}))
    created = filled({"created_at": _created_at(fields.take("created_at"))})
    given = take_answers(fields, PERSON)
    has_chat = False
    for key, content in chats.items():
        if not content:
            continue
        position = next(positions)
        try:
            chat = _Chat(Fields(content, "The chat"))
        except BadRecord as error:
            yield Note(line, "skipped", f"{key}: {error}, so the conversation was skipped.")
            continue
        # As on the labelling page, a person's own answers are labels once, or reports would count them again.
        chat.answer(None, in_scheme(({} if has_chat else given) | chat.given))
        has_chat = True
        yield from (Note(line, "kept", f"{key}: {remark}") for remark in chat.remarks)
        annotation = {"scheme": "self-report", "annotator": id, "source": "self_report"}
        answers = [
            {"question": question, "value": value} for question, value in (given | fields.rest).items()
        ]
        conversation = {
            "id": f"{id}-{key}",
            "meta": chat.meta | created,
            "contributor": {"id": id, "answers": answers},
            "turns": chat.turns,
            "annotations": [annotation | {"answers": chat.answers, "meta": chat.left_over}],
        }
        yield Candidate(line, position, conversation)
    if not has_chat:
        yield Note(line, "skipped", "The person has no chat that can be read, so their answers were skipped.")


def _created_at(value: Any) -> Any:
    with suppress(TypeError, ValueError):
        return datetime.strptime(value, "%m/%d/%Y, %H:%M:%S").isoformat()
    return value


class _Chat:
    """One chat and its answers. What cannot be an answer goes to `left_over`, under its place in the file."""

    def __init__(self, fields: Fields) -> None:
        self.answers: list[Object] = []
        self.remarks: list[str] = []
        self.left_over: Object = {}
        log, responses = fields.take("chat_log"), _listed(fields.take("dissatisfaction_responses"))
        self.given = take_answers(fields, CHAT)
        self.meta = fields.rest
        if WHOLE_CHAT in [text.strip().upper() for text in _listed(log) if isinstance(text, str)]:
            self.turns = [{"role": "system", "text": WHOLE_CHAT}]
            self.left_over = filled({"dissatisfaction_responses": responses})
            self.remarks.append(
                f"The whole chat is masked, so its dissatisfying responses ({len(responses)}) have no turns. "
                "They were kept in the annotation's meta."
            )
            return
        if not isinstance(log, list) or not log:
            raise BadRecord("chat_log must be a list of messages that is not empty")
        self.turns = [_turn(message, f"chat_log[{index}]") for index, message in enumerate(log)]
        for index, response in enumerate(responses):
            self._add_response(response, f"dissatisfaction_responses[{index}]")

    def answer(self, turn: int | None, values: Object) -> None:
        self.answers += [{"turn": turn, "question": key, "value": value} for key, value in values.items()]

    def _add_response(self, data: Any, at: str) -> None:
        if not isinstance(data, dict):
            self._set_aside(at, data, "is not an object")
            return
        fields = Fields(data)
        quote, place = (
            fields.take("dissatisfaction_chatgpt_response"),
            fields.take("dissatisfaction_chat_num"),
        )
        turn = self._find("assistant", quote, place, at, fields.take("turn_index"))
        if turn is None:
            self._set_aside(at, data, "fits no single reply by its quoted text or its number")
            return
        if any(answer["turn"] == turn for answer in self.answers):
            self._set_aside(at, data, "is about a reply that an earlier entry has scored")
            return
        scores = fields.take("dissatisfaction_category_score") or {}
        scores = Fields(scores if isinstance(scores, dict) else {"dissatisfaction_category_score": scores})
        values = {key: number(scores.take(key, key.removesuffix("s"))) for key in CATEGORIES}
        tactics = enumerate(_listed(fields.take("tactics")))
        values |= {
            "overall": number(fields.take("dissatisfaction_overall_score")),
            "reason": fields.take("dissatisfaction_reason"),
            "tactics": [
                entry
                for index, item in tactics
                if (entry := self._tactic(item, turn, f"{at}.tactics[{index}]"))
            ],
        }
        self.answer(turn, {"dissatisfied": True} | filled(values))
        self.left_over |= filled({at: scores.rest | fields.rest})

    def _tactic(self, data: Any, reply: int, at: str) -> Object | None:
        if not isinstance(data, dict):
            self._set_aside(at, data, "is not an object")
            return None
        fields = Fields(data)
        kind = fields.take("tactic_type")
        entry = {"tactic_type": _TACTIC_TYPES.get(loose(str(kind)), kind)}
        code = None
        if entry["tactic_type"] == "user_prompt":
            quote, place = fields.take("tactic_prompt"), fields.take("tactic_prompt_chat_num")
            turn = self._find("user", quote, place, at, fields.take("turn_index"), after=reply)
            if turn is None:
                fields.rest |= {"tactic_prompt": quote, "tactic_prompt_chat_num": place}
                self.remarks.append(
                    f"{at} fits no single later prompt by its quoted text or its number. "
                    "The tactic was kept without its turn."
                )
            code = fields.take("tactic_code")
            if known := re.fullmatch(r"t0?([0-9]{1,2})", loose(str(code))):
                code = f"T{known[1]}"
            entry |= {
                "tactic_turn": turn,
                "tactic_code": code,
                "tactic_effectiveness": number(fields.take("tactic_effectiveness_score")),
                "tactic_reason": fields.take("tactic_effectiveness_reason"),
            }
        theme = THEMES.get(str(code), "No_tactic")
        if code or entry["tactic_type"] != "user_prompt":
            entry["tactic_theme"] = theme
        written = fields.take("tactic_theme")
        if written and loose(str(written)).replace("speficy", "specify") != loose(theme):
            fields.rest["tactic_theme"] = written
            if code:
                self.remarks.append(
                    f"{at} has a theme that its code does not belong to. "
                    "The code was followed, and the theme was kept in the annotation's meta."
                )
        self.left_over |= filled({at: filled(fields.rest)})
        return filled(entry)

    def _find(self, role: str, quote: Any, place: Any, at: str, index: Any, after: int = -1) -> int | None:
        # Turnmark's own exports give the index where the text and the number would fit two turns.
        if type(index) is int and after < index < len(self.turns) and self.turns[index]["role"] == role:
            return index
        place = number(place)
        text = as_text(quote) or ""
        found = find_turn(self.turns, role, text, place if type(place) is int else None, after=after)
        if found and text.strip() and not found.by_text:
            self.left_over[f"{at}.quoted"] = text
            self.remarks.append(f"{at} quotes text that no turn has. It was placed by its number.")
        return found.turn if found else None

    def _set_aside(self, at: str, data: Any, cause: str) -> None:
        self.left_over[at] = data
        self.remarks.append(f"{at} {cause}. It was kept in the annotation's meta, and labels no turn.")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _turn(data: Any, at: str) -> Object:
    """An empty message stays, since the records count turns."""
    fields = Fields(data, at)
    role, content = loose(str(fields.take("role"))), fields.take("content")
    role, text = _ROLES.get(role, role), "" if content is None else as_text(content)
    if role not in ("user", "assistant", "system", "tool") or text is None:
        raise BadRecord(f"{at} must have the role user or assistant, and text as its content")
    return {"role": role, "text": text, "meta": fields.rest}
