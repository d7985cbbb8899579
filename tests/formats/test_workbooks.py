import csv
import datetime as dt
import io
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from datasets.formats.records import UnreadableFile
from datasets.formats.table_preview import describe


def workbook(formats=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell, code in (formats or {}).items():
            sheet[cell].number_format = code
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(**columns):
    pyarrow.parquet.write_table(pyarrow.table(columns), file := io.BytesIO())
    return file.getvalue()


def test_cells_come_out_as_the_sheet_showed_them(load):
    cases = [
        (42, "General", "42"),
        (0.1 + 0.2, "General", "0.3"),
        ("007", "@", "007"),
        (7, "000", "007"),
        (1.5, "0.00", "1.50"),
        (0.125, "0%", "13%"),
        (-1234.5, '"£"#,##0.00', "-£1,234.50"),
        (True, "General", "TRUE"),
        (dt.date(2024, 2, 1), "mm-dd-yy", "2024-02-01"),
        (dt.date(2024, 2, 1), "d mmm yyyy", "1 Feb 2024"),
        (dt.datetime(2024, 2, 1, 15, 4), "dd/mm/yy h:mm AM/PM", "01/02/24 3:04 PM"),
        (dt.time(9, 30), "h:mm", "9:30"),
        ("two\nlines", "General", "two\nlines"),
    ]
    rows = [[], [None, "Chat", "Role", "Text"], *([None, 1, "user", value] for value, _, _ in cases)]
    result = load(workbook({f"D{n}": code for n, (_, code, _) in enumerate(cases, 3)}, chats=rows))
    assert (result.records[0]["id"], result.texts) == ("1", [shown for _, _, shown in cases])
    assert (result.found[0].line, result.notes) == (3, [])


def test_every_sheet_with_chats_is_read_unless_one_is_chosen(load, save):
    header = ["prompt", "reply"]
    content = workbook(
        about=[["Notes"], ["None"]], blank=[], one=[["Title"], header, ["a", "b"]], two=[header, ["c", "d"]]
    )
    description = describe(save(content))
    assert (description.sheets, description.sheet) == (["about", "one", "two"], "one")
    whole, one = load(content), load(content, options={"sheet": "two"})
    assert (whole.texts, one.texts) == (["a", "b", "c", "d"], ["c", "d"])
    assert (whole.notes[0].kind, whole.notes[0].message[:20]) == ("skipped", "Sheet 1 was not read")
    assert "Only sheet 4" in one.notes[0].message
    with pytest.raises(UnreadableFile, match="no sheet called “three”"):
        load(content, options={"sheet": "three"})


def test_sheets_that_number_their_chats_alike_stay_apart_and_keep_their_fingerprints(load):
    header = ["chat", "role", "text"]
    content = workbook(
        June=[header, [1, "user", "a"], [1, "bot", "b"]],
        July=[header, [1, "user", "c"], [1, "bot", "d"], [2, "user", "e"], [2, "bot", None]],
        Survey=[["question", "answer"], ["How old are you?", "Forty or so."]],
    )
    result = load(content)
    assert [(record["id"], record["meta"]) for record in result.records] == [
        ("1", {"sheet": "June"}),
        ("July-1", {"sheet": "July"}),
        ("2", {"sheet": "July"}),
    ]
    assert result.found[1].as_written == load(content, options={"sheet": "July"}).records[0]
    skipped = [note.message[:20] for note in result.notes if note.kind == "skipped"]
    assert skipped == ["Sheet 3 was not read", "Sheet 2: The row has"]


def test_a_hidden_sheet_is_reported_and_not_read(load):
    rows = [["prompt", "reply"], ["a", "b"]]
    book = openpyxl.load_workbook(io.BytesIO(workbook(shown=rows, draft=rows)))
    book["draft"].sheet_state = "hidden"
    book.save(file := io.BytesIO())
    result = load(file.getvalue())
    assert (result.texts, "it is hidden" in result.notes[0].message) == (["a", "b"], True)


def test_opendocument_is_read(load):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>"
        for row in (["prompt", "reply"], ["007", "Bond"])
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<office:body><table:table table:name="s">{rows}</table:table></office:body>'
        )
    assert load(file.getvalue()).texts == ["007", "Bond"]


def test_crd_in_a_workbook_reads_like_its_csv(load, shared):
    content = (shared / "data" / "crd" / "boss.csv").read_bytes()
    rows = list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=None)))
    saved, original = load(workbook(Sheet1=rows), name="boss.xlsx"), load(content, name="boss.csv")
    assert saved.records == original.records
    both = load(workbook(boss=rows[:5], vanilla=rows[:5]))
    assert [record["meta"]["setting"] for record in both.records] == ["boss", "vanilla"]


def test_a_sheet_with_a_stray_cell_far_away_is_refused_before_it_fills_the_memory(load):
    with pytest.raises(UnreadableFile, match="reaches to cell XFD9000"):
        load(workbook({"XFD9000": "0"}, chats=[["prompt", "reply"], ["a", "b"]]))


def test_parquet_holds_a_turn_or_a_list_of_structs_a_row(load):
    result = load(parquet(chat_id=[1.0, 1.0], role=["user", "bot"], text=["007", "NA"], score=[None, 1.5]))
    assert (result.records[0]["id"], result.texts) == ("1", ["007", "NA"])
    assert result.records[0]["turns"][1]["meta"] == {"score": "1.5"}
    log = [{"speaker": "Human", "text": "Hi", "at": dt.date(2024, 1, 2)}, {"speaker": "AI", "text": "Yes"}]
    record = load(parquet(id=["x"], log=[log], topic=["tea"])).records[0]
    assert (record["id"], record["meta"]) == ("x", {"topic": "tea"})
    assert [(t["role"], t["meta"]) for t in record["turns"]] == [
        ("user", {"at": "2024-01-02"}),
        ("assistant", {}),
    ]


def test_parquet_cut_short_is_refused(load):
    with pytest.raises(UnreadableFile, match=r"Parquet.*(damaged|cut short)"):
        load(parquet(prompt=["a"], reply=["b"])[:-20])
