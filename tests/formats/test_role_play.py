import base64
import json
import struct
import zipfile
import zlib

import pytest

from annotation.schemes.engine.values import Place
from datasets.formats import Found, Note, UnreadableFile, detect, read
from datasets.formats.corpora.pchatbot import MAX_HISTORY

FORMATS = ("sillytavern", "personachat", "pchatbot", "hpd", "rolebench", "charactereval")


@pytest.fixture
def samples(shared):
    return shared / "data" / "formats"


def records(path, *sidecars):
    items = read(path, sidecars=[(other, other.name) for other in sidecars])
    return [item.record for item in items if isinstance(item, Found)]


def lines(*objects):
    return "\n".join(map(json.dumps, objects))


def message(name, text, **more):
    return {"name": name, "is_user": name == "Tam", "mes": text, **more}


def png(**cards):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    texts = [chunk(b"tEXt", key.encode() + b"\0" + base64.b64encode(card)) for key, card in cards.items()]
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", bytes(13)) + b"".join(texts) + chunk(b"IEND", b"")


def card(description, name="Ash"):
    return json.dumps({"spec": "chara_card_v2", "data": {"name": name, "description": description}}).encode()


def summary(record, position):
    turns, personas = record["turns"], record["personas"]
    alternatives = sum(len(turn["alternatives"]) for turn in turns)
    return {
        "id": str(position) if record["id"] == f"conversation-{position + 1}" else record["id"],
        "roles": [turn["role"] for turn in turns],
        "speakers": [turn["speaker"] for turn in turns],
        "alternatives": alternatives,
        "off_branch_messages": alternatives,
        "character": personas[0]["speaker"],
        "persona_lines": len(personas[0]["lines"]),
        "partner_persona_lines": sum(len(persona["lines"]) for persona in personas[1:]),
    }


@pytest.mark.parametrize("format", FORMATS)
def test_every_sample_matches_what_is_expected_of_it(samples, load, format):
    for name, expected in json.loads((samples / format / "expected.json").read_bytes())["files"].items():
        result = load((samples / format / name).read_bytes())
        assert len(result.records) == expected["conversations"], name
        assert [note.kind for note in result.notes] == ([] if result.records else ["kept"]), name
        for position, (record, first) in enumerate(zip(result.records, expected["first"], strict=False)):
            found = summary(record, position)
            assert {key: found[key] for key in first} == first | {"id": str(first["id"])}, name
            for index, turn in enumerate(record["turns"]):
                if turn["role"] == "assistant":
                    own = Place(record["turns"], index, record["personas"]).persona_index
                    assert record["personas"][own]["speaker"] == turn["speaker"]
        if result.records:
            assert detect(samples / format / name) == format


@pytest.mark.parametrize("name", ["Seraphina.card.json", "Seraphina.card.png"])
def test_a_card_becomes_the_character_of_its_chat(samples, name):
    folder = samples / "sillytavern"
    expected = json.loads((folder / "expected.json").read_bytes())["files"][name]["card"]
    [record] = records(folder / "written_chat_swipes.jsonl", folder / name)
    [persona] = record["personas"]
    assert (persona["speaker"], persona["kind"], persona["explicit"]) == (expected["name"], "character", True)
    assert len(persona["attributes"]["lore"]) == expected["character_book_entries"]
    assert persona["lines"]
    assert "{{" not in json.dumps(persona)
    [group] = records(folder / "written_group_chat.jsonl", folder / name)
    assert [(each["speaker"], each["lines"]) for each in group["personas"]] == [
        ("Captain Orla", []),
        ("Pim", []),
    ]


def test_the_newer_card_in_an_image_wins_and_cards_that_differ_are_not_chosen_between(tmp_path, save):
    chat, new, other = save(lines(message("Ash", "Hello."))), tmp_path / "new", tmp_path / "other"
    new.write_bytes(png(ccv3=card("{{char}} greets {{user}}."), chara=card("Old.")))
    other.write_bytes(card("Another Ash."))
    assert records(chat, new)[0]["personas"][0]["lines"] == ["Ash greets User."]
    note, found = read(chat, sidecars=[(new, "a.png"), (other, "b.json")])
    assert "Cards that differ" in note.message
    assert found.record["personas"][0]["lines"] == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [(png(chara=b"{"), "card is missing or damaged"), (png(), "image")],
    ids=["damaged", "plain"],
)
def test_an_image_without_a_sound_card_is_refused(load, content, cause):
    with pytest.raises(UnreadableFile, match=cause):
        load(content)


