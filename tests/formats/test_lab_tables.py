import json

import pytest

from datasets.formats.records import UnreadableFile
from datasets.formats.table_preview import describe


def sizes(result):
    return {record["id"]: len(record["turns"]) for record in result.records}


def exchanges(header, *ids):
    return f"{header},Speaker,Message\n" + "".join(f"{id},User,Is it far?\n{id},Bot,No.\n" for id in ids)


@pytest.mark.parametrize("chosen", ["Room+Slot", "room + slot", ["Room", "Slot"]])
def test_an_id_of_several_columns_can_be_chosen(load, save, chosen):
    content, options = (
        exchanges("Room,Slot", "a,1", "b,1", "a,2", "a,1"),
        {"columns": {"conversation": chosen}},
    )
    result = load(content, options=options)
    assert sizes(result) == {"a-1": 4, "b-1": 2, "a-2": 2}
    assert result.records[1]["meta"] == {"Room": "b", "Slot": "1"}
    assert describe(save(content), options=options).mapping["conversation"] == "Room + Slot"


def test_the_parts_of_an_id_may_be_merged_cells_or_hold_hyphens(load):
    content = exchanges("Room,Slot", "a,1", ",2", "a-1,2", "a,1-2")
    assert list(sizes(load(content, options={"columns": {"conversation": "Room+Slot"}}))) == [
        *("a-1", "a-2", "a-1/2", "a/1-2")
    ]


def test_a_part_of_an_id_that_is_no_column_is_named(load):
    with pytest.raises(UnreadableFile, match="no column “Desk”"):
        load(exchanges("Room,Slot", "a,1"), options={"columns": {"conversation": "Room+Desk"}})


@pytest.mark.parametrize(
    ("header", "ids", "expected"),
    [
        ("Participant,Task", ["P1,a", "P1,b", "P2,a"], ["P1-a", "P1-b", "P2-a"]),
        ("Participant,Day,Session", ["P1,1,1", "P1,2,1", "P2,1,1"], ["P1-1-1", "P1-2-1", "P2-1-1"]),
        ("Condition,Chat", ["warm,1", "cold,1"], ["warm-1", "cold-1"]),
        ("Chat,Task", ["1,a", "1,b"], ["1"]),
        ("Condition,Chat", ["warm,1", "cold,2"], ["1", "2"]),
    ],
)
def test_an_id_that_recurs_under_each_setting_is_joined_with_it(load, header, ids, expected):
    assert list(sizes(load(exchanges(header, *ids)))) == expected


@pytest.mark.parametrize(
    "extra",
    [
        "Start Date,Response ID,What did you ask?,What did it say?\n",
        "When,Who,What did you ask?,What did it say?\n" + ",".join(["{'ImportId': 'QID1'}"] * 4) + "\n",
        ",,Open-Ended Response,Open-Ended Response\n",
    ],
)
def test_an_exporters_further_header_rows_are_no_chats(load, extra):
    result = load(f"StartDate,ResponseId,prompt,response\n{extra}2025-02-03,R_1,Is it far?,No.\n")
    assert result.texts == ["Is it far?", "No."]
    assert result.notes[0].message == "The row is part of the header."


@pytest.mark.parametrize("ids", ["", ",".join(['"{""ImportId"":""QID1""}"'] * 5) + "\n"])
def test_a_surveys_header_is_found_though_its_questions_are_only_numbered(load, ids):
    title = "Duration (in seconds) of the whole of the survey"
    wording = "Anfangsdatum,Antwort-ID,Dauer,Ihre Frage?,Die Antwort?"
    content = f"StartDate,ResponseId,{title},Q1,Q2\n{wording}\n{ids}2025-02-03,R_1,40,Weit?,Nein.\n"
    result = load(content, options={"columns": {"prompt": "Q1", "reply": "Q2"}})
    assert (result.texts, result.records[0]["contributor"]["id"]) == (["Weit?", "Nein."], "R_1")


@pytest.mark.parametrize("header", ["Subject,Session", "Name,Chat", "Subj No,Session"])
@pytest.mark.parametrize("ids", [["P1,1", "P2,1"], ["P1,1", "P1,2", "P2,1", "P2,2"]])
def test_the_sessions_of_subjects_stay_apart(load, header, ids):
    content = exchanges(header, *ids).replace("Speaker", "Role")
    assert sizes(load(content)) == {id.replace(",", "-"): 2 for id in ids}


