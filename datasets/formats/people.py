"""Who had a conversation: the names under which files give that person's id, and what counts as one."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from datasets.formats.column_names import title_key
from datasets.formats.records import MAX_NAME_LENGTH, ConversationRecord
from datasets.formats.speakers import known_role
from datasets.formats.storable_text import printable

PLATFORM = re.compile(
    r"prolific|m[\W_]?turk|turker|mechanical[\W_]?turk|turk[\W_]?(?:prime|id)|cloud[\W_]?research"
    r"|clickworker|toloka|microworkers|crowdflower|(?<![a-z])(?:amt|sona)(?![a-z])",
    re.IGNORECASE,
)
# What else a platform gives ids to.
NOT_A_PERSON = re.compile(r"study|hit(?:type|set)?id|project|batch|task|requester|workspace|completion")

# Likeliest first. A platform's own id, under any name, comes before them all.
_NAMES = (
    "contributorid contributor participantid participant participantcode participantnumber participantno"
    " personid respondentid respondent subjectid workerid donorid userid useruuid userhash enduserid"
    " customerid studentid patientid pid accountid authorid senderid email emailaddress useremail"
    " participantemail recipientemail person username user worker student"
)
_RANKS = {name: rank for rank, name in enumerate(_NAMES.split(), 1)}
_PERSONS_ID = re.compile(
    r"(?:user|person|participant|respondent|contributor|worker|donor|customer|client|member|student|patient"
    r"|employee|author|sender|account|owner)(?:uu)?ids?$"
)
_NOBODY = re.compile(
    r"(?i)n/?a|nan|null|none|nil|undefined|unknown|anon(?:ymous)?|guest|\[?(?:deleted|removed)]?|\W*"
    r"|.*(?:\{\{%|\$\{|\[MASKED: ).*"
)


def person_id(value: Any) -> str | None:
    """None for a blank, a placeholder or a role's name, which would make one person of many."""
    if type(value) not in (str, int, float):
        return None
    id = value.strip() if isinstance(value, str) else str(value).removesuffix(".0")
    is_id = len(id) <= MAX_NAME_LENGTH and "\n" not in id and not _NOBODY.fullmatch(id)
    # "A" and "user7" are roles in a transcript, but people here.
    return id if is_id and not (len(id) > 1 and id.isalpha() and known_role(id)) else None


def named_person(name: str) -> str:
    """The id that someone typed for a file's person. Raises ValueError with words to show."""
    name = name.strip()
    if len(name) > MAX_NAME_LENGTH or printable(name) != name:
        raise ValueError(f"The person's id must be one line of at most {MAX_NAME_LENGTH} characters.")
    return name


def is_short_id(value: str) -> bool:
    return value.count(" ") < 4 and not value.endswith(("?", "!"))


def person_titles(titles: Iterable[str]) -> list[str]:
    """Those that name a person's id, likeliest first."""
    keys = {title: title_key(title) for title in titles}
    ranks = {}
    for title, key in keys.items():
        if key in _RANKS:
            ranks[title] = _RANKS[key]
        elif PLATFORM.search(title) and re.search(r"(?i)id(?![a-z])", title):
            if not NOT_A_PERSON.search(key) and not re.search("session|submission|assignment", key):
                ranks[title] = 0
        elif key == "responseid" and "startdate" in keys.values():
            # In a survey's export, a response is one person's. Elsewhere it is a model's.
            ranks[title] = len(_RANKS) + 1
    return sorted(ranks, key=ranks.__getitem__)


@lru_cache(maxsize=4096)
def names_a_person(key: str) -> bool:
    """Whether its value is somebody's id, even if not that of the person who had the conversation."""
    return bool(person_titles([key]) or _PERSONS_ID.search(title_key(key)))


def person_in_metadata(record: ConversationRecord) -> str | None:
    first = next((turn["meta"] for turn in record["turns"] if turn["role"] == "user"), {})
    for meta in (record["meta"], first):
        fields = dict(_fields(meta))
        for title in person_titles(fields):
            if (id := person_id(fields[title])) and is_short_id(id):
                return id
    return None


def _fields(meta: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """With those one level down, as in {"metadata": {"user_id": 7}} and {"user": {"id": 7}}."""
    for key, value in meta.items():
        if isinstance(value, dict):
            yield from ((f"{key} id" if inner == "id" else inner, item) for inner, item in value.items())
    yield from meta.items()
