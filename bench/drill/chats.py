"""Made-up chats with two marks in every turn: a word that no log may hold, and an address to be masked."""

import json
import re

from bench.study import chats

CHAT_WORD = "zebrafish"
PRIVATE_DOMAIN = "heronmail.net"
_ADDRESS = re.compile(rf"\S+@{re.escape(PRIVATE_DOMAIN)}|\[MASKED[^\]]*\]")

# A conversation's id, and the text of its turns.
Chat = tuple[str, list[str]]


def marked_chats(count: int, turns: int, seed: int) -> list[Chat]:
    return [
        (
            chat["id"],
            [
                f"The {CHAT_WORD} is at keeper{number}@{PRIVATE_DOMAIN} now. {t['text'][:40]}"
                for t in chat["turns"]
            ],
        )
        for number, chat in enumerate(chats(count, turns, seed))
    ]


def as_file(conversations: list[Chat]) -> bytes:
    records = (
        {
            "id": name,
            "turns": [{"role": ("user", "assistant")[i % 2], "text": t} for i, t in enumerate(texts)],
        }
        for name, texts in conversations
    )
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def without_addresses(chat: Chat) -> Chat:
    """The same for a conversation before and after masking."""
    return chat[0], [_ADDRESS.sub("@", text) for text in chat[1]]
