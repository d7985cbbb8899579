"""The masks that a participant adds, kept as steps for undo, and their repeats in what they write.

Hashes find the repeats where the words may not be kept.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from annotation.labelling.answers.free_text import texts_in
from annotation.models.collections import ANSWERABLE, ChatState, DonatedChat, DonorProfile
from annotation.models.studies import Participation
from annotation.privacy.erasure.vacuum import vacuum_on_commit
from annotation.privacy.review.masked_text import MaskedText
from annotation.schemes.catalogue import scheme_of
from annotation.studies.collections.donation.uploads import lock_at_work
from common.refusal import Refusal
from datasets.erased_phrases import ErasedPhrases, hash_phrase
from datasets.masking.phrases import Phrases, joined, plain
from datasets.masking.spans import Rewrite, Span
from datasets.masking.tokens import ANY_TOKEN, USER_CONTENT, WHOLE_CHAT, WHOLE_PROMPT, WHOLE_RESPONSE

_SENTENCE_END = re.compile(r"(?<=[.!?…؟।])[\"'”’)*_]*\s+|[。！？\n]")


def sentences_of(role: str, passage: str) -> Iterator[str]:
    """The passage and its sentences, cut at masks, since a paste may have what a mask covers.

    A model's shortest lines are headings and list items, such as "English", which say nothing by themselves.
    """
    is_own = role == "user"
    for sentence in {passage, *_SENTENCE_END.split(passage)}:
        parts = ANY_TOKEN.split(sentence)
        is_whole = len(parts) == 1 and (is_own or sentence == passage)
        fewest = 1 if is_whole else 2 if is_own else 3
        for part in parts:
            words = re.findall(r"[\u2e80-\ud7ff]|\w+", part)
            if len(words) >= fewest and len("".join(words)) >= 3:
                yield part


def _key(profile: DonorProfile) -> str:
    """From the server's secret, so that the database alone cannot confirm a guess."""
    return salted_hmac("donor's hidden words", profile.pk.hex, algorithm="sha256").hexdigest()


def hashes_with(profile: DonorProfile, phrases: Iterable[str]) -> list[str]:
    """Those that the profile has, and those of the phrases."""
    key = _key(profile)
    return sorted({*profile.hidden_hashes, *(hash_phrase(phrase, key) for phrase in phrases)} - {""})


class Repeats:
    """Masks the phrases, the sentences and what the profile has hashes of, in a text it is called with."""

    def __init__(
        self, profile: DonorProfile, phrases: Collection[str] = (), sentences: Collection[str] = ()
    ) -> None:
        self._phrases = Phrases(phrases)
        self._hashed = ErasedPhrases(_key(profile), frozenset(hashes_with(profile, sentences)))

    def __call__(self, text: str) -> str:
        places = self._phrases.places_round_masks(text)
        places += [(span.start, span.end) for span in self._hashed(text)]
        # An address goes whole if it is touched, since masking would not know what was left of it.
        places += [
            run.span()
            for run in re.finditer(r"\S+", ANY_TOKEN.sub(lambda token: "0" * len(token[0]), text))
            if any(sign in run[0] for sign in ("@", "/", "www."))
            and any(start < run.end() and run.start() < end for start, end in places)
        ]
        return Rewrite(text, [Span(start, end, "", USER_CONTENT) for start, end in joined(places)]).text


MOST_HIDINGS = 500
# A longer stretch is sought in their answers by its sentences, and a shorter one is too common.
REPEATABLE = range(3, 201)
_MID_SENTENCE_WORD = re.compile(r"(?:(?<=[\w,;] )|(?<=[(\"“]))[^\W\d_]{3,}")

# One of {"chat": True}, {"turn"}, {"turn", "start", "end"} and {"words"}.
Hiding = dict[str, Any]


@dataclass
class Hidden:
    # As others will see them, with no trace of what the masks cover.
    turns: list[Any]
    # The phrases that they typed or selected.
    words: list[str]
    # The selections and messages that they hid, each with its role.
    passages: list[tuple[str, str]]

    @property
    def sentences(self) -> set[str]:
        return {sentence for passage in self.passages for sentence in sentences_of(*passage)}

    def sought_in(self, answers: list[str]) -> set[str]:
        """Their phrases, and the names in their passages that the chat shows nowhere else.

        A name is a word that they capitalised in mid-sentence, here or in the answers. A model's capitals
        say nothing, since it gives them to headings.
        """
        own = _joined([*answers, *(text for role, text in self.passages if role == "user")])
        names = {word for word in _MID_SENTENCE_WORD.findall(own) if word[0].isupper()}
        gone = _words_in(text for _role, text in self.passages) - _words_in(t["text"] for t in self.turns)
        return {*self.words, *(name for name in names if plain(name) in gone)}


def _joined(texts: Iterable[str]) -> str:
    return ANY_TOKEN.sub("0", "\n".join(texts))


def _words_in(texts: Iterable[str]) -> set[str]:
    return set(re.findall(r"\w+", plain(_joined(texts))))