def test_swipes_keep_their_own_model_and_an_edited_message_is_not_its_own_alternative(load):
    details = [{"extra": {"model": "small"}}, {"extra": {"model": "large"}}]
    edited = message("Ash", "Two, edited.", swipes=["One.", "Two.", ""], swipe_id=1, swipe_info=details)
    unnumbered = message("Ash", "Four.", swipes=["Three.", "Four."])
    first, second = load(lines(edited, unnumbered)).records[0]["turns"]
    assert first["alternatives"] == [{"text": "One.", "meta": {"model": "small"}}]
    assert [each["text"] for each in second["alternatives"]] == ["Three."]


@pytest.mark.parametrize(
    ("written", "time"),
    [
        ("March 3, 2024 1:05pm", "2024-03-03T13:05:00"),
        ("2024-3-3@01h02m03s", "2024-03-03T01:02:03"),
        ("2024-3-3 @01h 02m 03s 40ms", "2024-03-03T01:02:03.040000"),
        (1700000000000, "2023-11-14T22:13:20+00:00"),
        ("2024-03-03T01:02:03.000Z", "2024-03-03T01:02:03+00:00"),
        ("teatime", "teatime"),
    ],
)
def test_each_form_of_date_is_read(load, written, time):
    assert load(lines(message("Tam", "Hi", send_date=written))).records[0]["turns"][0]["meta"] == {
        "time": time
    }


def test_joined_chats_are_parted_and_a_bad_message_costs_only_itself(load):
    header = {"user_name": "Tam", "character_name": "Ash", "chat_metadata": {}}
    result = load(
        lines(header, message("Tam", "One"), message("Ash", ["private"]), header, message("Tam", "Two"))
    )
    assert (len(result.records), result.texts, result.places) == (2, ["One", "Two"], [(3, "skipped")])
    assert "private" not in result.notes[0].message


def test_both_forms_of_persona_chat_give_the_same_turns(samples):
    text, data = (
        records(samples / "personachat" / name)
        for name in ("self_original.txt", "personachat_self_original.json")
    )
    assert [record["turns"] for record in text] == [record["turns"] for record in data]
    assert [record["meta"]["split"] for record in data] == ["train", "valid", "valid"]


def test_a_partners_persona_is_never_taken_for_the_responders(load):
    [record] = load("1 partner's persona: i row.\n2 __SILENCE__\thello\n3 i row\tnice\n").records
    assert [turn["role"] for turn in record["turns"]] == ["assistant", "user", "assistant"]
    found = [Place(record["turns"], index, record["personas"]).persona_lines for index in range(2)]
    assert found == [[], ["i row."]]


def test_a_responders_other_replies_are_their_persona_and_no_id_is_shown(load):
    rows = [f'"post" {n}\t777001\t600000000\treply {n}\t{888001 + (n == 1)}\t600000009\n' for n in range(30)]
    first, other, *_ = load("".join(rows)).records
    [persona] = first["personas"]
    assert (persona["kind"], persona["explicit"]) == ("persona", False)
    assert persona["lines"] == [f"reply {n}" for n in range(2, 2 + MAX_HISTORY)]
    assert other["personas"][0]["lines"] == []
    assert first["turns"][0]["text"] == '"post" 0'
    assert first.pop("contributor")["id"] == "888001"
    assert "777001" not in json.dumps(first)
    assert "888001" not in json.dumps(first)


def test_pchatbot_reports_a_broken_line_and_its_progress_never_falls(save):
    good, progress = "a\t1\t600000000\tb\t2\t600000009\n", []
    items = list(
        read(save(good + "a\t1\tb\n" + good), on_progress=lambda done, total: progress.append(done / total))
    )
    assert [(item.line, isinstance(item, Note)) for item in items] == [(1, False), (2, True), (3, False)]
    assert progress == sorted(progress)
    assert progress[-1] == 1


