"""Small valid files for mutations to start from."""

import base64
import datetime as dt
import gzip
import io
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import openpyxl

from bench.fuzz.mutations import parquet, png, unzipped, zipped

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared" / "data"

PERSONAL = """Call +1 415 555 0134 or mail ann.lee@example.com, see https://example.org/a?b=1 and @ann_lee.
I live at 12 Baker Street, London NW1 6XE, born on 3 May 1990. My server is 192.0.2.7 or 2001:db8::1.
Card 4111 1111 1111 1111, IBAN GB82 WEST 1234 5698 7654 32, SSN 123-45-6789, my password is hunter22x.
ann (at) example (dot) com, api_key = "abcd1234efgh5678", passport number X1234567, [MASKED: LINK]"""
MARKDOWN = """# Title\n\nSome **bold**, _slanted_, ~~gone~~ and `code` with [a link](https://example.org "t").
\n> - one\n>   2. two\n\n```python\nprint("x")\n```\n\n| a | b |\n|---|:-:|\n| $x_1$ | \\(y\\) |\n
![picture](x.png) <b>&amp;</b> [MASKED: LINK]\r\n\n[ref]: /x\n\n    indented\n---\n"""
TABLE = [
    ["conversation", "turn", "role", "text", "time", "score"],
    ["a", 1, "user", "Hi,\nthere", dt.datetime(2024, 2, 1, 15, 4), 1.5],
    ["a", 2, "assistant", "Hello", dt.datetime(2024, 2, 1, 15, 5), 7],
    ["b", 1, "user", "Bye", dt.datetime(2024, 2, 2), 0.2],
]
TEXT_CHATS = [
    'conversation,turn,role,text,time\na,1,user,"Hi,\nthere",2024-02-01 15:04\na,2,bot,Yes,01/02/2024\n',
    "A title\n\nprompt;reply;model\nHi;Hello;m1\nBye;So long;m2\n",
    "id\tspeaker\tmessage\ttimestamp\n1\tAnn\tHi\t1700000000\n1\tBot\tHello\t1700000001\n",
    'id,messages\n1,"[{""role"": ""user"", ""content"": ""Hi""}, {""role"": ""assistant"", ""content"": ""Yes""}]"\n',  # noqa: E501
    "id,dialogue\n1,\"['Hi', 'Hello']\"\n2,\"User: Hi\nAssistant: Hello\"\n",
    '{"chat": 1, "role": "user", "text": "Hi", "turn": 1}\n'
    '{"chat": 1, "role": "bot", "text": "Yes", "turn": 2}',
    "User: Hi\nAssistant: Hello\n\nmore\n```\nUser: code\n```\n---\nUser: Again\nAssistant: Yes\n",
    "# Chat\n\n**You:** Hi\n\n**ChatGPT:** Hello\n\n## User\nMore\n## Assistant\nYes\n",
    "You said:\nHi\nChatGPT said:\nHello\n",
    "[01/02/2024, 15:04:05] Ann: Hi\n[01/02/2024, 15:05:00] Bot: Hello\n[01/02/2024, 15:06:00] Ann: Bye\n",
]


def native_record() -> dict[str, Any]:
    mask = {"start": 0, "end": 14, "token": "[MASKED: LINK]", "entity": 1, "kind": "url", "confidence": 1}
    other = {"text": "Hey", "meta": {"model": "m"}, "masks": []}
    answers = [
        {"turn": 0, "question": "motive", "value": "convo"},
        {"turn": 1, "question": "evidence", "value": [{"start": 0, "end": 2}]},
        {"turn": None, "question": "overall", "value": 3},
    ]
    resolution = {**answers[0], "method": "majority", "confidence": 1, "raters": 2, "scheme": "crd"}
    rating = {"scheme": "crd", "scheme_version": 1, "annotator": "a", "source": "worker", "answers": answers}
    return {
        "id": "c1",
        "meta": {"topic": "tea", "split": "train"},
        "personas": [{"kind": "character", "speaker": "Bo", "lines": ["I ski."], "attributes": {"age": 3}}],
        "contributor": {"id": "p", "answers": [{"question": "age", "value": 30}]},
        "turns": [
            {"role": "user", "text": "[MASKED: LINK] a@example.com", "speaker": "Al", "masks": [mask]},
            {"role": "assistant", "text": "Hello", "meta": {"model": "m"}, "alternatives": [other]},
        ],
        "annotations": [rating | {"meta": {"batch": "b"}}],
        "resolutions": [resolution],
    }


