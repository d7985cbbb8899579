import csv
import gzip
import io
import json
import random

import pytest

from datasets.formats import detect
from datasets.formats.records import UnreadableFile
from datasets.formats.table_preview import describe
from datasets.formats.writers import tidy_csv

CHATS = [
    ("a", [("user", "Hello, is it far?"), ("assistant", 'Not "very" far.\nTwo miles.')]),
    ("b", [("user", "Thanks a lot"), ("assistant", "Any time.")]),
]
ROWS = [[id, role, text] for id, turns in CHATS for role, text in turns]


def table(*rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def chats(result):
    return [(record["id"], [(t["role"], t["text"]) for t in record["turns"]]) for record in result.records]


def turns(result):
    return [turns for _, turns in chats(result)]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "header",
    [
        ["conversation_id", "role", "text"],
        ["Conversation", "Speaker", "Message"],
        [" CHAT ID", "From", "CONTENT "],
        ["sessionId", "sender", "utterance"],
        ["id", "who", "What was said"],
        ["Ryhmä ID", "Puhuja", "Viesti"],
        None,
    ],
)
def test_plain_tables_need_no_help(load, header, separator):
    rows = [[f"c{id == 'b':d}", *rest] for id, *rest in ROWS]
    result = load(table(*filter(None, [header, *rows]), delimiter=separator))
    assert (chats(result), result.notes) == ([("c0", CHATS[0][1]), ("c1", CHATS[1][1])], [])


def test_titles_blank_rows_and_a_repeated_header_change_nothing(load):
    header = ["conversation", "role", "text"]
    content = "sep=;\n" + table(
        ["Pilot, week 2"], [], header, *ROWS[:2], ["", "", ""], header, *ROWS[2:], delimiter=";"
    )
    result = load(content.encode("utf-16"))
    assert (chats(result), result.places) == (CHATS, [(1, "skipped"), (7, "skipped")])


def test_text_is_never_retyped(load):
    texts = ["007", "1e5", "1.50", "NA", "null", "TRUE", "01/02/2024", "None", "=1+1", "  if x:\n    y"]
    result = load(table(["id", "prompt", "response"], *([f"0{n}", t, t] for n, t in enumerate(texts))))
    assert chats(result) == [(f"0{n}", [("user", t), ("assistant", t)]) for n, t in enumerate(texts)]


@pytest.mark.parametrize(
    ("title", "user", "assistant"),
    [
        ("role", "Human", "GPT"),
        ("role", "CUSTOMER", "agent"),
        ("author", "user_12", "gpt-4o"),
        ("is_user", "TRUE", "FALSE"),
        ("is_bot", "0", "1"),
        ("speaker", "Priya", "ChatGPT"),
        ("speaker", "User", "Lisa"),
    ],
)
def test_roles_are_understood_whoever_opens(load, title, user, assistant):
    result = load(table(["chat", title, "text"], [1, assistant, "Hello there"], [1, user, "Hi to you"]))
    assert turns(result) == [[("assistant", "Hello there"), ("user", "Hi to you")]]


def test_two_unknown_speakers_get_a_stated_convention_that_the_lead_can_overrule(load):
    content = table(
        ["chat", "speaker", "text"], [1, "Ann", "a"], [1, "Bo", "b"], [2, "Bo", "c"], [2, "Ann", "d"]
    )
    result = load(content)
    assert [[role for role, _ in chat] for chat in turns(result)] == [
        ["user", "assistant"],
        ["assistant", "user"],
    ]
    assert [turn["speaker"] for turn in result.records[0]["turns"]] == ["Ann", "Bo"]
    assert "speaks first" in result.notes[0].message
    assert turns(load(content, options={"roles": {"Ann": "assistant", "bo": "user"}}))[0][0] == (
        "assistant",
        "a",
    )


def test_a_third_party_is_a_question_that_quotes_no_name(load, save):
    content = table(["chat", "role", "text"], *ROWS, ["b", "Zelda", "Hm"], ["b", "Zelda", "Stop"])
    with pytest.raises(UnreadableFile, match=r"row 6: Column B .* Choose a role") as error:
        load(content)
    assert "Zelda" not in str(error.value)
    assert describe(save(content)).roles == {"user": "user", "assistant": "assistant", "Zelda": None}
    assert turns(load(content, options={"roles": {"Zelda": "system"}}))[1][-1] == ("system", "Stop")


