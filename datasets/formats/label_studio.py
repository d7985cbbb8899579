"""Label Studio's JSON export: tasks whose data is a dialogue, with the labels that they were given."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from typing import Any

from datasets.formats.content_blocks import as_text
from datasets.formats.files.source import Source
from datasets.formats.label_studio_results import ANNOTATOR, RESOLVED, answers_of
from datasets.formats.records import BadRecord, Candidate, Note
from datasets.formats.structured import (
    Object,
    as_key,
    as_object,
    convert_each,
    filled,
    iso_time,
    known_role,
    make_turn,
    objects,
    records,
    rest,
    sample,
)

SCHEME = "label-studio"
_TEXT_KEYS = ("text", "content", "value", "message", "utterance")
_AUTHOR_KEYS = ("author", "role", "speaker", "from", "name")
_PLAIN_FIELDS = {
    "user": ("prompt", "question", "instruction", "user", "text"),
    "assistant": ("response", "answer", "reply", "completion", "output", "assistant"),
}


def recognises(source: Source) -> bool:
    return any(
        isinstance(task.get("data"), dict)
        and (task.keys() & {"annotations", "completions", "predictions"} or _is_unlabelled(task))
        for task in sample(source)
    )


def read(source: Source) -> Iterator[Candidate | Note]:
    return convert_each(records(source), partial(_conversations, {}))


def _is_unlabelled(task: Object) -> bool:
    return task.keys() <= {"id", "data", "meta"} and bool(_paragraphs(task["data"])[0])


def _conversations(people: dict[str, int], task: Object) -> Iterator[Object | str]:
    data = as_object(task.get("data"))
    turns, fields = _paragraphs(data)
    if not turns:
        turns, fields = _plain_turns(data)
    given = objects(task.get("annotations") or task.get("completions"), "annotations")
    done = [annotation for annotation in given if not annotation.get("was_cancelled")]
    if len(done) < len(given):
        yield "Cancelled annotations were left out, here and wherever else they occur."
    predictions = task["predictions"] if isinstance(task.get("predictions"), list) else []
    if not all(isinstance(item, dict) for item in predictions):
        yield "Predictions given by id alone were left out, here and wherever else they occur."
    labelled = [(item, False) for item in done] + [
        (item, True) for item in predictions if isinstance(item, dict)
    ]
    meta = filled(
        {
            # This is when Label Studio imported the task, so it only stands in for a time that is not known.
            "time": None if "turnmark_id" in data else iso_time(task.get("created_at")),
            **as_object(task.get("meta")),
            **rest(data, [*fields, "turnmark_id"]),
        }
    )
    # With the Chat tag each annotator holds a chat of their own, which carries on from the task's turns.
    chats: dict[str, Object] = {}
    for number, (item, is_model) in enumerate(labelled, 1):
        results = objects(item.get("result"), "An annotation's result")
        said = [result for result in results if result.get("type") == "chatmessage"]
        own = [_chat_turn(result) for result in said]
        whole = [*deepcopy(turns), *own]
        if not whole:
            continue
        chat = chats.setdefault(as_text(own), {"meta": dict(meta), "turns": whole, "annotations": []})
        regions = {
            str(result["id"]): len(turns) + index for index, result in enumerate(said) if "id" in result
        }
        answers, notes = answers_of(results, [turn["text"] for turn in whole], regions, fields)
        yield from notes
        annotator = (
            str(item.get("model_version") or "model") if is_model else _annotator(item, number, people)
        )
        if annotator == RESOLVED and not is_model:
            # Made from the other annotations, so as one more rater it would raise their agreement.
            chat.setdefault("resolutions", []).extend({"scheme": SCHEME, **answer} for answer in answers)
            continue
        about = {
            "time": iso_time(item.get("created_at")),
            "seconds": item.get("lead_time"),
            "gold": item.get("ground_truth") or None,
        }
        chat["annotations"].append(
            {
                "scheme": SCHEME,
                "annotator": annotator,
                "source": "model" if is_model else "imported",
                "meta": filled(about),
                "answers": answers,
            }
        )
    if not chats and not turns:
        raise BadRecord("data holds no dialogue, and no prompt or text")
    id = as_key(data.get("turnmark_id")) or as_key(task.get("id"))
    for number, chat in enumerate(chats.values() or [{"meta": meta, "turns": turns}], 1):
        yield {**chat, "id": f"{id}-{number}" if id and number > 1 else id}


def _annotator(annotation: Object, number: int, people: dict[str, int]) -> str:
    """Never a name or an address: annotators' names are not masked."""
    if pseudonym := as_key(annotation.get(ANNOTATOR)) or _exported_pseudonym(annotation):
        return pseudonym
    who = annotation.get("completed_by")
    if isinstance(who, dict):
        who = who.get("id") or who.get("email")
    key = as_key(who)
    if key is None:
        return f"unknown-{number}"
    if key.isdecimal():
        return f"{SCHEME}-{key}"
    return f"{SCHEME}-person-{people.setdefault(key.lower(), len(people) + 1)}"


