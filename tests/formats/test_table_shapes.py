import csv
import io

import openpyxl
import pytest

from datasets.formats.records import UnreadableFile

MERGED = "same conversation id comes under several values"


def table(*rows):
    csv.writer(file := io.StringIO()).writerows(rows)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def chats(result):
    return {record["id"]: [turn["text"] for turn in record["turns"]] for record in result.records}


def sessions(people, length, layout, raters, title="Kid"):
    rows = []
    for rater in raters or [None]:
        for session in (1, 2):
            for person in people:
                for n in range(length):
                    prompt, reply = f"Is {person} {session} {n} far?", "It is not far."
                    said = (
                        [["user", prompt], ["bot", reply]] if layout == "Role,Message" else [[prompt, reply]]
                    )
                    rows += [
                        [session, person, *each, *([rater, ord(rater)] if rater else [])] for each in said
                    ]
    return table(["Session", title, *layout.split(","), *(["rater", "warmth"] if raters else [])], *rows)


@pytest.mark.parametrize("raters", ["", "xy"])
@pytest.mark.parametrize("layout", ["Role,Message", "Prompt,Reply"])
@pytest.mark.parametrize(
    ("people", "length"), [(("ann", "bo"), 1), (("Ann Li", "Bo Ek"), 3), ((1, 2), 2), ((101, 102), 1)]
)
def test_people_to_the_right_of_a_sorted_id_are_asked_about(load, people, length, layout, raters):
    content = sessions(people, length, layout, raters)
    with pytest.raises(UnreadableFile, match=MERGED):
        load(content)
    records = load(content, options={"columns": {"person": "Kid"}}).records
    assert [len(record["annotations"]) for record in records] == [len(raters)] * 4


@pytest.mark.parametrize("raters", ["", "xy"])
@pytest.mark.parametrize(("title", "values", "length"), [("Topic", ("rain", "fog"), 2), ("Nth", (1, 2), 1)])
def test_what_changes_within_a_chat_is_not_asked_about(load, title, values, length, raters):
    assert list(chats(load(sessions(values, length, "Role,Message", raters, title)))) == ["1", "2"]


def test_a_table_of_raters_names_unused_sentences_but_not_the_raters_own(load):
    rows = [["Rain?", "Water.", "It was too short.", rater, f"I am {rater} and agree."] for rater in "xy"]
    (doubt,) = load(table(["prompt", "response", "aside", "rater", "why"], *rows)).doubts
    assert doubt.message.endswith("not as turns: column C.")


@pytest.mark.parametrize("raters", ["x", "xy"])
def test_excerpts_are_joined_only_where_they_follow_on(load, raters):
    excerpts = [[1, *"cdef"], [1, *"abcd"], [2, *"abcd"], [2, *"cdef"]]
    rows = [[rater, *row, ord(rater)] for rater in raters for row in excerpts]
    result = load(table(["annotator", "conv_id", "prev_agent", "prev_user", "agent", "user", "rude"], *rows))
    assert chats(result) == {"1#1": [*"cdef"], "1#2": [*"abcd"], "2": [*"abcdef"]}
    assert result.records[0]["meta"]["conv_id"] == "1"
    assert sum("excerpts" in note.message for note in result.notes) == 1
    rated = [answer["turn"] for each in result.records[1]["annotations"] for answer in each["answers"]]
    assert rated == ([3, 3] if raters == "xy" else [])


def test_histories_that_part_ways_are_not_joined(load):
    rows = [[1, "User: Hi\nAssistant: Hello.", prompt, "No."] for prompt in ("Is it far?", "Is it near?")]
    assert list(chats(load(table(["chat_id", "history", "prompt", "response"], *rows))).values()) == [
        ["Hi", "Hello.", prompt, "No."] for prompt in ("Is it far?", "Is it near?")
    ]