@pytest.mark.parametrize(
    ("header", "ids"),
    [
        ("Kid,Session", ["ann,1", "bo,1"]),
        ("Session,Kid", ["1,ann", "2,ann", "1,bo", "2,bo"]),
        ("Kid,Session", ["ann,1"] * 200 + ["bo,1"]),
    ],
)
def test_ids_that_recur_under_an_unknown_column_are_asked_about(load, header, ids):
    content = exchanges(header, *ids)
    with pytest.raises(UnreadableFile, match="same conversation id comes under several values of column"):
        load(content)
    assert len(load(content, options={"columns": {"person": "Kid"}}).records) == len(set(ids))
    assert len(load(content, options={"columns": {"conversation": "Session"}}).records) == len(set(ids)) / 2


@pytest.mark.parametrize(
    "more", ["followup_prompt,followup_response", "prompt_2,response_2", "Follow-up,Follow-up answer"]
)
def test_a_second_exchange_in_the_row_is_turns(load, more):
    result = load(f"prompt,response,{more}\nRain?,Water.,Snow?,Ice.\nFog?,Cloud.,,\n")
    assert result.texts == ["Rain?", "Water.", "Snow?", "Ice.", "Fog?", "Cloud."]
    assert result.records[0]["meta"] == {}


def test_an_unused_column_of_sentences_is_named(load):
    result = load("prompt,response,mood,aside\nRain?,Water.,calm,It was too short.\n")
    assert [doubt.message for doubt in result.doubts] == [
        "Sentences kept only as metadata, and not as turns: column D."
    ]


ASKED, ANSWERED = {"role": "user", "content": "Q?"}, {"role": "assistant", "content": "Good"}


@pytest.mark.parametrize("prompt", ["Q?", [ASKED], ASKED])
@pytest.mark.parametrize("reply", [[ANSWERED], ANSWERED, [ASKED, ANSWERED]])
def test_chosen_columns_may_hold_lists_of_messages(load, prompt, reply):
    options = {"columns": {"prompt": "x", "reply": "y"}}
    [record] = load(json.dumps({"x": prompt, "y": reply}), format="table", options=options).records
    assert [(turn["role"], turn["text"]) for turn in record["turns"]] == [
        ("user", "Q?"),
        ("assistant", "Good"),
    ]


def test_prose_with_commas_is_not_called_a_table(load):
    with pytest.raises(UnreadableFile, match="plain text, without speakers' labels"):
        load("It rained, and we stayed in.\nLater, 1,000 birds came; we left, slowly.\n")


def turns(result, field):
    return [[turn[field] for turn in record["turns"]] for record in result.records]


@pytest.mark.parametrize("columns", [{}, {"conversation": "participant+session"}])
def test_a_person_written_once_above_their_sessions_fills_down(load, columns):
    rows = "".join(f"{id},user,Is it far?\n,,assistant,No.\n" for id in ("P1,1", ",2", "P2,1", ",2"))
    result = load(f"participant,session,role,text\n{rows}", options={"columns": columns})
    assert sizes(result) == {"P1-1": 2, "P1-2": 2, "P2-1": 2, "P2-2": 2}
    assert [record["contributor"]["id"] for record in result.records] == ["P1", "P1", "P2", "P2"]


def test_a_blank_person_beside_an_id_of_its_own_stays_unknown(load):
    result = load(exchanges("participant,chat", "P1,1", ",2", "P2,3"))
    assert [bool(record.get("contributor")) for record in result.records] == [True, False, True]


@pytest.mark.parametrize(
    ("row", "roles"),
    [("How did you sleep?,Badly.", ["assistant", "user"]), ("It is not.,Is it far?", ["user", "assistant"])],
)
def test_an_assistants_column_on_the_left_speaks_first_if_it_asks(load, row, roles):
    result = load(f"conversation_id,assistant,user\n1,{row}\n")
    assert turns(result, "role") == [roles]
    assert any(note.message.startswith(f"In each row, the {roles[0]}") for note in result.notes)


def test_the_one_speaker_in_every_chat_is_the_assistant(load):
    result = load("chat,speaker,text\n" + "".join(f"{n},Mia,Hello.\n{n},P0{n},Is it far?\n" for n in (1, 2)))
    assert turns(result, "role") == [["assistant", "user"]] * 2
    assert turns(result, "speaker") == [["Mia", "P01"], ["Mia", "P02"]]


@pytest.mark.parametrize(("title", "expected"), [("Turn", [4]), ("Index", [2, 2])])
def test_turns_that_never_start_again_are_one_chat(load, title, expected):
    result = load(f"{title},User,ChatGPT\n1,Is it far?,No.\n2,Is it near?,Yes.\n")
    assert list(sizes(result).values()) == expected
