import gzip
import json

import pytest

from datasets.formats import detect, read
from datasets.formats.records import UnreadableFile


def chat(text):
    return json.dumps({"id": "c", "turns": [{"role": "user", "text": text}]}, ensure_ascii=False) + "\n"


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_unicode_is_read_with_or_without_a_mark(load, codec, mark):
    result = load((mark + chat("café 好 😀")).encode(codec))
    assert (result.records[0]["id"], result.texts, result.notes) == ("c", ["café 好 😀"], [])


@pytest.mark.parametrize(
    "text",
    [
        "café",
        "It’s “fine” – £5…",
        "Grüße aus Köln",
        "Où est la crème brûlée ?",
        "¿Puedes ayudarme con la contraseña?",
        "Você não é",
    ],
)
def test_western_text_is_read_as_windows_1252_with_a_note(load, text):
    result = load((chat("plain") + chat(text)).encode("cp1252"))
    assert (result.texts, result.places) == (["plain", text], [(2, "kept")])
    assert "Windows-1252" in result.notes[0].message


@pytest.mark.parametrize(
    ("text", "codec", "title"),
    [
        ("Привет, как дела?", "cp1251", "Windows-1251"),
        ("Dziękuję, miłego dnia", "cp1250", "Windows-1250"),
        ("Első találkozás, köszönöm", "cp1250", "Windows-1250"),
        ("Nasılsın?", "cp1254", "Windows-1254"),
        ("안녕하세요, 반갑습니다", "cp949", "CP949"),
        ("こんにちは", "shift_jis", "Shift-JIS"),
        ("你好，世界", "gbk", "GB18030"),
        ("你好，請問今天天氣如何", "big5", "Big5"),
    ],
)
def test_other_code_pages_are_read_and_named_without_quoting_the_text(load, text, codec, title):
    result = load((chat("plain") + chat(text)).encode(codec))
    assert (result.texts, result.places) == (["plain", text], [(2, "kept")])
    assert (title in result.notes[0].message, result.notes[0].message.isascii()) == (True, True)


@pytest.mark.parametrize("codec", ["utf-8", "cp1251"])
def test_the_first_letter_beyond_ascii_may_come_late(load, codec):
    result = load((chat("plain " * 200_000) + chat("Привет, как дела?") * 5).encode(codec))
    assert result.texts[1] == "Привет, как дела?"


def test_a_chosen_code_page_is_used_but_not_forced_on_unicode(load):
    for codec in ("cp850", "utf-8", "utf-16"):
        assert load(chat("café").encode(codec), options={"encoding": "cp850"}).texts == ["café"]


def test_mac_roman_is_chosen_and_never_guessed(load):
    table = "id,role,text\r\n1,user,{}\r\n1,assistant,OK\r\n"
    assert load(table.format("It’s 5 €").encode("cp1252")).texts == ["It’s 5 €", "OK"]
    text = "Où est la crème brûlée ?"
    assert load(chat(text).encode("mac_roman"), options={"encoding": "mac-roman"}).texts == [text]


def test_a_terminals_output_is_utf8(load):
    text = "The command printed this in colour: \x1b[31mé\x1b[0m \x01\x02\x03 ~{ab~}"
    result = load(f"role,text\nuser,{text}\nassistant,ok\n")
    assert result.texts == [text, "ok"]


@pytest.mark.parametrize("zeros", [1, 2, 3])
def test_zero_bytes_do_not_turn_utf8_into_utf16(load, zeros):
    reply = "Très près de la gare." * 20
    result = load(f"User: Où est le café ?\nAssistant: {reply}" + "\0" * zeros + "\n")
    assert result.texts == ["Où est le café ?", reply + "\ufffd" * zeros]


def test_a_bad_byte_among_the_first_letters_makes_a_named_guess_that_can_be_overruled(load):
    content = chat("très bien").encode() * 2 + chat("café").encode("cp1252")
    assert "Windows-1252" in load(content).notes[0].message
    with pytest.raises(UnreadableFile, match=r"line 3: The file's encoding is taken to be UTF-8, but"):
        load(content, options={"encoding": "utf-8"})


