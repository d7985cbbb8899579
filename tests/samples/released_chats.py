"""Files as other tools write them, each with one person's chats."""

import json

STORY = "I pilot ships into the harbour at night, and lately I have not been able to sleep before a shift."
CHAT_ID = "67a1f3c2-9b4e-8001-a5d7-3c1e9f20b846"


def chatgpt(*texts, id=CHAT_ID, updated=1_700_000_100):
    """One conversation, whose first reply comes after a write to ChatGPT's memory."""
    messages = [
        {"author": {"role": ("user", "assistant")[at % 2]}, "text": text} for at, text in enumerate(texts)
    ]
    messages.insert(1, {"author": {"role": "assistant"}, "recipient": "bio", "text": "Sleeps badly."})
    mapping = {
        f"m{at}": {
            "parent": f"m{at - 1}" if at else None,
            "message": message | {"content": {"content_type": "text", "parts": [message["text"]]}},
        }
        for at, message in enumerate(messages)
    }
    about = {"title": "Sleep", "create_time": 1_700_000_000, "update_time": updated}
    return {"id": id, **about, "mapping": mapping, "current_node": f"m{len(messages) - 1}"}


def one_line(*conversations):
    return json.dumps(conversations).encode()


_CLAUDE = {
    "uuid": CHAT_ID,
    "name": "Sleep",
    "account": {"uuid": "0b9d6c1e-2f43-4a77-9c58-d1e2a3b4c5f6"},
    "chat_messages": [{"sender": "human", "text": STORY}, {"sender": "assistant", "text": "Since when?"}],
}
# Each with the fingerprint that release 0.1.0 gave its first conversation under the salt "salt".
AS_RELEASED = {
    "chatgpt.json": (one_line(chatgpt(STORY, "Since when?")), "5300dff8e0de0ddba0bd89575a0ca946a3910cfb"),
    "claude.json": (one_line(_CLAUDE), "07ab66463574725a1a07bd18d046c061d34cb5a3"),
    "turns.csv": (
        b"conversation_id,PROLIFIC_PID,role,text\n"
        b"c1,5f3a9c1e7b2d4e6f8a0b1c2d,user,Hello\nc1,5f3a9c1e7b2d4e6f8a0b1c2d,assistant,Hi\n",
        "0b42cf24544056ba43d21dfc3e12a9375d72f068",
    ),
    "exchanges.csv": (
        b"email,prompt,response\nIda@example.org,Hello,Hi\n",
        "4eaad0b6d69acaaccb2fa7a7a544f0be08dff0dd-1",
    ),
    "messages.jsonl": (
        b'{"user_id": "u7", "messages": [{"role": "user", "content": "Hello"}]}\n',
        "4d36f7d763cf0f8ae16118285bf8d4d7162b6271-1",
    ),
}
