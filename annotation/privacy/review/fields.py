"""What surrounds a conversation's text: metadata, personas, speakers and the contributor's answers."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from annotation.privacy.review.conversation import ReviewedConversation
from annotation.privacy.review.masked_text import Redaction
from datasets.masking.fields import is_pseudonym, pseudonym
from datasets.masking.tokens import PROPER_NOUN, WHOLE_CHAT

Change = Callable[[str], str]
_KEY_LIKE = re.compile(r"[\w-]{0,40}")


@dataclass
class Field:
    label: str
    holder: Any
    key: Any
    is_speaker: bool = False

    @property
    def text(self) -> str:
        return str(self.holder[self.key])


def fields_of(case: ReviewedConversation) -> list[Field]:
    """Every value that can be masked, in an order that both databases agree on."""
    fields = case.fields
    found = list(_leaves(fields, "meta", _("Metadata")))
    seen = set()
    for holder, key in _speaker_places(case):
        if holder[key] not in seen:
            seen.add(holder[key])
            found.append(Field(_("Speaker"), holder, key, is_speaker=True))
    for number, persona in enumerate(fields["personas"], 1):
        for key in ("lines", "attributes"):
            if key in persona:
                found += _leaves(persona, key, _("Persona %(number)d") % {"number": number})
    for answer in _contributor_answers(case):
        found += _leaves(answer, "value", f"{_('Contributor')} · {answer.get('question', '')}")
    for number, metas in enumerate(fields["replies"], 1):
        for reply in range(len(metas)):
            label = _("Turn %(number)d") % {"number": number}
            label += " · " + _("Alternative %(number)d") % {"number": reply} if reply else ""
            found += _leaves(metas, reply, label)
    return found


def ids_of(case: ReviewedConversation) -> dict[str, Field]:
    ids = {"conversation": Field(_("Conversation id"), case.fields, "name")}
    if (case.fields["contributor"] or {}).get("id"):
        ids["contributor"] = Field(_("Contributor id"), case.fields["contributor"], "id")
    return ids


def mask_id(case: ReviewedConversation, field: Field) -> None:
    """With the pseudonym that an import gives, so that a contributor has one in all their conversations."""
    if not is_pseudonym(field.text):
        field.holder[field.key] = pseudonym(field.text, case.conversation.dataset.salt)


def mask_stretch(case: ReviewedConversation, field: Field, start: int, end: int, token: str) -> None:
    old = field.text
    new = old[:start] + token + old[end:]
    if field.is_speaker:
        _rename_speakers(case, lambda name: new if name == old else name)
    else:
        field.holder[field.key] = new


def mask_words(case: ReviewedConversation, words: str, token: str) -> int:
    """Gives the number of places."""
    fields, change = case.fields, Redaction(words, token)
    _rename_speakers(case, change)
    for name in ("meta", "replies"):
        fields[name] = changed(fields[name], change, keys=True)
    for persona in fields["personas"]:
        for key in persona.keys() - {"speaker", "kind", "explicit"}:
            persona[key] = changed(persona[key], change, keys=True)
    for answer in _contributor_answers(case):
        answer["value"] = changed(answer["value"], change)
    ids = (
        [] if words.isdecimal() else [each for each in ids_of(case).values() if _is_in_id(change, each.text)]
    )
    for field in ids:
        mask_id(case, field)
    return change.places + len(ids)


def _is_in_id(change: Redaction, name: str) -> bool:
    spaced = re.sub(r"[_.+-]+|(?<=[a-z])(?=[A-Z])", " ", name)
    return not is_pseudonym(name) and any(map(change.phrases.places, (name, spaced)))


def mask_all(case: ReviewedConversation) -> None:
    """A persona keeps its number of lines, since answers point at them."""
    fields = case.fields
    _rename_speakers(case, lambda name: PROPER_NOUN)
    fields["meta"] = {}
    fields["replies"] = [[{} for _meta in metas] for metas in fields["replies"]]
    fields["personas"] = [
        {key: persona[key] for key in ("speaker", "kind", "explicit") if key in persona}
        | {"lines": [WHOLE_CHAT] * len(persona.get("lines") or ()), "attributes": {}}
        for persona in fields["personas"]
    ]
    for answer in _contributor_answers(case):
        answer["value"] = changed(answer["value"], mask_unless_key)


def mask_unless_key(text: str) -> str:
    """For an answer whose question is not known: one short word is taken for a choice."""
    return text if text.isascii() and _KEY_LIKE.fullmatch(text) else WHOLE_CHAT


def changed(value: Any, change: Change, *, keys: bool = False) -> Any:
    """A copy of any JSON value with its strings changed. With `keys`, also its keys and long numbers."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [changed(item, change, keys=keys) for item in value]
    if isinstance(value, dict):
        names = _distinct(value, change) if keys else {}
        return {names.get(key, key): changed(item, change, keys=keys) for key, item in value.items()}
    if keys and type(value) in (int, float) and len(str(value)) >= 5:
        return value if (new := change(str(value))) == str(value) else new
    return value


def _distinct(names: Iterable[str], change: Change) -> dict[str, str]:
    """Each name's new form, numbered where two would otherwise become one."""
    renamed = {name: change(name) for name in names}
    taken = {name for name, new in renamed.items() if new == name}
    for name, plain in renamed.items():
        number = 1
        while plain != name and renamed[name] in taken:
            number += 1
            renamed[name] = f"{plain} #{number}"
        taken.add(renamed[name])
    return renamed


def _rename_speakers(case: ReviewedConversation, change: Change) -> None:
    """Turns find their persona by the speaker's name, so both change together."""
    places = _speaker_places(case)
    renamed = _distinct((holder[key] for holder, key in places), change)
    for holder, key in places:
        holder[key] = renamed[holder[key]]


def _speaker_places(case: ReviewedConversation) -> list[tuple[Any, Any]]:
    speakers = case.fields["speakers"]
    in_turns: list[tuple[Any, Any]] = [(speakers, index) for index, name in enumerate(speakers) if name]
    return in_turns + [(persona, "speaker") for persona in case.fields["personas"] if persona.get("speaker")]


def _contributor_answers(case: ReviewedConversation) -> list[dict[str, Any]]:
    return [answer for answer in (case.fields["contributor"] or {}).get("answers", []) if "value" in answer]


def _leaves(holder: Any, key: Any, label: str) -> Iterator[Field]:
    value = holder[key]
    if isinstance(value, dict):
        for name in sorted(value):
            yield from _leaves(value, name, f"{label} · {name}")
    elif isinstance(value, list):
        for place in range(len(value)):
            yield from _leaves(value, place, label)
    elif value not in (None, "") and not isinstance(value, bool):
        yield Field(label, holder, key)
