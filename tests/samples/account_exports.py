"""Account exports for both the readers and the donation page. No word with UNSEEN in it may be read."""

import html
import io
import json
import zipfile


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, str | bytes) else json.dumps(content))
    return packed.getvalue()


def chatgpt(id, *messages):
    mapping = {}
    for number, message in enumerate(messages):
        if isinstance(message, str):
            content = {"content_type": "text", "parts": [message]}
            message = {"author": {"role": ("user", "assistant")[number % 2]}, "content": content}
        mapping[str(number)] = {"parent": str(number - 1), "message": message}
    return {"id": id, "mapping": mapping, "current_node": str(len(messages) - 1)}


def activity(title, minute, *replies, chats=(), **more):
    entry = {"header": "Gemini Apps", "title": title, "products": ["Gemini Apps"]}
    entry["time"] = f"2026-01-05T10:{minute:02}:00.000Z"
    if replies:
        entry["safeHtmlItem"] = [{"html": reply} for reply in replies]
    if chats:
        entry["details"] = [{"url": f"https://gemini.google.com/app/{chat}"} for chat in chats]
    return entry | more


def webui(id, user, *messages, **more):
    history = {}
    for number, message in enumerate(messages):
        message = {"content": message} if isinstance(message, str) else message
        role, parent = ("user", "assistant")[number % 2], f"m{number - 1}" if number else None
        history[f"m{number}"] = {"role": role, "parentId": parent, "timestamp": 1700000000} | message
    chat = {"history": {"messages": history, "currentId": f"m{len(messages) - 1}"}} | more
    return {"id": id, "user_id": user, "title": "Tea", "chat": chat, "created_at": 1700000000}


def folded_tool(name, arguments, result):
    arguments, result = (html.escape(json.dumps(value)) for value in (json.dumps(arguments), result))
    return (
        f'<details type="tool_calls" done="true" name="{name}" arguments="{arguments}" result="{result}">\n'
        "<summary>Tool Executed</summary>\n</details>\n"
    )


UPLOAD = [chatgpt("upload", "UNSEEN upload", "UNSEEN reply")]
UPLOADS = zipped({"conversations.json": UPLOAD, "diary.txt": "User: UNSEEN\nAssistant: UNSEEN\n" * 2})
REPORT = {"report_message": {"content": {"parts": ["Two minutes.\ue200cite\ue202turn0\ue201"]}}}
WIDGET = {
    "author": {"role": "tool", "name": "api_tool.call_tool"},
    "content": {"content_type": "text", "parts": ["UNSEEN session"]},
    "metadata": {
        "is_visually_hidden_from_conversation": True,
        "chatgpt_sdk": {"widget_state": json.dumps(REPORT | {"plan": "UNSEEN"})},
    },
}
CANVAS = 'Here:\n\n:::writing{variant="email" id="38274" subject="Tea"}\nDear all,\n\ncome.\n:::\n\nShorter?'
MANIFEST = {"data_files": [{"category": "conversations", "export_url": "https://example.org/UNSEEN"}]}
MARKED = (
    "<p>10<sup>-3</sup> H<sub>2</sub>O e<sup>x+1</sup> a<sub>n</sub> <del>a</del> <s>b</s> <strike>c</strike>"
    ' <q>d</q> <kbd>e</kbd></p><ul><li><input type="checkbox" checked> f</li></ul><pre>x<sup>2</sup></pre>'
    "<details><summary>g</summary>h</details><dl><dt>i</dt><dd>j</dd></dl>"
)
MARKED_TEXT = (
    '10⁻³ H₂O e^(x+1) a_(n) ~~a~~ ~~b~~ ~~c~~ "d" `e`\n\n- [x] f\n\n```\nx²\n```\n\ng\n\nh\n\ni\n:   j'
)
GEMINI = [
    activity("Gave feedback: UNSEEN", 9),
    activity("Created Gemini Canvas titled UNSEEN", 8, subtitles=[{"name": "UNSEEN"}]),
    activity("Branched And oolong?", 7, MARKED, chats=["b2"]),
    activity(
        "Eingegebener Prompt: Frage: wo?",
        6,
        '<h2>Hier</h2>\n<ol><li><p><strong>a_b</strong> &amp; c</p><ul><li><img src="UNSEEN.png">'
        "</li></ul></li></ol>\n<pre><code>if a &lt; b:\n    go()\n</code></pre>",
        locationInfos=[{"name": "UNSEEN"}],
    ),
    activity("Prompted And black?", 5, "<p>Four.</p>", "<p>Five.</p>", chats=["a1"]),
    activity("Prompted ", 4, "<p>Green tea.</p>", chats=["a1", "b2"], attachedFiles=["UNSEEN.png"]),
]
GEMINI_CHATS = [
    ["Frage: wo?", "## Hier\n\n1. **a_b** & c\n\n   - [image]\n\n```\nif a < b:\n    go()\n```"],
    ["[file]", "Green tea.", "And black?", "Four."],
    ["[file]", "Green tea.", "And oolong?", MARKED_TEXT],
]
WEBUI = [
    webui(
        "w1",
        "UNSEEN-1",
        {"content": "", "files": [{"type": "file", "file": {"data": {"content": "UNSEEN"}}}]},
        {
            "content": '<details type="reasoning">\n<summary>Thought</summary>\n> UNSEEN\n</details>\n'
            + folded_tool("search_memories", {"query": "UNSEEN"}, "UNSEEN")
            + "Let me look.\n"
            + folded_tool("brew_time", {"tea": "green"}, "120 > 60")
            + "Two minutes.",
            "userContext": "UNSEEN",
            "sources": [{"document": ["UNSEEN"]}],
            "annotation": {"rating": -1, "comment": "Too short"},
        },
        params={"system": "UNSEEN"},
    ),
    webui(
        "w2",
        "UNSEEN-2",
        "What is <think> for?",
        "<think>UNSEEN</think>\nThinking.",
        "And then?",
        {
            "content": "",
            "output": [
                {"type": "reasoning", "content": [{"type": "output_text", "text": "UNSEEN"}]},
                {"type": "function_call", "call_id": "c", "name": "view_chat", "arguments": "UNSEEN"},
                {"type": "function_call_output", "call_id": "c", "output": "UNSEEN"},
                {"type": "message", "content": [{"type": "output_text", "text": "A reply."}]},
            ],
        },
    ),
]


