"""Changes a file, mostly in a way that respects its outer syntax, so that the change gets past the parser."""

import base64
import gzip
import io
import json
import re
import struct
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from functools import partial
from random import Random
from typing import Any

import pyarrow
import pyarrow.parquet
import yaml

from bench.fuzz.values import LONG, PIECES, VALUES, as_json

PNG = b"\x89PNG\r\n\x1a\n"
_WORD = re.compile(r'(?<=")[^"<>=\n]+(?=")|\w+')


def mutate(data: bytes, dice: Random) -> bytes:
    if dice.random() < 0.1:
        return _bytes(data, dice)
    if data.startswith(b"PK"):
        members = unzipped(data)
        name = dice.choice(list(members))
        members[name] = mutate(members[name], dice)
        return zipped(members, dice.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]))
    if data.startswith(b"\x1f\x8b"):
        return gzip.compress(mutate(gzip.decompress(data), dice), mtime=0)
    if data.startswith(PNG):
        return png(b"tEXt", b"chara\0" + base64.b64encode(mutate(base64.b64decode(data[22:-16]), dice)))
    if data.startswith(b"PAR1"):
        return _parquet(data, dice)
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return _bytes(data, dice)
    changed = _structured(text, dice) if dice.random() < 0.85 else None
    codec = dice.choice(["utf-8"] * 40 + ["utf-16", "utf-32-be", "utf-8-sig"])
    return (changed or _text(text, dice)).encode(codec, "surrogatepass")


