import io
import json
import time
import zipfile

import openpyxl
import pyarrow as pa
import pytest
import yaml
from click.testing import CliRunner
from pyarrow import parquet
from python_calamine import CalamineWorkbook

from datasets.formats import WRITERS, Found, Unwritable, WriteOptions, read
from datasets.formats.writers import arrow_tables, xlsx
from tests.samples.consumers import TEXTS, conversation, records, written
from turnmark.commands.convert import convert

FORMATS = ("parquet", "excel", "huggingface", "convokit")


class Pipe(io.BytesIO):
    def seek(self, *_):
        raise OSError

    tell = seek


def sheets(data):
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    return {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}


@pytest.mark.parametrize("format", FORMATS)
def test_bytes_depend_on_neither_clock_nor_key_order_nor_kind_of_file(format, monkeypatch):
    before = written(format, splits=True)[0]
    monkeypatch.setattr(time, "time", lambda: 2e9)
    pipe = Pipe()
    WRITERS[format].export(json.loads(json.dumps(records(), sort_keys=True)), pipe, WriteOptions(splits=True))
    assert pipe.getvalue() == before


@pytest.mark.parametrize("format", FORMATS)
def test_no_conversations_give_a_sound_file_and_a_failure_does_not(format):
    def failing():
        yield from records()
        raise KeyError

    open_file = parquet.read_table if format == "parquet" else zipfile.ZipFile
    open_file(io.BytesIO(written(format, [])[0]))
    file = io.BytesIO()
    with pytest.raises(KeyError):
        WRITERS[format].export(failing(), file)
    with pytest.raises((zipfile.BadZipFile, pa.ArrowInvalid)):
        open_file(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(
    ("labels", "kept", "gone"), [("raw", "answers", "resolved"), ("resolved", "resolved", "answers")]
)
def test_only_the_labels_asked_for_are_written(labels, kept, gone):
    files = {format: io.BytesIO(written(format, labels=labels)[0]) for format in FORMATS}
    assert parquet.read_table(files["parquet"]).num_rows == {"raw": 14, "resolved": 1}[labels]
    for names in (
        [name.lower() for name in sheets(files["excel"].getvalue())],
        "/".join(zipfile.ZipFile(files["huggingface"]).namelist()).split("/"),
        json.loads(zipfile.ZipFile(files["convokit"]).read("index.json"))["utterances-index"],
    ):
        assert {kept, gone} & set(names) == {kept}


@pytest.mark.parametrize(("limit", "size"), [("GROUP_ROWS", 3), ("GROUP_CHARACTERS", 10)])
def test_parquet_is_written_in_groups_and_says_what_has_no_row(limit, size, monkeypatch):
    monkeypatch.setattr(arrow_tables, limit, size)
    data, notes = written("parquet")
    about = parquet.read_metadata(io.BytesIO(data))
    assert (about.num_rows, about.num_row_groups > 3) == (15, True)
    assert notes == ["Conversations that have no row, since they have no such labels: 1."]


@pytest.mark.parametrize("format", FORMATS)
def test_an_imported_resolution_may_hold_anything(format):
    odd = {"turn": None, "question": "q", "value": 10**30, "scheme": 4, "confidence": "high", "raters": [1]}
    data = written(format, [conversation("c", resolutions=[odd])], labels="resolved")[0]
    if format == "huggingface":
        data = zipfile.ZipFile(io.BytesIO(data)).read("data/resolved/train.parquet")
    if format == "excel":
        assert sheets(data)["Resolved"][1][-1] == str(10**30)
    elif format == "convokit":
        assert b"%d" % 10**30 in zipfile.ZipFile(io.BytesIO(data)).read("conversations.json")
    else:
        assert parquet.read_table(io.BytesIO(data))["value"].to_pylist() == [str(10**30)]


def test_excel_holds_no_formula_and_keeps_booleans_apart_from_numbers():
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "#N/A"]
    data = written("excel", [conversation("=id", texts, [*texts, 1, True, 0, False, None])])[0]
    rows = list(openpyxl.load_workbook(io.BytesIO(data))["Answers"].iter_rows(min_row=2))
    assert [(row[3].value, row[-1].value, row[-1].data_type) for row in rows[:6]] == [
        (t, t, "s") for t in texts
    ]
    assert rows[0][0].quotePrefix
    assert [repr(row[-1].value) for row in rows[6:]] == ["1", "True", "0", "False", "None"]