def _exported_pseudonym(annotation: Object) -> str | None:
    """Only an import sets `import_id`. Without one, the name was typed there, or copied with the labels."""
    if annotation.get("import_id") is None:
        return None
    for result in objects(annotation.get("result"), "An annotation's result"):
        text = as_object(result.get("value")).get("text")
        if result.get("from_name") == ANNOTATOR and isinstance(text, list) and text:
            return as_key(text[0])
    return None


def _paragraphs(data: Object) -> tuple[list[Object], list[str]]:
    """Empty paragraphs stay, since labels point at paragraphs by number."""
    for field, items in data.items():
        if isinstance(items, list) and items and all(isinstance(item, dict) for item in items):
            text_key, author_key = _inner_keys(items)
            if text_key:
                return _paragraph_turns(items, text_key, author_key), [field]
    return [], []


def _inner_keys(items: list[Object]) -> tuple[str | None, str | None]:
    """A project may rename both. Then the text is the one that is longer."""
    keys = list({key: None for item in items for key, value in item.items() if isinstance(value, str)})
    keys.sort(key=lambda key: -sum(len(str(item.get(key))) for item in items))
    author = next((key for key in _AUTHOR_KEYS if key in keys), None)
    text = next((key for key in _TEXT_KEYS if any(key in item for item in items)), None)
    others = [key for key in keys if key not in (author, text)]
    if text is None and len(keys) > 1:
        text = others.pop(0)
    return text, author or (others[-1] if others else None)


def _paragraph_turns(items: list[Object], text_key: str, author_key: str | None) -> list[Object]:
    authors = [as_text(item.get(author_key or "")).strip().rstrip(":： ") for item in items]
    roles = [known_role(author) for author in authors]
    user = (
        None
        if "user" in roles
        else next((a for a, role in zip(authors, roles, strict=True) if not role), None)
    )
    turns = []
    for index, (item, author) in enumerate(zip(items, authors, strict=True)):
        is_user = author == user if any(authors) else index % 2 == 0
        role = roles[index] or ("user" if is_user else "assistant")
        speaker = None if author_key == "role" else author or None
        turns.append(
            make_turn(
                role, as_text(item.get(text_key)), rest(item, (text_key, author_key or "")), speaker=speaker
            )
        )
    return turns


def _plain_turns(data: Object) -> tuple[list[Object], list[str]]:
    turns, fields = [], []
    for role, names in _PLAIN_FIELDS.items():
        for key, value in data.items():
            if key.lower() in names and isinstance(value, str) and value.strip():
                turns.append(make_turn(role, value))
                fields.append(key)
                break
    return turns, fields


def _chat_turn(result: Object) -> Object:
    message: Any = as_object(as_object(result.get("value")).get("chatmessage"))
    role = known_role(message.get("role"))
    if role is None:
        raise BadRecord("A chatmessage has no known role")
    return make_turn(role, as_text(message.get("content")), {"time": iso_time(message.get("createdAt"))})
