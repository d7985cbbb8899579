import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from datasets.masking import PROPER_NOUN, USER_CONTENT
from tests.factories.masking import conversation
from turnmark.commands.mask import mask


@pytest.fixture
def chats(tmp_path):
    path = tmp_path / "chats.jsonl"
    records = [conversation("I'm wren@example.com", id="z"), conversation("Hello", id="a")]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def run(*arguments, mode=("--mode", "patterns"), **options):
    return CliRunner().invoke(mask, [str(argument) for argument in (*mode, *arguments)], **options)


def parse(text):
    return [json.loads(line) for line in text.splitlines()]


def test_masked_records_go_to_stdout_in_order_and_the_warning_to_stderr(chats):
    result = run(chats)
    assert [(record["id"], record["turns"][0]["text"]) for record in parse(result.stdout)] == [
        ("z", f"I'm {USER_CONTENT}"),
        ("a", "Hello"),
    ]
    assert "names are not masked" in result.stderr


def test_a_spans_file_keeps_its_text_and_masks_to_the_same_result(chats):
    marked = run(chats, "--spans").stdout
    first, second = (record["turns"][0] for record in parse(marked))
    assert first["text"] == "I'm wren@example.com"
    assert [(found["start"], found["end"], found["token"]) for found in first["masks"]] == [
        (4, 20, USER_CONTENT)
    ]
    assert second["masks"] == []
    assert run("-", input=marked).stdout == run(chats).stdout


def test_the_input_is_never_replaced_and_masking_again_changes_nothing(chats):
    before, masked = chats.read_text(), run(chats).stdout
    assert run(chats, "-o", chats).exit_code == 1
    assert "writes JSONL" in run(chats, "-o", chats.with_suffix(".csv")).stderr
    assert chats.read_text() == before
    assert run("-", input=masked).stdout == masked


def test_a_bad_line_is_reported_without_its_text(chats):
    chats.write_text(chats.read_text() + '{"turns": "wren@example.com\n')
    result = run(chats)
    assert len(parse(result.stdout)) == 2
    assert "line 3" in result.stderr
    assert "wren" not in result.stderr


@pytest.mark.parametrize("content", [None, b"", b"\x89PNG\r\n\x1a\n\0\0"])
def test_an_unreadable_file_is_named_and_the_old_output_stays(tmp_path, chats, content):
    path, before = tmp_path / "bad.bin", chats.read_text()
    if content is not None:
        path.write_bytes(content)
    result = run(path, "-o", chats)
    assert result.exit_code == 1
    assert "bad.bin" in result.stderr
    assert chats.read_text() == before


def test_pseudonyms_repeat_only_under_a_secret():
    line = json.dumps(conversation("Hi", id="wren@example.com"))

    def ids(secret):
        return {run("-", input=line, env={"TURNMARK_MASK_SECRET": secret}).stdout for _ in range(2)}

    assert (len(ids("s")), len(ids(None))) == (1, 2)


def test_names_are_masked_by_default_and_the_options_change_which(name_model):
    line = json.dumps(conversation("Ask Hannah and Marcus about the bluebird plan in Lisbon."))

    def text(*options):
        output = run("-", *options, mode=(), input=line).stdout
        return parse(output)[0]["turns"][0]["text"].replace(PROPER_NOUN, "*")

    assert text() == "Ask * and * about the bluebird plan in Lisbon."
    assert (
        text("--places", "--never", "marcus", "--always", "Bluebird")
        == "Ask * and Marcus about the * plan in *."
    )


def test_public_figures_go_only_when_asked(name_model):
    line = json.dumps(conversation("When was Marie Curie born?"))
    outputs = [run("-", *options, mode=(), input=line).stdout for options in ((), ("--public-names",))]
    assert ["Curie" in output for output in outputs] == [True, False]
    assert "needs the name model" in run("-", "--public-names", input=line).stderr


@pytest.mark.parametrize(
    "name",
    ["mask-escaped-names.jsonl", "mask-escaped-newline.jsonl", "mask-ids.csv", "qualtrics-headers.csv"],
)
def test_files_that_once_leaked(name_model, shared, name):
    folder = shared / "data/misread"
    wanted = json.loads((folder / "expected.json").read_text())[name]["masked"]
    output = run(folder / name, mode=()).stdout
    assert [words for words in wanted["absent"] if words in output] == []
    assert [words for words in wanted["present"] if words not in output] == []


def test_without_the_model_it_stops_and_writes_nothing(chats, tmp_path):
    target = tmp_path / "masked.jsonl"
    result = run(chats, "-o", target, mode=(), env={"TURNMARK_NAME_MODEL": str(tmp_path / "none")})
    assert (result.exit_code, target.exists()) == (1, False)
    assert "holds no name model" in result.stderr


def test_the_command_loads_no_django():
    check = "import sys, turnmark.commands.mask; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