@pytest.mark.parametrize("above", [[], [["Study 2", "", "", "", "", ""]]])
@pytest.mark.parametrize(
    "header",
    [
        "prompt_1,response_1,prompt_2,response_2",
        "Turn 1 User,Turn 1 Bot,Turn 2 User,Turn 2 Bot",
        "Q1,A1,Q2,A2",
        "user_0,assistant_0,user_1,assistant_1",
    ],
)
def test_numbered_exchanges_are_a_conversation_a_row(load, header, above):
    said = [["Is it far?", "Two miles.", "And back?", "The same."], ["Is it wet?", "A little."]]
    rows = [["P1", "fine", *said[0]], ["P2", "good", *said[1], "", ""]]
    result = load(table(*above, ["participant", "comment", *header.split(",")], *rows))
    assert list(chats(result).values()) == said
    assert [record["contributor"]["id"] for record in result.records] == ["P1", "P2"]


def test_numbered_questions_beside_a_chat_are_a_surveys(load):
    rows = [[1, *turn, "Age?", "30", "Job?", "Cook"] for turn in (("user", "Hi"), ("bot", "Hello."))]
    header = ["chat", "role", "text", "question_1", "answer_1", "question_2", "answer_2"]
    assert load(table(header, *rows)).texts == ["Hi", "Hello."]


@pytest.mark.parametrize("models", ["gpt-4,zeta", "zeta,ChatGPT", "gpt-4,claude-3,zeta", "zeta,omega"])
def test_columns_of_unknown_models_are_asked_about(load, models):
    names = models.split(",")
    row = ["What is rain?", *(f"It is water, says {name}." for name in names)]
    with pytest.raises(UnreadableFile, match="put the word “model” after"):
        load(table(["prompt", *names], row))
    (record,) = load(table(["prompt", *(f"{name} model" for name in names)], row)).records
    assert len(record["turns"][1]["alternatives"]) == len(names) - 1


PAIRS = [["prompt", "chosen", "rejected"], ["Tea?", "Yes, please.", "No."]]


@pytest.mark.parametrize(
    "rows",
    [
        PAIRS,
        [["prompt", "response_a", "response_b", "winner"], ["Tea?", "Yes", "No", "b"]],
        [["prompt", "gpt-4", "our_model"], ["Tea?", "Yes, please.", "No, thank you."]],
        [["prompt", "model", "response"], ["Tea?", "one", "Yes"], ["Tea?", "two", "No"]],
    ],
)
def test_a_workbook_of_preferences_reads_as_its_csv_does(load, rows):
    records = load(workbook(June=rows)).records
    assert records == load(table(*rows)).records
    assert records[0]["turns"][1]["alternatives"]


def test_every_sheet_of_preferences_is_read_or_reported(load):
    content = workbook(June=PAIRS, July=[PAIRS[0], ["Jam?", "Yes.", "Never."]], Key=[["code"], ["a"]])
    result = load(content)
    assert [record["meta"]["sheet"] for record in result.records] == ["June", "July"]
    assert len(chats(result)) == 2
    assert "Sheet 3 was not read" in result.notes[0].message
    assert load(content, options={"sheet": "July"}).texts == ["Jam?", "Yes."]


def test_a_column_of_short_answers_beside_a_models_is_named(load):
    (note,) = load("prompt,gpt-4,zeta\nCapital of Peru?,It is Lima.,Lima\n").notes
    assert "replies may be in column C" in note.message


@pytest.mark.parametrize(
    "content",
    [
        "Session,Kid,Role,Message\n1,ann,user,Hi\n1,bo,user,Yo\n1,ann,bot,Hello.\n1,bo,bot,Hey.\n",
        "Session,Kid,Turn,Prompt,Reply\n1,ann,1,Hi,Hello.\n1,bo,1,Yo,Hey.\n1,ann,2,Tea?,No.\n1,bo,2,Jam?,No.\n",
        "Session,Kid,Role,Message\n1,K1,user,Hi\n1,K1,bot,Hello.\n1,K2,user,Yo\n1,K2,bot,Hey.\n",
        "Session,Role,Message,Kid\n1,bot,Hello.,ann\n1,user,Hi,ann\n1,bot,Hello.,bo\n1,user,Yo,bo\n",
    ],
    ids=["by time", "by turn", "codes", "last"],
)
def test_two_peoples_rows_are_asked_about_in_any_order(load, content):
    with pytest.raises(UnreadableFile, match=MERGED):
        load(content)
    assert len(load(content, options={"columns": {"person": "Kid"}}).records) == 2