def test_an_id_on_the_first_row_only_covers_the_rows_below(load):
    rows = [[id if role == "user" else "", role, text] for id, role, text in ROWS]
    assert chats(load(table(["id", "role", "text"], *rows))) == CHATS


@pytest.mark.parametrize(
    ("title", "stamp"),
    [
        ("turn", str),
        ("timestamp", lambda n: f"2024-03-01T{n:02}:00:00Z"),
        ("time", lambda n: f"{n + 13}/02/2024 9:00 PM"),
        ("created_at", lambda n: f"{1700000000 + n}.5"),
    ],
)
def test_shuffled_rows_are_joined_and_put_in_order(load, title, stamp):
    rows = [[f"c{c}", stamp(n), ["user", "bot"][n % 2], f"{c} {n}"] for c in range(30) for n in range(12)]
    random.Random(1).shuffle(rows)
    result = load(table(["dialogue_id", title, "role", "text"], *rows))
    assert [record["id"] for record in result.records] == list(dict.fromkeys(row[0] for row in rows))
    assert result.texts == [f"{record['id'][1:]} {n}" for record in result.records for n in range(12)]


def test_dates_that_sort_two_ways_keep_the_order_of_the_file_and_say_so(load):
    dates = ["01/02/2024", "03/03/2024", "02/01/2024"]
    result = load(table(["chat", "date", "role", "text"], *([1, d, "user", d] for d in dates)))
    assert (result.texts, result.places) == (dates, [(2, "kept")])


@pytest.mark.parametrize(
    "content",
    [
        table(["turn", "role", "text"], *([n % 2, *row[1:]] for n, row in enumerate(ROWS))),
        table(["role", "text"], ROWS[0][1:], ROWS[1][1:], [], ROWS[2][1:], ROWS[3][1:]),
        table(["Question", "Answer"], *([text for _, text in turns] for _, turns in CHATS)),
        table(["chat", "text"], *([id, f"{role.title()}: {text}"] for id, role, text in ROWS)),
        table(
            ["log"], *(["\n".join(f"{role}: {text}" for role, text in turns)] for _, turns in CHATS)
        ).replace("log", "transcript"),
        table(["n", "data"], *([id, json.dumps([{"from": r, "value": t} for r, t in c])] for id, c in CHATS)),
        table(["id", "messages"], *([id, [{"role": r, "content": t} for r, t in c]] for id, c in CHATS)),
        json.dumps([dict(zip(["Session", "Sender", "Body"], row, strict=True)) for row in ROWS], indent=1),
        "".join(json.dumps({"input": a, "output": b}) + "\n" for _, [(_, a), (_, b)] in CHATS),
    ],
)
def test_other_layouts_give_the_same_turns(load, content):
    assert turns(load(content)) == [turns for _, turns in CHATS]


def test_a_message_id_is_not_a_conversation_id(load):
    result = load(table(["id", "role", "text"], *([n, *row[1:]] for n, row in enumerate(ROWS))))
    assert [len(chat) for chat in turns(result)] == [4]
    assert "no conversation column" in result.notes[0].message


def test_exchanges_with_one_id_are_one_conversation_under_one_system_prompt(load):
    result = load(
        table(["chat id", "system", "user", "assistant"], [7, "Be kind", "a", "b"], [7, "Be kind", "c", ""])
    )
    assert chats(result) == [("7", [("system", "Be kind"), ("user", "a"), ("assistant", "b"), ("user", "c")])]
    assert result.places == [(3, "kept")]


def test_other_columns_become_metadata_of_the_conversation_or_the_turn(load):
    extra = [["A", ""], ["A", "05"], ["B", ""], ["B", "3"]]
    rows = [row + more for row, more in zip(ROWS, extra, strict=True)]
    record = load(table(["chat", "role", "text", "Arm", "Score"], *rows)).records[0]
    assert (record["meta"], [turn["meta"] for turn in record["turns"]]) == (
        {"Arm": "A"},
        [{}, {"Score": "05"}],
    )


def test_broken_rows_are_skipped_and_reported(load):
    result = load(
        'chat,role,text\n1,user,Well, maybe\n1,bot,"Open quote\n1,user,\n1,,Who\n1,user,"Fine, thanks"\n'
    )
    assert result.texts == ["Fine, thanks"]
    assert sorted(result.places) == [(number, "skipped") for number in (2, 3, 4, 5)]
    assert load('role\ttext\nuser\t"No" she said\nbot\tOK\n').texts == ['"No" she said', "OK"]