def test_excel_keeps_every_digit_and_line_ending():
    values = [1 / 7, 0.1 + 0.2, "a\r\nb"]
    data = written("excel", [conversation("c", ["Hi"], values)])[0]
    rows = openpyxl.load_workbook(io.BytesIO(data))["Answers"].iter_rows(min_row=2)
    assert [row[-1].value for row in rows] == values


def test_excel_escapes_what_xml_forbids():
    texts = ["bell\x07 \x1b[0m", "_x0041_ _x005F_x0041_", "]]>"]
    data, [note] = written("excel", [conversation("c", [*texts, "\uffff"], [])])
    assert [row[3] for row in sheets(data)["Turns"][1:4]] == texts
    assert openpyxl.load_workbook(io.BytesIO(data))["About"]["B2"].value == note


def test_excel_goes_on_in_further_sheets(monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_ROWS", 5)
    monkeypatch.setattr(xlsx, "_REMEMBERED_CHARACTERS", 70_000)
    fits, long = "a" * 32_767, "😀" * 16_384
    data, notes = written("excel", [conversation("c", [fits, long])])
    book = sheets(data)
    assert [row[-2] for row in book["Answers"][1:] + book["Answers 2"][1:]] == [f"q{n}" for n in range(7)]
    assert book["Answers 2"][0] == book["Answers"][0]
    assert book["Answers"][1][3] == fits
    assert book["Answers"][2][3].endswith("Long text, number 1]")
    assert "".join(row[2] for row in book["Long text"] if row[0] == 1) == long
    assert [row[1] for row in book["About"][1:]] == notes
    assert len(notes) == 2


@pytest.mark.parametrize(("licence", "key"), [("CC BY-NC 4.0", "cc-by-nc-4.0"), ("Ours: ask", "other")])
def test_the_card_describes_the_data(licence, key):
    options = {"licence": licence, "citation": "@misc{a}", "schemes": [{"key": "s"}]}
    data, notes = written("huggingface", splits=True, labels="raw", **options)
    folder = zipfile.ZipFile(io.BytesIO(data))
    _, front, body = folder.read("README.md").decode().split("---\n", 2)
    assert yaml.safe_load(front)["license"] == key
    assert all(words in body for words in (licence, "@misc{a}", "| test | 7 |"))
    assert json.loads(folder.read("schemes.json")) == [{"key": "s"}]
    assert notes == ["The config “answers” has no validation split."]


def test_a_split_that_datasets_would_refuse_is_refused():
    with pytest.raises(Unwritable, match="Conversation 1 has no split"):
        written("huggingface", [conversation("c", split="held-out")], splits=True)


def test_a_convokit_corpus_is_ascii_and_can_be_imported(tmp_path):
    path = tmp_path / "corpus.zip"
    path.write_bytes(written("convokit")[0])
    with zipfile.ZipFile(path) as folder:
        assert all(folder.read(name).isascii() for name in folder.namelist())
    first, *rest = [item.record for item in read(path) if isinstance(item, Found)]
    assert [(turn["role"], turn["text"]) for turn in first["turns"]] == list(
        zip(["user", "assistant"] * 2, TEXTS, strict=True)
    )
    assert len(rest) == 2


def test_resolved_csv_gives_the_split():
    header, row = written("resolved-csv", splits=True)[0].decode().split("\r\n", 1)
    assert header.endswith(",split")
    assert row.endswith(",train\r\n")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.jsonl").write_bytes(written("jsonl")[0])
    return lambda *args: CliRunner().invoke(convert, ["in.jsonl", *args], catch_exceptions=False)


@pytest.mark.parametrize("format", FORMATS)
def test_convert_writes_the_same_to_a_path_and_to_stdout(format, run, tmp_path):
    writer = WRITERS[format]
    name = f"out.{writer.extension}"
    assert run("-o", name, *(["--to", format] if writer.is_folder else [])).exit_code == 0
    assert (tmp_path / name).read_bytes() == run("--to", format).stdout_bytes != b""


def test_convert_says_what_it_cannot_do(run):
    assert "huggingface, convokit" in run("-o", "out.zip").stderr
    assert "can only be raw" in run("--to", "csv", "--labels", "both").stderr
    assert "no such labels: 2." in run("--to", "parquet", "--labels", "resolved").stderr


def test_convert_keeps_splits_when_asked(run, tmp_path):
    table = parquet.read_table(io.BytesIO(run("--to", "parquet", "--keep-splits").stdout_bytes))
    assert table["split"].to_pylist() == ["train"] * 7 + ["test"] * 7
    (tmp_path / "in.jsonl").write_bytes(written("jsonl", [conversation("c", split="dev")])[0])
    assert "Conversation 1 has no split" in run("--keep-splits").stderr
