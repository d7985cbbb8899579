"""Damaged, hostile and untidy files. The long runs would take hours if a pattern were quadratic in them."""

import json
import zipfile

import click
import pytest

from annotation.schemes.engine.yaml_syntax import decode
from annotation.studies.collections.pairs.personas import from_file
from annotation.studies.invitations.parser import Person, read_list
from bench.fuzz import samples
from bench.fuzz.mutations import unzipped, zipped
from common.refusal import Refusal
from datasets.formats import Found, UnreadableFile, read
from datasets.formats.character_cards import persona_of
from datasets.formats.files.cell_formats import formatted
from datasets.formats.tables.order import sort_keys
from datasets.masking import mask_conversation
from turnmark.backups.archive import checked_archive
from turnmark.commands.ratings_file import read_ratings_file

GAP, DIGITS = " " * 400_000, "1" * 400_000


@pytest.fixture
def save(tmp_path):
    def save(content):
        (tmp_path / "case").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "case"

    return save


@pytest.fixture
def load(save):
    """Each turn's text, and each note's message."""

    def load(content, **options):
        items = read(save(content), name="case", **options)
        found = (
            [t["text"] for t in i.record["turns"]] if isinstance(i, Found) else [i.message] for i in items
        )
        return [text for texts in found for text in texts]

    return load


def workbook_with(old, new):
    return zipped({name: part.replace(old, new) for name, part in unzipped(samples.workbook()).items()})


def test_a_small_workbook_that_describes_gigabytes_is_refused(load):
    assert load(samples.open_document(2)) == ["Hi", "Yes"] * 2
    for bomb in (samples.open_document(50_000, 1000), workbook_with(b'<c r="F4"', b'<c r="ZZ100000"')):
        with pytest.raises(UnreadableFile, match="too many cells"):
            load(bomb)


def test_a_sheet_whose_packed_bytes_are_damaged_is_refused(load):
    data, part = samples.workbook(), b"xl/worksheets/sheet1.xml"
    at = data.index(part) + len(part)
    with pytest.raises(UnreadableFile, match="damaged"):
        load(data[:at] + b"\xff" * 4 + data[at + 4 :])


def test_a_number_format_that_excel_could_not_have_written_is_ignored():
    assert [formatted(1.5, "0." + "0" * 999), formatted(float("inf"), "0.00")] == [None, None]


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zip_that_cannot_be_unpacked_in_bounded_memory_is_refused(load, method):
    with pytest.raises(UnreadableFile, match="bzip2 or LZMA"):
        load(zipped({"chats.txt": b"User: Hi\nAssistant: Yes"}, method))


@pytest.mark.parametrize(
    "start", [f"Ann{GAP}", f"# Ann{GAP}", f"**Ann{GAP}", f"10:30{GAP}", f"chat {DIGITS}"], ids=len
)
def test_a_long_run_in_a_transcript_is_part_of_its_turn(load, start):
    texts = load(f"User: Hi\nAssistant: Yes\n{start}!\nUser: Bye\nAssistant: Bye\n", format="transcript")
    assert texts == ["Hi", f"Yes\n{start}!", "Bye", "Bye"]


def test_long_runs_in_cells_and_schemes_are_read_in_one_pass(save):
    assert sort_keys([f"{GAP}!"]) is sort_keys([f"10:30{GAP}!"]) is None
    assert decode("a" + "\r" * 400_000 + "b\r\r\nc") == "a" + "\n" * 400_000 + "b\nc"
    with pytest.raises(click.ClickException, match="line 2: The label is not a number"):
        read_ratings_file(save(f"item,worker,label\na,b,{DIGITS[:100_000]}x"), numeric=True)


def test_a_record_too_deep_to_copy_is_skipped_and_the_next_is_read(load):
    def task(extra):
        return f'{{"id": 1, "data": {{"dialogue": [{{"author": "user", "text": "Hi", "x": {extra}}}]}}, "annotations": [{{"result": []}}]}}\n'  # noqa: E501

    note, text, *_notes = load(task("[" * 600 + "]" * 600) + task(1), format="label_studio")
    assert ("nested too deeply" in note, text) == (True, "Hi")


def test_thousands_of_objects_joined_end_to_end_are_all_read(load):
    session = {"Session-1": {"dialogue": ["Harry: Hi"], "speakers": ["Harry"]}}
    assert load(json.dumps(session) * 1100, format="hpd").count("Hi") == 1100


def test_records_that_each_bring_a_new_key_are_no_table(load):
    lines = (json.dumps({"prompt": "Hi", "reply": "Yes", f"key{number}": 1}) for number in range(1000))
    with pytest.raises(UnreadableFile, match="line 999: The records have more than 1,000 different keys"):
        load("\n".join(lines), format="table")


def test_a_cards_placeholders_cannot_multiply_a_long_name():
    assert persona_of({"description": "{{char}}" * 3}, "N" * 10_000)["lines"] == ["N" * 600]


def test_a_backup_whose_index_points_before_its_start_is_refused(save):
    data = zipped({"manifest.json": b"{}"})
    with pytest.raises(Refusal, match="damaged"), checked_archive(save(data[:-6] + b"\xff\xff\xff\x7f\0\0")):
        pass


@pytest.mark.parametrize("above", ["", "sep=,\n", "Our raters\nExported,2026-01-02\n\n"])
def test_an_invitation_lists_header_may_have_titles_above_it_and_the_surname_first(above):
    reading = read_list(f"{above}Email,Surname,First name\nann@example.org,Lee,Ann\n")
    assert (reading.people, reading.problems) == ([Person("ann@example.org", "Ann Lee")], [])


def test_personas_may_end_their_lines_with_a_carriage_return_alone():
    assert from_file(b"I ski.\rI cook.\r\rI swim.\r") == [["I ski.", "I cook."], ["I swim."]]


def test_null_in_place_of_a_contributors_answers_or_a_personas_lines_is_the_same_as_none(save):
    given = {"contributor": {"id": "p", "answers": None}, "personas": [{"lines": None, "attributes": None}]}
    found, _unanswered = read(
        save(json.dumps({"turns": [{"role": "user", "text": "Hi"}], **given})), name="case"
    )
    masked = mask_conversation(found.record, mode="patterns")
    assert (masked["contributor"], masked["personas"]) == ({"id": "p"}, [{}])