@pytest.mark.parametrize("text", ['"Open, quote', "Well, maybe", '"A "big" one"'])
def test_a_broken_first_row_still_starts_its_conversation(load, text):
    result = load(f"chat,role,text\n1,user,a\n,bot,b\n2,user,{text}\n,bot,c\n,user,d\n")
    assert chats(result) == [
        ("1", [("user", "a"), ("assistant", "b")]),
        ("2", [("assistant", "c"), ("user", "d")]),
    ]
    assert (4, "skipped") in result.places


def test_a_broken_first_row_keeps_each_part_of_its_id(load):
    rows = ["P1,1,user,a", ",,bot,b", "P2,1,user,Well, maybe", ",,bot,c"]
    options = {"columns": {"conversation": ["participant", "session"], "role": "role", "text": "text"}}
    result = load("\n".join(["participant,session,role,text", *rows]), options=options)
    assert [(id, len(turns)) for id, turns in chats(result)] == [("P1-1", 2), ("P2-1", 1)]


def test_a_table_that_cannot_be_guessed_asks_for_columns_and_takes_them(load, save):
    content = table(
        ["x", "left", "right"], [1, "How are you?", "Well, thanks."], [2, "And now?", "Still well."]
    )
    assert detect(save(content)) == "table"
    with pytest.raises(UnreadableFile, match="Choose the text and role columns"):
        load(content)
    asked = describe(save(content))
    assert (asked.columns, asked.layout, bool(asked.problem)) == (["x", "left", "right"], None, True)
    options = {"columns": {"conversation": "x", "prompt": "left", "reply": "right"}}
    answered = describe(save(gzip.compress(content.encode())), options=options)
    assert (answered.layout, answered.mapping, answered.problem) == ("exchange", options["columns"], "")
    assert chats(load(content, options=options))[1] == (
        "2",
        [("user", "And now?"), ("assistant", "Still well.")],
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"text": "nope"}}, "no column “nope”"),
        ({"columns": {"colour": "text"}}, "may name these columns"),
        ({"columns": {"text": "text", "prompt": "role"}}, "not both"),
        ({"roles": {"user": "king"}}, "one of: user"),
    ],
)
def test_wrong_options_are_named(load, save, options, message):
    content = table(["chat", "role", "text"], *ROWS)
    with pytest.raises(UnreadableFile, match=message):
        load(content, options=options)
    assert message in describe(save(content), options=options).problem


def test_turnmarks_csv_of_answers_points_to_jsonl(load):
    row = ["c", 0, "user", "Hi", "crd", 1, "ann", "worker", "motive", "convo", ""]
    with pytest.raises(UnreadableFile, match="Export the dataset as Turnmark JSONL"):
        load(table(tidy_csv.COLUMNS, row, row))


def test_the_general_readers_take_no_file_of_another_format(shared):
    taken = []
    for path in sorted((shared / "data" / "formats").rglob("*.*")):
        try:
            if detect(path) in ("table", "transcript"):
                taken.append(path.name)
        except UnreadableFile:
            continue
    assert taken == []


def test_a_column_of_durations_does_not_reorder_turns(load):
    assert load("chat,role,text,time\n1,user,a,3.2\n1,bot,b,1.1\n").texts == ["a", "b"]


def test_an_instruction_and_its_input_are_one_prompt(load):
    result = load("source,instruction,input,output\nhuman,Add these,1 2,It is 3\nmodel,Say hi,,Hi there\n")
    assert result.texts == ["Add these\n\n1 2", "It is 3", "Say hi", "Hi there"]


def test_json_rows_may_be_wrapped_or_follow_a_comment(load):
    rows = [dict(zip(["chat", "role", "text"], row, strict=True)) for row in ROWS]
    assert chats(load(json.dumps({"count": 4, "data": rows}))) == CHATS
    assert chats(load("\n".join(["# Saved today", *map(json.dumps, rows)]))) == CHATS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("chat,role,text\n", "header but no rows"),
        ("chat,role,text\n1,user,\n1,bot,\n", "Column C has no text"),
        ("chat,text\n1,Hi there\n1,Hello\n", "who wrote each row"),
        ("role,text,Text\nuser,a,b\n", "More than one column"),
    ],
)
def test_an_incomplete_table_names_what_it_lacks(load, content, message):
    with pytest.raises(UnreadableFile, match=message):
        load(content)