def _small(value: Any, most: int = 4) -> Any:
    if isinstance(value, list):
        return [_small(item) for item in value[:most]]
    if isinstance(value, dict):
        return {key: _small(item) for key, item in value.items()}
    return value[:80] if isinstance(value, str) else value


def _start_of(path: Path) -> bytes:
    text = path.read_text(encoding="utf-8-sig")
    # Some published ".jsonl" files are one JSON value.
    with suppress(ValueError):
        return json.dumps(_small(json.loads(text), 3)).encode()
    lines = text.split("\n")[: 1 if "tree" in path.name else 8]
    if path.suffix == ".jsonl":
        lines = [json.dumps(_small(json.loads(line))) for line in lines if line]
    return "\n".join(lines).encode()


def workbook() -> bytes:
    book = openpyxl.Workbook()
    for row in TABLE:
        book.active.append(row)
    book.active["F2"].number_format, book.active["F4"].number_format = '"£"#,##0.00', "0%"
    book.save(file := io.BytesIO())
    # Without the parts that no reader opens, one of which holds the time of writing.
    parts = unzipped(file.getvalue())
    return zipped(
        {name: part for name, part in parts.items() if not name.startswith(("docProps", "xl/theme"))}
    )


def open_document(row_repeats: int = 1, cell_repeats: int = 1) -> bytes:
    cell = '<table:table-cell office:value-type="string" table:number-columns-repeated="{}"><text:p>{}</text:p></table:table-cell>'  # noqa: E501
    row = '<table:table-row table:number-rows-repeated="{}">{}{}</table:table-row>'
    rows = row.format(1, cell.format(1, "prompt"), cell.format(1, "reply"))
    rows += row.format(
        row_repeats, cell.format(1, 'Hi<text:s text:c="2"/>'), cell.format(cell_repeats, "Yes")
    )
    sheet = f'<office:spreadsheet><table:table table:name="Chats">{rows}</table:table></office:spreadsheet>'
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f"<office:body>{sheet}</office:body>",
    }
    return zipped({name: text.encode() for name, text in parts.items()})


def card() -> bytes:
    return png(
        b"tEXt", b"chara\0" + base64.b64encode(_start_of(SHARED / "formats/sillytavern/Seraphina.card.json"))
    )


def json_chats() -> list[bytes]:
    paths = [path for path in sorted(SHARED.glob("formats/*/*.json*")) if path.name != "expected.json"]
    found = map(_start_of, [*paths, SHARED / "dissatisfaction" / "sample.json"])
    return [*(data for data in found if len(data) < 25_000), *[json.dumps(native_record()).encode()] * 5]


def text_chats() -> list[bytes]:
    paths = [*sorted(SHARED.glob("formats/p*/*.txt")), *sorted(SHARED.glob("crd/*.csv"))]
    return [*map(_start_of, paths), *(text.encode() for text in TEXT_CHATS)]


def packed_chats() -> list[bytes]:
    folders = ("charactereval/written*", "rolebench/written*", "convokit/written_corpus/*", "sillytavern/wr*")
    bundles = [{p.name: _start_of(p) for p in sorted(SHARED.glob(f"formats/{each}"))} for each in folders]
    bundles[-1]["Seraphina.png"] = card()
    native = json.dumps(native_record()).encode()
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    return [
        *map(zipped, bundles),
        zipped({"a/chats.jsonl.gz": gzip.compress(native, mtime=0), "b.zip": zipped({"c.jsonl": native})}),
        gzip.compress(native, mtime=0),
        *[workbook()] * 3,
        open_document(),
        parquet([dict(zip(TABLE[0], row, strict=True)) for row in TABLE[1:]]),
        parquet([{"id": "a", "messages": messages, "model": "m"}]),
    ]


def ratings() -> list[bytes]:
    rows = [f"i{item},w{worker},{(item + worker // 2) % 3}" for item in range(4) for worker in range(3)]
    placed = [f"{row};c{row[1]}".replace(",", ";") for row in rows]
    files = (["item,worker,label", *rows], ["Ratings", "item;worker;label;conversation", *placed])
    return ["\n".join(lines).encode() for lines in files]


def invitations() -> list[bytes]:
    return [
        b'First name,Last name,Email\nAnn,Lee,ann@example.org\n"Bo, Jr",Wu,bo@example.org\n',
        b'"Lee, Ann" <ann@example.org>; bo@example.org\nCy\tcy@example.org\n',
    ]


def personas() -> list[bytes]:
    return [
        b"I ski.\nI cook.\n\nI swim.\n",
        b'[["I ski."], {"lines": ["I swim."]}, {"personality": ["I cook."]}]',
        b"1 your persona: i ski.\n2 partner's persona: i swim.\n3 hi\thello\n",
    ]
