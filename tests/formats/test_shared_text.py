"""Small files whose rows share one long text."""

import io
import random
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from datasets import formats
from datasets.formats import Found, UnreadableFile, limits
from datasets.formats.files import parquet
from datasets.formats.files.source import Source

REPLY = "word " * 20_000
MESSAGES = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": REPLY}]
PLAIN = {"use_dictionary": False}


def saved(tmp_path, columns, **options):
    pq.write_table(pa.table(columns), tmp_path / "chats", compression="zstd", **options)
    return tmp_path / "chats"


def pairs(replies):
    return {"prompt": [f"Question {n}?" for n in range(len(replies))], "response": replies}


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (pairs([REPLY] * 100), {}),
        (pairs([REPLY] * 100), PLAIN),
        (pairs([REPLY] * 100), PLAIN | {"column_encoding": {"response": "DELTA_BYTE_ARRAY"}}),
        (pairs(pa.array([REPLY] * 100).dictionary_encode()), {}),
        (pairs(pa.array([REPLY] * 100, pa.large_string())), {}),
        (pairs(pa.array([REPLY.encode()] * 100, pa.binary(len(REPLY)))), {}),
        (pairs([[REPLY] * 100]), PLAIN | {"column_encoding": {"response.list.element": "DELTA_BYTE_ARRAY"}}),
        ({"messages": [MESSAGES] * 100}, {}),
        ({"messages": [MESSAGES * 100]}, {}),
        (pairs(["a"]) | {"more": pa.array([[("k", REPLY)] * 100], pa.map_(pa.string(), pa.string()))}, {}),
        (pairs(["a"]) | {"more": pa.array([[[REPLY] * 100]], pa.list_(pa.list_(pa.string(), 100)))}, {}),
        (pairs(["a"]) | {"more": [[0] * 500_000]}, {}),
    ],
)
def test_the_unpacking_limit_holds_for_parquet(tmp_path, monkeypatch, columns, options):
    path = saved(tmp_path, columns, **options)
    assert list(parquet.parquet_rows(Source(path, "chats")))
    monkeypatch.setattr(limits, "RATIO_FLOOR_BYTES", 1 << 20)
    with pytest.raises(UnreadableFile, match="500 times its size"):
        list(formats.read(path, name="chats.parquet"))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_large_pages_are_refused_and_the_same_rows_in_small_ones_are_read(tmp_path, monkeypatch, version):
    monkeypatch.setattr(limits, "PAGES_FLOOR_BYTES", 1 << 20)
    noise = [random.Random(n).randbytes(1000).hex() for n in range(100)]
    columns, options = {"prompt": noise, "response": [REPLY] * 100}, PLAIN | {"data_page_version": version}
    with pytest.raises(UnreadableFile, match="row group 1: Its pages unpack to more than the limit"):
        list(formats.read(saved(tmp_path, columns, **options), name="chats.parquet"))
    path = saved(tmp_path, columns, write_batch_size=1, write_page_checksum=True, **options)
    assert len(list(parquet.parquet_rows(Source(path, "chats")))) == 100


@pytest.mark.parametrize("kind", ["plain", "dictionary", "categories"])
def test_one_long_cell_among_short_ones_is_refused(tmp_path, monkeypatch, kind):
    replies = pa.array([*(f"{n} {REPLY[:2000]}" for n in range(100)), REPLY])
    replies = replies.dictionary_encode() if kind == "categories" else replies
    path = saved(tmp_path, pairs(replies), use_dictionary=kind != "plain")
    monkeypatch.setattr(limits, "MAX_PARQUET_ROW_BYTES", len(REPLY) + 100)
    assert len(list(parquet.parquet_rows(Source(path, "chats")))) == 101
    monkeypatch.setattr(limits, "MAX_PARQUET_ROW_BYTES", len(REPLY) - 100)
    with pytest.raises(UnreadableFile, match="One row unpacks to more than the limit of 99,900 bytes"):
        list(formats.read(path, name="chats.parquet"))


def test_a_row_past_the_limit_of_a_record_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_LENGTH", 1_000_000)
    path = saved(tmp_path, {"messages": [MESSAGES, None, [], MESSAGES * 11]})
    with pytest.raises(UnreadableFile, match="One row unpacks to more than the limit"):
        list(formats.read(path, name="chats.parquet"))


@pytest.mark.parametrize("is_nested", [False, True])
def test_long_rows_after_short_ones_are_read_a_few_at_a_time(tmp_path, monkeypatch, is_nested):
    monkeypatch.setattr(parquet, "_BATCH_BYTES", 3 * len(REPLY))
    replies = ["Yes."] * 300 + [REPLY] * 50
    chats = [[MESSAGES[0], {"role": "assistant", "content": reply}] for reply in replies]
    path = saved(tmp_path, {"messages": chats} if is_nested else pairs(replies))
    before = pa.total_allocated_bytes()
    held = max(pa.total_allocated_bytes() for _ in parquet.parquet_rows(Source(path, "chats")))
    assert held - before < 20 * len(REPLY)
    found = [item for item in formats.read(path, name="chats.parquet") if isinstance(item, Found)]
    assert [item.record["turns"][1]["text"].strip() for item in found] == [each.strip() for each in replies]


def test_a_sample_ends_early_where_rows_are_long(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SAMPLE_LENGTH", 5)
    assert limits.first_few(["a"] * 9, 3, len) == ["a"] * 3
    assert limits.first_few(["abcd"] * 9, 3, len) == ["abcd"] * 2


def workbook(text, count):
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    strings = "".join(f"<si><t>{each}</t></si>" for each in ("prompt", "response", "Why?", text))
    cells = '<row><c t="s"><v>{}</v></c><c t="s"><v>{}</v></c></row>'
    parts = {
        "_rels/.rels": f'<Relationships><Relationship Id="r" Type="{links}/officeDocument" '
        'Target="xl/workbook.xml"/></Relationships>',
        "xl/workbook.xml": f'<workbook {main} xmlns:r="{links}"><sheets>'
        '<sheet name="Chats" sheetId="1" r:id="s"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f'<Relationships><Relationship Id="s" Type="{links}/worksheet" '
        'Target="worksheets/sheet1.xml"/></Relationships>',
        "xl/sharedStrings.xml": f"<sst {main}>{strings}</sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet {main}><sheetData>"
        f"{cells.format(0, 1)}{cells.format(2, 3) * count}</sheetData></worksheet>",
    }
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return content.getvalue()


def test_the_unpacking_limit_counts_a_workbooks_shared_text_for_each_cell(tmp_path, monkeypatch):
    (path := tmp_path / "chats").write_bytes(workbook(REPLY, 20))
    assert sum(isinstance(item, Found) for item in formats.read(path, name="chats.xlsx")) == 20
    monkeypatch.setattr(limits, "RATIO_FLOOR_BYTES", 1 << 20)
    with pytest.raises(UnreadableFile, match="500 times its size"):
        list(formats.read(path, name="chats.xlsx"))
