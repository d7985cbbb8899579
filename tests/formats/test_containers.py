import gzip
import io
import json
import tempfile
import tracemalloc
import zipfile

import pytest
from click.testing import CliRunner

from datasets.formats import Found, UnreadableFile, detect, limits, only_accompanies, read
from turnmark.commands.convert import convert


def chat(text):
    return json.dumps({"messages": [{"role": "user", "content": text}]}) + "\n"


def export(*texts):
    def node(text):
        return {"parent": None, "message": {"author": {"role": "user"}, "content": {"parts": [text]}}}

    return json.dumps([{"mapping": {"a": node(text)}, "current_node": "a"} for text in texts])


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.iterdir())


@pytest.mark.parametrize("top", ["", "My export/"])
def test_an_account_export_gives_its_chats_and_none_of_its_other_files(load, top):
    files = {
        "conversations-001.json": export("two"),
        "conversations-000.json": export("one"),
        "chat.html": "<html>",
        "user.json": '{"email": "zelda@example.org"}',
        "file-1-Zelda.jsonl": chat("an upload"),
        "dalle-generations/Zelda.webp": b"RIFF",
    }
    litter = {"__MACOSX/._conversations-000.json": b"\0\5", ".DS_Store": b"\0"}
    result = load(zipped({top + name: content for name, content in files.items()} | litter))
    assert result.texts == ["one", "two"]
    assert [record["id"] for record in result.records] == ["conversation-1", "conversation-2"]
    assert [note.message for note in result.notes] == [
        "Files not read as chats, such as images and account details: 4."
    ]


def test_archives_nest_and_mix_formats_even_when_given_the_detected_one(load, save):
    inner = zipped({"part-10.json": export("three"), "part-2.gz": gzip.compress(chat("two").encode())})
    packed = gzip.compress(
        zipped({"a.jsonl": chat("one") + "{\n", "b.zip": inner, "c.bin": bytes(range(32)) * 9})
    )
    result = load(packed, format=detect(save(packed), name="chats"))
    assert result.texts == ["one", "two", "three"]
    assert [(note.line, note.message.split(":")[0]) for note in result.notes] == [
        (0, "c.bin"),
        (2, "a.jsonl"),
    ]


def test_a_stray_file_that_cannot_be_read_is_reported_and_the_rest_are_read(load):
    result = load(zipped({"a.jsonl": chat("one"), "b.csv": "role,text\n"}))
    assert (result.texts, result.places) == (["one"], [(0, "skipped")])
    assert result.notes[0].message.startswith("b.csv: ")


def test_a_name_in_a_zip_never_reaches_the_file_system(load, scratch):
    assert load(zipped({"../escaped.jsonl": chat("one")})).texts == ["one"]
    assert not (scratch / "escaped.jsonl").exists()


def encrypted():
    packed = bytearray(zipped({"a": chat("one")}))
    packed[packed.index(b"PK\x01\x02") + 8] |= 1
    return bytes(packed)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"a": chat("one")})[:-30], "zip archive is damaged or cut short"),
        (gzip.compress(chat("one").encode())[:-12], "gzip archive is damaged or cut short"),
        (encrypted(), "encrypted"),
        (zipped({}), "no chat log inside"),
        (zipped({"a.dat": "%PDF-1", "b.dat": ""}), "None of the files inside .* a.dat: .*PDF"),
        (zipped({"a.json": export("one", "two")[:-9]}), "a.json: line 1: The file is not valid JSON"),
        (
            zipped({"a": zipped({"a": zipped({"a": zipped({"a": zipped({"a": chat("one")})})})})}),
            "nested deeper",
        ),
    ],
    ids=["cut zip", "cut gzip", "encrypted", "empty", "unknown", "cut inside", "nested"],
)
def test_a_bad_archive_is_refused_with_its_cause(load, content, cause):
    with pytest.raises(UnreadableFile, match=f"^mine: .*{cause}"):
        load(content, name="mine")


@pytest.mark.parametrize(
    "pack", [lambda text: zipped({"a": text}), lambda text: gzip.compress(text.encode())]
)
@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MAX_FILE_BYTES", 100, "larger than the limit of 100 bytes"),
        ("MAX_UNPACKED_BYTES", 1000, "unpacks to more than the limit of 1,000 bytes"),
        ("RATIO_FLOOR_BYTES", 1000, "500 times its size"),
        ("MAX_RECORD_LENGTH", 1000, "line 1: One record is longer"),
    ],
)
def test_a_file_past_a_limit_is_refused(load, monkeypatch, pack, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(UnreadableFile, match=cause):
        load(pack(chat("a" * 1_000_000)))


def test_too_many_files_are_refused(load, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MEMBERS", 2)
    with pytest.raises(UnreadableFile, match="limit of 2 files"):
        load(zipped(dict.fromkeys("abc", chat("one"))))


def test_an_overlong_turn_costs_only_its_conversation(load, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TURN_LENGTH", 5)
    result = load(chat("too long") + chat("short"))
    assert (result.texts, result.places) == (["short"], [(1, "skipped")])


def test_stopping_early_removes_what_was_unpacked(save, scratch):
    items = read(save(zipped({"a": chat("one") * 2})))
    next(items)
    assert list(scratch.iterdir())
    items.close()
    assert not list(scratch.iterdir())


def test_progress_rises_across_the_files_of_an_archive(load):
    steps = []
    load(zipped(dict.fromkeys("ab", chat("one"))), on_progress=lambda done, total: steps.append(done / total))
    assert steps == sorted(steps)
    assert set(steps) == {0, 0.5, 1}


def test_a_large_export_on_one_line_is_never_held_whole(save):
    path = save(export(*["word " * 4000] * 1500))
    detect(path, name="warms the imports")
    tracemalloc.start()
    try:
        assert sum(isinstance(item, Found) for item in read(path, name="big")) == 1500
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 2


def test_only_a_bare_path_looks_at_its_neighbours(tmp_path):
    utterances, speakers = tmp_path / "utterances.jsonl", tmp_path / "speakers.json"
    utterances.write_text('{"id": "1", "speaker": "Pip", "reply_to": null, "text": "Hello"}')
    speakers.write_text('{"Pip": {"role": "assistant"}}')

    def role(**options):
        [found] = (item for item in read(utterances, **options) if hasattr(item, "record"))
        return found.record["turns"][0]["role"]

    assert role() == role(name="upload", sidecars=[(speakers, "speakers.json")]) == "assistant"
    assert role(name="upload") == "user"
    assert only_accompanies(speakers)
    assert not only_accompanies(utterances)
    assert [note.kind for note in read(speakers)] == ["kept"]


def test_convert_takes_a_folder(tmp_path):
    (tmp_path / "a.jsonl").write_text(chat("one"))
    (tmp_path / "b.json").write_text(export("two"))
    result = CliRunner().invoke(convert, [str(tmp_path)])
    assert [json.loads(line)["turns"][0]["text"] for line in result.stdout.splitlines()] == ["one", "two"]


def test_convert_passes_on_the_chosen_columns(save):
    table = str(save("Who,First,Second\nuser,one,two\nassistant,three,four\n"))
    result = CliRunner().invoke(convert, [table, "--column", "role=Who", "--column", "text=Second"])
    assert [turn["text"] for turn in json.loads(result.stdout)["turns"]] == ["two", "four"]
    assert "KEY=VALUE" in CliRunner().invoke(convert, [table, "--column", "role"]).stderr
