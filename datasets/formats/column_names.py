"""The names that people give to a chat table's columns, likeliest first."""

import re

from datasets.formats.files.csv_reader import column_key

_CHATS = "conversation conv convo dialogue dialog chat thread session transcript discussion ticket case"
_IDS = " ".join(
    chat + id for id in ("id", "uuid", "no", "number", "num", "key", "idx", "hash") for chat in _CHATS.split()
)
TIMES = "timestamp createdat createtime created datetime sentat sent time ts date senddate zeit datum fecha"
# Columns of true and false, and the role that true stands for.
FLAGS = {"isuser": "user", "ishuman": "user", "fromuser": "user", "inbound": "user"} | dict.fromkeys(
    ("isbot", "isassistant", "isai", "frombot"), "assistant"
)
# These name a conversation only if they do not name each row.
LOOSE_IDS = "id uuid participantid participant userid subjectid subject pid title"

RATERS = ("rater", "annotator", "coder", "judge", "reviewer", "evaluator", "labeler", "labeller")

NAME_MODELS = "To compare several models' replies, put the word “model” after each one's name in the header."

_NAMES = {
    "conversation": f"{_IDS} cid {_CHATS} gespräch conversación 会话id 对话id {LOOSE_IDS}",
    "role": "role authorrole senderrole speakerrole messagerole sendertype authortype speakertype usertype"
    " rolle rol rôle 角色"
    f" {' '.join(FLAGS)} from sender speaker author"
    " who actor party direction agent"
    " participant sprecher 说话人 type messagetype source user name username",
    "text": "text content message utterance messagetext messagecontent utterancetext turntext msg body"
    " messagebody messages conversations conversation dialogue dialog transcript chat chatlog turns history"
    " value line sentence said comment texte texto nachricht mensaje inhalt 内容 文本 消息",
    "speaker": "speaker speakername name sendername authorname author sender character username displayname",
    "order": "turn turnindex turnnumber turnno turnnum turnidx turnid order sequence seq position step"
    f" messageindex messagenumber messageno utteranceindex utteranceidx round {TIMES} 时间 index idx",
    "prompt": "prompt userprompt usermessage userinput userquery userquestion usertext userutterance"
    " humanmessage prompttext question questiontext instruction query request input human user customer q"
    " frage pregunta 问题 提问 message context",
    "reply": "response reply answer completion output assistantresponse assistantmessage assistantreply"
    " botresponse botreply botmessage airesponse aireply modelresponse modeloutput modelanswer llmresponse"
    " chatgptresponse gptresponse responsetext answertext assistant bot chatbot ai chatgpt gpt agent a chosen"
    " antwort respuesta réponse 回答 回复",
    "system": "system systemprompt systemmessage systeminstruction systeminstructions",
}
NAMES = {part: names.split() for part, names in _NAMES.items()}
_EVERY_NAME = {name for names in NAMES.values() for name in names}
# These make no row a header.
NAMES["rater"] = [rater + end for end in ("id", "", "name", "no", "number") for rater in RATERS]
NAMES["history"] = [
    *(chat + "history" for chat in ("", "chat", "conversation", "dialogue", "dialog", "message")),
    *(chat + "context" for chat in ("", "conversation", "dialogue", "dialog")),
    *("previousturns", "previousmessages", "priorturns", "历史"),
]
_SAYS_SOMETHING = {*NAMES["text"], *NAMES["prompt"], *NAMES["reply"]}
_SURVEY_NAMES = {"startdate", "enddate", "recordeddate", "responseid", "respondentid", "collectorid"}
_TEXTS = set(NAMES["text"])


def title_key(title: str) -> str:
    """`Message (English)` is a message."""
    return column_key(re.sub(r"(?<=\w)\s*[(\[].*[)\]]\s*$", "", title)) if len(title) < 80 else ""


def first_exchange(keys: list[str]) -> dict[str, int]:
    """The places of prompt_1 and response_1, where prompt_2 and response_2 or the like follow."""
    steps = sorted((*_step(key), place) for place, key in enumerate(keys))
    first: dict[str, int] = {}
    for part in ("prompt", "reply"):
        found = [(step, NAMES[part].index(name), place) for step, name, place in steps if name in NAMES[part]]
        # A bare "user" or "context" beside prompt_1 is something else.
        numbered = {rank for (count, _), rank, _ in found if count}
        if found := [each for each in found if each[1] in numbered]:
            first[part] = min(found)[2]
    later = later_exchanges(keys, first)
    return first if later and first["reply"] != later[0][1] else {}


def later_exchanges(keys: list[str], places: dict[str, int]) -> tuple[tuple[int, int], ...]:
    """Pairs of columns such as followup_prompt and followup_response, or prompt_2 and response_2."""
    if not {"prompt", "reply"} <= places.keys():
        return ()
    found: dict[tuple[int, bool], dict[str, int]] = {}
    for place, key in enumerate(keys):
        step, name = _step(key)
        if place not in places.values() and step > _step(keys[places["prompt"]])[0]:
            for part in ("prompt", "reply"):
                if name in NAMES[part] or (part == "prompt" and key.startswith("followup") and not name):
                    found.setdefault(step, {}).setdefault(part, place)
    return tuple((pair["prompt"], pair["reply"]) for _, pair in sorted(found.items()) if len(pair) == 2)


def _step(key: str) -> tuple[tuple[int, bool], str]:
    """Where a column's exchange comes in its row, and the rest of the column's name."""
    number = re.search(r"\d{1,3}", key)
    word = re.search("second|third|followup|next", key)
    count = int(number[0]) if number else {"second": 2, "third": 3}.get(word[0], 1) if word else 0
    name = re.sub(r"(?:turn|round)?\d{1,3}|second|third|followup|next", "", key)
    return (count, bool(word)), name


def is_survey_header(cells: list[str]) -> bool:
    """A survey calls its questions Q1 and Q2, so only the tool's own columns show its header."""
    return len(_SURVEY_NAMES.intersection(map(title_key, cells))) > 1


def continues_header(cells: list[str], titles: list[str]) -> bool:
    """Survey tools put each question's wording, and their own ids for it, in rows under the header."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    restated = sum(
        bool(key := column_key(title)) and len(cell) < 80 and column_key(cell) == key
        for cell, title in zip(cells, titles, strict=False)
    )
    # The wording may be in any language, but a response has a date.
    dates = [cell for cell, title in zip(cells, titles, strict=False) if title_key(title) == "startdate"]
    if is_survey_header(titles) and dates and re.fullmatch(r"\D{4,}", dates[0].strip()):
        return True
    return is_import_ids(cells) or (restated > 1 and cells != titles) or "Open-Ended Response" in filled


def is_import_ids(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    return sum(bool(re.match(r"""\s*\{\s*["']ImportId["']""", cell)) for cell in filled) * 2 > len(filled)


def header_score(cells: list[str]) -> int:
    """How many cells are well-known column names. Two make a header."""
    titles = [title_key(cell) for cell in cells if not cell.rstrip().endswith(("?", "!", ".", ":"))]
    keys = set(titles) & _EVERY_NAME
    if len(titles) > 3 and any(key.endswith("2") for key in titles) and first_exchange(titles):
        return len(keys) + 2
    # "user,a" may be a turn of a table with no header.
    if not keys & _SAYS_SOMETHING or (not keys & _TEXTS and len(keys & {"a", "q"}) == 1):
        return min(len(keys), 1) if len(keys) < 3 else len(keys)
    return len(keys)