def portal(method):
    first = {"conversations-000.json": [chatgpt("a", "One?", "Yes.")], "notes.json": UPLOAD}
    second = {"conversations-001.json": [chatgpt("b", "Two?", "No.")], "own/conversations.json": UPLOAD}
    files = {
        "User Online Activity/Conversations_ab-chatgpt-0001.zip": zipped(first),
        "User Online Activity/Conversations_ab-chatgpt-0002.zip": zipped(second),
        "User Online Activity/Files_ab-files-0001.zip": UPLOADS,
        "User Profile/tickets.csv": "role,text\nuser,UNSEEN\nassistant,UNSEEN\n",
    }
    return zipped(files, method)


def takeout(folder):
    return {
        f"{folder}/MeineAktivitäten.json": GEMINI,
        f"{folder}/old-0123456789abcdef.json": [activity("Prompted UNSEEN", 1, "UNSEEN")],
        f"{folder}/conversations-0123456789abcdef.zip": UPLOADS,
    }


_CLAUDE = [{"chat_messages": [{"sender": "human", "text": "Hi"}, {"sender": "assistant", "text": "Hello"}]}]
_LISTED = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
# For each file, its content and what the person and the assistant said in each chat.
SAMPLES = {
    "portal.zip": (portal(zipfile.ZIP_DEFLATED), [["One?", "Yes."], ["Two?", "No."]]),
    "stored.zip": (portal(zipfile.ZIP_STORED), [["One?", "Yes."], ["Two?", "No."]]),
    "research.json": (
        json.dumps(
            [chatgpt("r", "Report?", WIDGET), chatgpt("c", ":::writing{}\nMine\n:::", CANVAS)]
        ).encode(),
        [
            ["Report?", "Two minutes."],
            [":::writing{}\nMine\n:::", "Here:\n\nTea\n\nDear all,\n\ncome.\n\nShorter?"],
        ],
    ),
    "claude.zip": (
        zipped(
            {
                "manifest.json": MANIFEST,
                "conversations-000.zip": zipped({"conversations.json": _CLAUDE}),
                "projects-000.zip": UPLOADS,
            }
        ),
        [["Hi", "Hello"]],
    ),
    "MyActivity.json": (json.dumps(GEMINI).encode(), GEMINI_CHATS),
    "takeout.zip": (
        zipped(takeout("Takeout/Meine Aktivitäten/Gemini-Apps") | {"Takeout/Drive/a/b/chats.json": UPLOAD}),
        GEMINI_CHATS,
    ),
    "folder.zip": (zipped(takeout("Gemini-Apps")), GEMINI_CHATS),
    "scripted.json": (
        json.dumps({"chat": {"models": ["small"], "messages": _LISTED}}).encode(),
        [["Hi", "Hello"]],
    ),
    "chat-export-1.json": (
        json.dumps(WEBUI).encode(),
        [
            ["[file]", "Let me look.\n\nTwo minutes."],
            ["What is <think> for?", "Thinking.", "And then?", "A reply."],
        ],
    ),
}
# For each file with no chats: its content, words of the reader's refusal, and the donation page's message.
REFUSED = {
    "manifest-1.json": (json.dumps(MANIFEST).encode(), "list of download links", "manifest"),
    "Files_ab-files-0001.zip": (UPLOADS, "not their chats", "empty"),
    "MyActivity.html": (b"<html></html>", "format to JSON", "webPage"),
    "as-html.zip": (
        zipped(
            {
                "Takeout/My Activity/Gemini Apps/MyActivity.html": "<html></html>",
                "Takeout/My Activity/Gemini Apps/chats-0123456789abcdef.json": UPLOAD,
            }
        ),
        "format to JSON",
        "webPage",
    ),
}


def said(turns):
    """As the donation page has it: with no tools, and one role's neighbouring turns joined."""
    texts, last = [], None
    for turn in turns:
        if turn["role"] == last:
            texts[-1] += "\n\n" + turn["text"]
        elif turn["role"] in ("user", "assistant"):
            texts.append(turn["text"])
            last = turn["role"]
    return texts
