"""The check after every reader: when it stops, when it only adds a note, and how to go on."""

import csv
import io
import json

import pytest
from click.testing import CliRunner
from django.urls import reverse

from datasets.formats import UnreadableFile
from datasets.importing import create_dataset
from datasets.importing.drafts import start_draft
from tests.factories.datasets import as_file, chat, jsonl
from turnmark.commands.convert import convert


def table(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def exchanges(*groups):
    return [(role, f"{text} {n}.", group) for n, group in enumerate(groups) for role, text in SAID]


SAID = (("user", "Where is pier"), ("assistant", "Take bus"))
PAIR = ("prompt", "response")
JSON_PROMPTS = table(PAIR, *[(json.dumps({"ask": f"Is pier {n} far?"}), "A mile or so.") for n in range(2)])
MISREAD = {
    "JSON prompts": (JSON_PROMPTS, "themselves JSON: 2"),
    "JSON replies": (table(PAIR, ("Is it far?", '{"choices": [{"words": "A mile."}]}')), "themselves JSON"),
    "template": (table(PAIR, ("<s>[INST] Far? [/INST] A mile. [INST] Sure?", "Yes.")), "a transcript"),
    "reply in metadata": (
        table(("role", "text", "x"), ("user", "Is it far?", "It is a mile."), ("user", "Uphill?", "It is.")),
        "no reply: 1 of 1",
    ),
    "boundary": (table(("role", "text", "topic"), *exchanges(*"aab")), "one conversation of 6 turns"),
    "endless": ("User: Far?\nAssistant: A mile.\n" * 500, "one conversation of 1,000 turns"),
}
NOTED = {
    "prompts": (table(("role", "text", "kind"), ("user", "Is it far?", "travel")), {}, "no reply: 1 of 1"),
    "one chat": (table(("role", "text", "n"), *exchanges(1, 2, 3)), {}, "one conversation of 6 turns"),
    "named format": (jsonl(chat('{"ask": "Far?"}', "A mile.")), {}, "themselves JSON: 1"),
    "typed JSON": ('User: {"ask": "Far?"}\nAssistant: A mile.', {}, "themselves JSON: 1"),
    "chosen columns": (JSON_PROMPTS, {"columns": {"prompt": "prompt"}}, "themselves JSON: 2"),
    "chosen roles": ("Ann: Far?\nBo: No.\n" * 2, {"roles": {"Ann": "user", "Bo": "system"}}, "role system"),
}


@pytest.mark.parametrize("case", MISREAD)
def test_a_misreading_stops_unless_it_is_forced(load, case):
    content, finding = MISREAD[case]
    with pytest.raises(UnreadableFile, match=f"{finding}.*--force"):
        load(content)
    forced = load(content, options={"force": True})
    assert forced.found
    assert [finding in doubt.message for doubt in forced.doubts if doubt.stops] == [True]


@pytest.mark.parametrize("case", NOTED)
def test_what_may_be_right_gets_a_note(load, case):
    content, options, finding = NOTED[case]
    [doubt] = load(content, options=options).doubts
    assert finding in doubt.message


@pytest.mark.parametrize("reply", ['{"distance": 1}', "Write it so:\nUser: Far?\nAssistant: No.", "[1, 2]"])
def test_an_ordinary_reply_raises_no_doubt(load, reply):
    assert load(table(PAIR, ("How do I put it?", reply))).doubts == []


def test_a_late_finding_is_counted_and_stops_nothing(load):
    rows = [("Is it far?", "A mile.")] * 100 + [('{"ask": "Far?"}', "A mile.")] * 150
    [doubt] = load(table(PAIR, *rows)).doubts
    assert (doubt.line, doubt.message) == (102, "Turns that are themselves JSON: 150.")


def test_a_command_stops_before_it_writes():
    stopped, forced = (CliRunner().invoke(convert, ["-", *more], JSON_PROMPTS) for more in ([], ["--force"]))
    assert (stopped.exit_code, stopped.stdout) == (1, "")
    assert (forced.exit_code, len(forced.stdout.splitlines())) == (0, 2)
    assert "themselves JSON" in forced.stderr


def test_the_preview_shows_the_reading_and_asks(project, lead, page_as, run_jobs):
    dataset = create_dataset(project=project, name="Chats", masking="off", actor=lead)
    draft = start_draft(project, [as_file(JSON_PROMPTS.encode(), "a.csv")], actor=lead, dataset=dataset)
    client, pk = page_as(lead), draft.files.get().pk

    def post(name, **fields):
        data = {"file": pk} | {f"file-{pk}-{key}": value for key, value in fields.items()}
        return client.post(reverse(f"datasets:{name}_draft", args=[draft.pk]), data, follow=True).text

    page = post("import")
    assert all(text in page for text in ("None of the files", "themselves JSON", "Is pier 0 far?"))
    page = post("change", force="on")
    assert "themselves JSON" in page
    assert "nothing is skipped" not in page
    post("import")
    run_jobs()
    assert dataset.conversations.ready().count() == 2
    assert "themselves JSON" in dataset.uploads.get().notes.get().message


@pytest.mark.parametrize("force", [False, True])
def test_rest_stops_unless_it_is_forced(project, lead, api_as, run_jobs, force):
    dataset = create_dataset(project=project, name="Chats", masking="off", actor=lead)

    def send(path):
        fields = {"file": as_file(JSON_PROMPTS.encode(), "a.csv"), "force": force}
        return api_as(lead).post(f"/api/v1/{path}/", fields, format="multipart").json()

    [preview] = send(f"projects/{project.pk}/import-preview")["files"]
    assert "themselves JSON" in preview["doubt"]
    assert preview["error"] == ("" if force else preview["doubt"])
    send(f"datasets/{dataset.pk}/files")
    run_jobs()
    assert dataset.conversations.count() == 2 * force
    assert ("themselves JSON" in dataset.uploads.get().job.error) != force


@pytest.mark.parametrize("count", [1, 3])
def test_unknown_json_is_not_refused_for_its_rows(load, count):
    with pytest.raises(UnreadableFile, match="JSON in no format that Turnmark knows"):
        load(json.dumps([{"id": 1, "text": "Some words here.", "more": [{"a": 1}]}] * count))


def test_the_preview_gives_the_title_of_a_column_in_doubt(project, lead, api_as):
    chats = (f"{id},{room}" for room in ("Red", "Blue") for id in "123")
    rows = "".join(f"{chat},user,Is it far?\n{chat},assistant,No.\n" for chat in chats)
    fields = {"file": as_file(f"id,room,role,text\n{rows}".encode(), "a.csv")}
    answer = api_as(lead).post(f"/api/v1/projects/{project.pk}/import-preview/", fields, format="multipart")
    assert "column B (“room”)" in answer.json()["files"][0]["error"]