def apply_hidings(turns: list[Any], hidings: list[Hiding]) -> Hidden:
    texts = [
        MaskedText(index, 0, turn["text"], [m | {"was": m["token"], "inner": []} for m in turn["masks"]])
        for index, turn in enumerate(turns)
    ]
    highest: Counter[str] = Counter()
    for mask in (mask for turn in turns for mask in turn["masks"]):
        highest[mask["kind"]] = max(highest[mask["kind"]], mask.get("entity", 0))
    numbers: dict[str, int] = {}

    def number(kind: str, was: str) -> int:
        return numbers.setdefault(was.casefold(), highest[kind] + len(numbers) + 1)

    words, passages = [], []
    for hiding in hidings:
        if "words" in hiding:
            words.append(hiding["words"])
            for text in texts:
                for start, end in reversed(text.places_of(Phrases([hiding["words"]]))):
                    text.cover(start, end, USER_CONTENT, number)
        elif "start" in hiding:
            text = texts[hiding["turn"]]
            covered = text.text[hiding["start"] : hiding["end"]]
            passages.append((turns[text.turn]["role"], covered))
            words += [part for part in map(str.strip, ANY_TOKEN.split(covered)) if len(part) in REPEATABLE]
            text.cover(hiding["start"], hiding["end"], USER_CONTENT, number)
        elif "turn" in hiding:
            text = texts[hiding["turn"]]
            token = WHOLE_PROMPT if turns[text.turn]["role"] == "user" else WHOLE_RESPONSE
            passages.append((turns[text.turn]["role"], turns[text.turn]["text"]))
            text.cover(0, len(text.text), token, number)
        else:
            passages += [(turn["role"], turn["text"]) for turn in turns]
            for text in texts:
                text.cover(0, len(text.text), WHOLE_CHAT, number)
    shown = [
        turn | {"text": text.text, "masks": [_bare(mask) for mask in text.masks]}
        for turn, text in zip(turns, texts, strict=True)
    ]
    return Hidden(shown, words, passages)


def typed_in(chats: Iterable[DonatedChat]) -> list[str]:
    """The phrases that they hid everywhere."""
    return [each["words"] for chat in chats for each in chat.hidings if "words" in each]


def hashes_of_hidden(
    profile: DonorProfile, chats: Sequence[DonatedChat], more: Iterable[str] = ()
) -> list[str]:
    """What must still leave their texts when these chats are gone."""
    scheme = scheme_of(profile.participation.study.batch.scheme)
    rows = (profile, *profile.participation.donated_chats.all())
    written = [text for row in rows for text in texts_in(scheme, row.answers or row.draft)]
    phrases = set(more)
    for chat in (chat for chat in chats if chat.hidings):
        hidden = apply_hidings(chat.turns, chat.hidings)
        phrases |= (hidden.sought_in(written) - set(typed_in([chat]))) | hidden.sentences
    return hashes_with(profile, phrases)


@transaction.atomic
def drop_chat(participation: Participation, chat: DonatedChat) -> None:
    """What they hid in it stays hidden elsewhere, and the time that they spent on it stays on record."""
    lock_at_work(participation)
    dropped = participation.donated_chats.filter(pk=chat.pk).exclude(state=ChatState.GIVEN)
    profile, chats = DonorProfile.objects.get(participation=participation), list(dropped)
    # These stay as words, so that the last check can list them with an undo.
    profile.hidden_words = list(dict.fromkeys(profile.hidden_words + typed_in(chats)))
    profile.hidden_hashes = hashes_of_hidden(profile, chats)
    profile.dropped_seconds += sum(each.active_seconds for each in chats)
    profile.preview, profile.preview_digest = None, ""
    profile.save()
    dropped.delete()
    vacuum_on_commit()


def _bare(mask: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mask.items() if key not in ("was", "inner")}


def _lock(participation: Participation, chat: DonatedChat, version: int) -> DonatedChat:
    lock_at_work(participation)
    open_states = (ChatState.CHECKING, *ANSWERABLE)
    fresh = participation.donated_chats.filter(pk=chat.pk, state__in=open_states, version=version).first()
    if fresh is None:
        raise Refusal(_("This chat has changed since the page was drawn. Check it, and try again."))
    return fresh


def _set_hidings(chat: DonatedChat, hidings: list[Hiding]) -> None:
    chat.hidings, chat.version, chat.state = hidings, chat.version + 1, ChatState.CHECKING
    chat.save(update_fields=["hidings", "version", "state"])


def check_words(words: str) -> None:
    if ANY_TOKEN.search(words) or not words.strip():
        raise Refusal(_("Type the words themselves, with no mask among them."))


@transaction.atomic
def hide(participation: Participation, chat: DonatedChat, hiding: Hiding, *, version: int) -> bool:
    """Offsets are code points into the text as it stood at `version`. Gives whether the text changed.

    Words that the chat does not show are taken too: they may lie under a mask, and stand in an answer.
    """
    chat = _lock(participation, chat, version)
    if len(chat.hidings) >= MOST_HIDINGS and "chat" not in hiding:
        raise Refusal(_("This chat has as many masks as it can take. Hide all of it, or drop it."))
    texts = [turn["text"] for turn in apply_hidings(chat.turns, chat.hidings).turns]
    if "words" in hiding:
        check_words(hiding["words"])
    if "turn" in hiding and not 0 <= hiding["turn"] < len(texts):
        raise Refusal(_("The chat has no such message."))
    if "start" in hiding and not 0 <= hiding["start"] < hiding["end"] <= len(texts[hiding["turn"]]):
        raise Refusal(_("Select the words to hide, inside one message."))
    _set_hidings(chat, [*chat.hidings, hiding])
    return texts != [turn["text"] for turn in apply_hidings(chat.turns, chat.hidings).turns]


@transaction.atomic
def undo_hiding(participation: Participation, chat: DonatedChat, *, version: int) -> None:
    chat = _lock(participation, chat, version)
    _set_hidings(chat, chat.hidings[:-1])


@transaction.atomic
def approve_masks(participation: Participation, chat: DonatedChat, *, version: int) -> DonatedChat:
    chat = _lock(participation, chat, version)
    chat.state = ChatState.REPORTING if chat.answers is None else ChatState.READY
    chat.save(update_fields=["state"])
    return chat