@pytest.mark.parametrize("text", ["Où est la gare ?", "Első találkozás", "Привет, как дела?", "안녕하세요"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_bad_byte_in_a_short_utf8_file_is_refused_by_its_line(load, text, end):
    content = f"role,text{end}" + f'user,"{text}"{end}' * 16
    with pytest.raises(UnreadableFile, match=r"line 18: The file's encoding is taken to be UTF-8, but"):
        load(content.encode() + b"user,caf\xe9 noir")


@pytest.mark.parametrize("text", ["(╯°□°)╯︵ ┻━┻", "¯\\_(ツ)_/¯", "°±²³µ¶·", "£££ €€€", "Ã©â€™", "👍🎉"])
@pytest.mark.parametrize("times", [1, 100])
def test_utf8_that_looks_like_noise_is_still_utf8(load, text, times):
    result = load(chat(text * times))
    assert (result.texts, result.notes) == ([text * times], [])


def test_choosing_utf16_for_another_encoding_is_refused(load):
    with pytest.raises(UnreadableFile, match=r"line 1: The file's encoding is taken to be UTF-16, but"):
        load(chat("café"), options={"encoding": "utf-16"})


def test_a_bad_byte_far_into_utf8_stops_the_file_before_any_record(save):
    path = save(chat("café " * 100).encode() * 5000 + chat("café").encode("latin-1"))
    with pytest.raises(UnreadableFile, match=r"line 5001: The file's encoding is taken to be UTF-8, but"):
        next(read(path))


def test_utf16_cut_short_is_refused(load):
    with pytest.raises(UnreadableFile, match=r"line 2: The file's encoding is taken to be UTF-16, but"):
        load((chat("a") * 2).encode("utf-16")[:-1])


def test_half_an_emoji_in_utf16_is_replaced(load):
    result = load(chat("a" * 600 + "\ud83d").encode("utf-16", "surrogatepass"))
    assert (result.texts, result.places) == (["a" * 600 + "\ufffd"], [(1, "altered")])


def test_a_raw_zero_byte_is_reported_by_its_line(load):
    result = load(chat("a") + chat("X").replace("X", "\0") + chat("c"))
    assert (result.texts, result.places) == (["a", "c"], [(2, "skipped")])


def test_content_decides_the_format_and_the_name_does_not(save):
    assert detect(save(chat("a")), name="a.csv") == "jsonl"
    assert (
        detect(
            save(f'User ID,Conversation,User Motive\n1,"H:\n{chat("a")}",\n'.replace('"turns"', '""turns""'))
        )
        == "crd"
    )
    assert detect(save(json.dumps({"meta": {"a": "x" * 200_000}, "turns": []})), name="a") == "jsonl"


@pytest.mark.parametrize(
    ("content", "looks"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \n", "is empty"),
        (gzip.compress(b"Zelda", mtime=0), "plain text"),
        (b"Rar!\x1a\x07Zelda", "RAR archive"),
        (b"[ ]", "empty list"),
        (bytes(range(32)) * 9, "binary"),
        (b'{"Zelda": {"turns": []}}', "JSON"),
        (b"Zelda,b\n1,2\n", "table"),
        (b"<html>Zelda", "HTML"),
        (b"Dear Zelda", "plain text"),
    ],
)
def test_an_unknown_file_is_described_and_the_known_formats_are_listed(save, content, looks):
    with pytest.raises(UnreadableFile, match=rf"^mine\.dat: .*{looks}.*\(jsonl\).*\(crd\)") as error:
        detect(save(content), name="mine.dat")
    assert "Zelda" not in str(error.value)


def test_a_missing_file_an_empty_folder_and_an_unknown_format_are_refused(tmp_path, load):
    with pytest.raises(UnreadableFile, match="cannot be opened"):
        detect(tmp_path / "none", name="none")
    with pytest.raises(UnreadableFile, match="no chat log inside"):
        detect(tmp_path, name="folder")
    with pytest.raises(UnreadableFile, match="no format called “xml”"):
        load(chat("a"), format="xml")


@pytest.mark.parametrize(
    "content",
    [
        chat("é" * 500) * 2000,
        "[" + ",".join([chat("é" * 500).strip()] * 2000) + "]",
        "User ID,Conversation,User Motive\n" + "".join(f"{n},H: {'é' * 500},\n" for n in range(2000)),
    ],
    ids=["lines", "array", "table"],
)
def test_records_stream_and_progress_rises_to_the_size_of_the_file(save, content):
    path, steps = save(content), []
    size = path.stat().st_size
    items = read(path, on_progress=lambda done, total: steps.append((done, total)))
    next(items)
    assert all(done < size / 2 for done, _ in steps)
    assert sum(hasattr(item, "record") for item in items) == 1999
    assert len(steps) > 3
    assert steps == sorted(steps)
    assert steps[-1] == (size, size)