@pytest.mark.parametrize(
    ("name", "friend"), [("written_readme_spelling.json", "friend"), ("written_zh.json", "朋友")]
)
def test_hpd_gives_the_scene_and_each_relationship(samples, name, friend):
    [record] = records(samples / "hpd" / name)
    harry, other = record["personas"]
    assert harry["attributes"]["scene"]
    assert other["attributes"]["relationships"][harry["speaker"]][friend] == 1
    assert "None" not in other["attributes"].values()
    assert list(record["meta"]) == ["position"]


@pytest.mark.parametrize("layout", ["escaped", "list", "lines", "wrapped"])
def test_hpd_is_read_however_its_dialogues_are_gathered(samples, load, layout):
    path = samples / "hpd" / "written_zh.json"
    data = json.loads(path.read_bytes())
    content = {"escaped": [data], "list": [list(data.values())], "lines": data.values(), "wrapped": [[data]]}
    assert [each["turns"] for each in load(lines(*content[layout])).records] == [records(path)[0]["turns"]]


def test_rolebench_takes_each_description_from_its_companion(samples):
    folder = samples / "rolebench"
    descriptions = json.loads((folder / "written_desc.json").read_bytes())
    found = records(folder / "written_general.jsonl", *folder.glob("*.json"))
    assert {each["personas"][0]["speaker"]: each["personas"][0]["lines"][0] for each in found} == descriptions


def test_a_rolebench_line_without_an_answer_is_skipped_alone(load):
    line = {"role": "Ash", "question": "Why?", "generated": "Because."}
    result = load(lines(line | {"generated": []}, line))
    assert (result.texts, result.places) == (["Why?", "Because."], [(1, "skipped")])


def test_charactereval_takes_profiles_and_metrics_and_splits_on_the_first_colon(samples):
    folder = samples / "charactereval"
    profiles = json.loads((folder / "written_character_profiles.json").read_bytes())
    first, _, third = records(folder / "written_generation.jsonl", *folder.glob("written_[ci]*"))
    assert first["personas"][0]["attributes"].items() >= profiles[first["personas"][0]["speaker"]].items()
    assert first["meta"]["metrics"][0][0] == "Accuracy"
    assert "metrics" not in third["meta"]
    assert [turn["text"].count("：") for turn in first["turns"]] == [0, 0, 0, 1, 0]
    assert all(persona["attributes"] for persona in third["personas"])


def test_a_charactereval_line_without_a_name_continues_the_turn(load):
    record = {
        "id": 1,
        "role": "甲",
        "novel_name": "书",
        "context": "乙：早。\n今天冷。他说：多穿点。\n甲：好。",
    }
    assert load(json.dumps([record])).texts == ["早。\n今天冷。他说：多穿点。", "好。"]


@pytest.mark.parametrize(
    "saved",
    [
        "Replies, May\n\na, b\t1\t600000000\tc\t2000\t600000009\n",
        '"a, b",1.0,600000000.0,c,2000.0,600000009.0\r\n',
        "a, b;n/a;600.000.000;c;2.000;600.000.009;;\n",
    ],
)
def test_pchatbot_survives_a_spreadsheet(load, saved):
    assert load(saved).records == load("a, b\t1\t600000000\tc\t2000\t600000009\n").records


def test_a_broken_card_beside_a_chat_is_reported(tmp_path, save):
    (broken := tmp_path / "card").write_bytes(card("Cut short.")[:-2])
    note, found = read(save(lines(message("Ash", "Hello."))), sidecars=[(broken, "ash.json")])
    assert "card is not valid JSON" in note.message
    assert found.record["personas"][0]["lines"] == []


def test_a_zip_gives_each_chat_its_card(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "user.zip", "w") as archive:
        archive.writestr("characters/Ash.png", png(chara=card("A ferryman.")))
        archive.writestr("characters/Elm.json", card("A miller.", name="Elm"))
        for name in ("Ash", "Elm"):
            archive.writestr(f"chats/{name}/one.jsonl", lines(message(name, "Hello.")))
    found = {record["id"]: record["personas"][0]["lines"] for record in records(path)}
    assert found == {"conversation-1": ["A ferryman."], "conversation-2": ["A miller."]}