def unzipped(data: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members: Mapping[str, bytes], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return file.getvalue()


def png(kind: bytes, content: bytes) -> bytes:
    chunks = (kind + content, b"IEND")
    return PNG + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


def parquet(rows: list[dict[str, Any]]) -> bytes:
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


def _bytes(data: bytes, dice: Random) -> bytes:
    changed = bytearray(data)
    for _ in range(dice.choice([1, 1, 2, 8])):
        # Archives and Parquet keep their index at the end.
        at = dice.randint(dice.choice([0, max(0, len(changed) - 300)]), len(changed))
        new = dice.choice([dice.randbytes(1), dice.randbytes(1), b"\xff\xff\xff\x7f", b"\0\0\0\0", b"\1"])
        if dice.random() < 0.85:
            changed[at : at + len(new)] = new
        else:
            del changed[at : at + dice.choice([1, 20, len(data)])]
    return bytes(changed)


def _text(text: str, dice: Random) -> str:
    for _ in range(dice.choice([1, 1, 2, 4])):
        lines, words = text.split("\n"), list(_WORD.finditer(text, 0, 20_000))
        start = end = dice.randint(0, len(text))
        if words and dice.random() < 0.7:
            start, end = dice.choice(words).span()
        way = dice.random()
        if way < 0.08:
            unit = dice.choice([text[start : start + dice.randint(1, 8)], "", ""]) + dice.choice(PIECES)
            unit = dice.choice([unit, unit + dice.choice(PIECES), dice.choice("  1a")])
            at = dice.choice([0, start, start, end])
            return text[:at] + unit * (dice.choice([LONG // 15, LONG, LONG]) // len(unit)) + text[at:]
        if way < 0.25:
            line = lines.pop(dice.randrange(len(lines)))
            at = dice.randint(0, len(lines))
            text = "\n".join(lines[:at] + [line] * dice.choice([0, 1, 2]) + lines[at:])
        elif way < 0.45:
            text = text[:start] + (dice.choice(words)[0] if words and way < 0.4 else "") + text[end:]
        else:
            text = text[:start] + dice.choice(PIECES) + text[dice.choice([start, end]) :]
    return text


def _structured(text: str, dice: Random) -> str | None:
    """None unless the text is JSON, JSON lines or one of our YAML files."""
    if text.startswith(("key:", "labelled_by:")):
        # JSON is YAML too.
        return as_json(_tree([yaml.load(text, yaml.CSafeLoader)], dice)[0], 1)
    if not text.startswith(("{", "[")):
        return None
    with suppress(ValueError):
        return as_json(_tree([json.loads(text)], dice)[0], dice.choice([None, 1]))
    with suppress(ValueError):
        return "\n".join(map(as_json, _tree([json.loads(line) for line in text.splitlines()], dice)))
    return None


def wrong_types(sample: bytes) -> list[Callable[[], bytes]]:
    """For JSON or JSON lines: each key in turn, with a value of each type."""
    root = [json.loads(line) for line in sample.splitlines()]

    def changed(name: str, value: Any) -> bytes:
        copy = deepcopy(root)
        for holder, key in _places(copy)[name]:
            holder[key] = value
        return "\n".join(map(as_json, copy)).encode()

    kinds = (None, True, -1.5, "x", [[]], {"x": {}})
    return [partial(changed, name, value) for name in _places(root) for value in kinds]


def _tree(root: list[Any], dice: Random) -> list[Any]:
    for _ in range(dice.choice([1, 1, 2, 3])):
        places = _places(root)
        # By key, so that a rare one is changed as often as a common one.
        alike = places[dice.choice(list(places))]
        holder, key = dice.choice(alike)
        way = dice.random()
        if way < 0.55:
            value = dice.choice(VALUES)
            for holder, key in alike if way < 0.12 else [dice.choice(alike)]:
                holder[key] = deepcopy(value)
        elif way < 0.65 and holder is not root:
            del holder[key]
        elif way < 0.7 and isinstance(holder, list):
            holder.insert(dice.randint(0, len(holder)), deepcopy(holder[key]))
        elif way < 0.7:
            holder[dice.choice(PIECES)] = holder.pop(key)
        elif way < 0.85 and isinstance(holder[key], str):
            holder[key] = _text(holder[key], dice)
        else:
            # An id in place of another makes cycles, orphans and duplicates in a reply tree.
            ids = [place for name in places if re.search("id$|parent|reply", name) for place in places[name]]
            if ids and dice.random() < 0.6:
                (holder, key), alike = dice.choice(ids), ids
            other, other_key = dice.choice(alike)
            holder[key] = deepcopy(other[other_key])
    return root


def _places(root: list[Any]) -> dict[str, list[tuple[Any, Any]]]:
    places, waiting = defaultdict(list), [(root, "")]
    while waiting:
        holder, above = waiting.pop()
        for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
            name = str(key) if isinstance(holder, dict) else f"{above}[]"
            places[name].append((holder, key))
            if isinstance(value, dict | list):
                waiting.append((value, name))
    return places


def _parquet(data: bytes, dice: Random) -> bytes:
    table = pyarrow.parquet.ParquetFile(io.BytesIO(data)).read(use_threads=False)
    rows = table.to_pylist()
    if dice.random() < 0.5:
        with suppress(pyarrow.ArrowException, ValueError, TypeError, OverflowError, AttributeError):
            return parquet(_tree(rows, dice))
        return _bytes(data, dice)
    value, kind = dice.choice(
        [
            (2**62, pyarrow.timestamp("s")),
            (1, pyarrow.timestamp("ns", "Nowhere/City")),
            (1, pyarrow.time64("ns")),
            (2**62, pyarrow.duration("s")),
            (2**31 - 1, pyarrow.date32()),
            (1, pyarrow.decimal128(38, 20)),
            (b"\xff", pyarrow.binary()),
            ([b"\xff"], pyarrow.list_(pyarrow.binary())),
            ([(1, "x"), (1, "y")], pyarrow.map_(pyarrow.int8(), pyarrow.string())),
            (None, pyarrow.null()),
        ]
    )
    name = dice.choice([*table.column_names, "time"])
    table = table.set_column(
        dice.randrange(table.num_columns), name, pyarrow.array([value] * len(rows), kind)
    )
    with suppress(pyarrow.ArrowException):
        pyarrow.parquet.write_table(table, file := io.BytesIO())
        return file.getvalue()
    return data
