"""Cases that no seed changes: bombs, and a wrong type at every key. Each is made when it is run."""

import base64
import gzip
import json
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

from bench.fuzz import samples
from bench.fuzz.mutations import parquet, png, unzipped, wrong_types, zipped

Trap = Callable[[], bytes]
DEEP = 3000


def _lines(records: Any) -> bytes:
    return "\n".join(map(json.dumps, records)).encode()


def _replies(parent_of: Callable[[int], int | None]) -> list[Trap]:
    """The same tree in each format that has one."""
    links = [(f"m{n}", None if parent_of(n) is None else f"m{parent_of(n)}", n % 2) for n in range(DEEP)]

    def message(side: int) -> Any:
        return {
            "author": {"role": ("user", "assistant")[side]},
            "content": {"content_type": "text", "parts": ["x"]},
        }

    mapping = {
        id: {"id": id, "parent": up, "children": [], "message": message(side)} for id, up, side in links
    }
    claude = [
        {"uuid": id, "parent_message_uuid": up, "sender": ("human", "assistant")[side], "text": "x"}
        for id, up, side in links
    ]
    oasst = [
        {"message_id": id, "parent_id": up, "message_tree_id": "m0", "role": ("prompter", "assistant")[side]}
        for id, up, side in links
    ]
    convokit = [
        {"id": id, "reply-to": up, "conversation_id": "m0", "speaker": str(side)} for id, up, side in links
    ]
    return [
        lambda: _lines([[{"title": "t", "current_node": links[-1][0], "mapping": mapping}]]),
        lambda: _lines([[{"uuid": "c", "name": "t", "chat_messages": claude}]]),
        lambda: _lines(each | {"text": "x"} for each in oasst),
        lambda: _lines(each | {"text": "x", "meta": {}} for each in convokit),
    ]


def _workbook(old: bytes, new: bytes) -> bytes:
    return zipped({name: part.replace(old, new) for name, part in unzipped(samples.workbook()).items()})


def _long_named_card() -> bytes:
    name = "N" * 100_000
    chat = [{"user_name": "U", "character_name": name}, {"name": name, "is_user": False, "mes": "Hi"}]
    card = {"name": name, "first_mes": "", "description": "{{char}}" * 20_000}
    return zipped({"chat.jsonl": _lines(chat), "card.json": _lines([card])})


def chats() -> list[Trap]:
    return [
        *_replies(lambda n: n - 1 if n else None),
        *_replies(lambda n: (n - 1) % DEEP),
        *_replies(lambda n: (n - 1) // 2 * 2 if n else None),
        lambda: gzip.compress(b"\n" * 2**24, mtime=0) * 10,
        lambda: zipped({"a.jsonl": b" " * 70 * 2**20}),
        lambda: zipped({"a": zipped({"b": zipped({"c": zipped({"d": zipped({"e": b"x"})})})})}),
        lambda: zipped({"a.jsonl": b"{}"}, zipfile.ZIP_LZMA).replace(
            b"\x5d\0\0\x80\0", b"\x5d\xff\xff\xff\xff"
        ),
        lambda: _workbook(b'<c r="F4"', b'<c r="XFD1048576"'),
        lambda: _workbook(b'r="4"', b'r="4000000000"'),
        lambda: samples.open_document(1_000_000, 16_000),
        lambda: samples.open_document(50_000, 1000),
        lambda: zipped(
            {n: p.replace(b'c="2"', b'c="2000000000"') for n, p in unzipped(samples.open_document()).items()}
        ),
        lambda: parquet([{"prompt": "x" * 4_000_000, "reply": "y" * 5_000_001}] * 2),
        lambda: _workbook(b'<c r="F4"', b'<c r="ZZ100000"'),
        lambda: zipped({"a.jsonl": b" " * 2**20}, zipfile.ZIP_BZIP2),
        lambda: _lines({"prompt": "Hi", "reply": "Yes", f"key{n}": 1} for n in range(10 * DEEP)),
        lambda: b"prompt,reply" + b"," * 30_000 + b"\nHi,Yes",
        lambda: b'{"Session-1": {"dialogue": ["Harry: Hi"], "speakers": ["Harry"], "scene": "x"}}' * DEEP,
        _long_named_card,
    ]


def every_key() -> list[Trap]:
    return [trap for sample in dict.fromkeys(samples.json_chats()) for trap in wrong_types(sample)]


def every_native_key() -> list[Trap]:
    return wrong_types(_lines([samples.native_record()]))


def cards() -> list[Trap]:
    return [
        lambda: png(b"zTXt", b"chara\0\0" + zlib.compress(b"A" * 2**26, 1)),
        lambda: samples.card()[:8] + b"\xff\xff\xff\xfftEXtchara\0",
        lambda: png(b"tEXt", b"chara\0" + base64.b64encode(b"[" * 100_000)),
    ]


def yaml_files() -> list[Trap]:
    laughs = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    merges = "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}], k{n}: x}}\n" for n in range(40))
    nested = "".join(f"a{n + 1}: &a{n + 1} {'[' * 15}*a{n}{']' * 15}\n" for n in range(100))
    texts = [
        f"a0: &a0 [x]\n{laughs}",
        f"a0: &a0 {{k: x}}\n{merges}",
        f"a0: &a0 [x]\n{nested}questions: *a100\npractice: *a100",
        "questions: &a [*a]",
        "questions: " + "[" * 100_000,
        "\r" * 500_000,
    ]
    return [text.encode for text in texts]
