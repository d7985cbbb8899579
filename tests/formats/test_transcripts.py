import pytest

from datasets.formats.records import UnreadableFile

TURNS = [
    ("user", "Hello, can you help?"),
    ("assistant", "Yes, of course.\n\nNote: this is long.\nAnswer: 4\n\n---\n\n### Steps\n**Tip:** rest"),
    ("user", "Thanks, bye"),
    ("assistant", "Bye, then"),
]


def chats(result):
    return [[(turn["role"], turn["text"]) for turn in record["turns"]] for record in result.records]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("user", "assistant"),
    [
        ("User: ", "Assistant: "),
        ("USER:", "AI:"),
        ("You said:\n", "ChatGPT said:\n"),
        ("\n**Human:** ", "\n**Claude**: "),
        ("### User\n\n", "### Assistant\n\n"),
        ("## Prompt:\n", "## Response:\n"),
        ("Q: ", "A: "),
        ("Q1: ", "A1: "),
        ("- User: ", "- Assistant: "),
        ("\x1b[32mUser:\x1b[0m ", "Bot: "),
        ("Priya Rao: ", "Tom: "),
        ("[10:01] Priya: ", "[10:02] Bot: "),
        ("2024-03-01 10:01:07 - customer: ", "2024-03-01 10:01:09 - agent: "),
        ("Me (9:15 PM): ", "Gemini (9:16 PM): "),
        ("1/2/25, 9:15\u202fa. m. - Me: ", "1/2/25, 9:16\u202fa. m. - Gemini: "),
        ("[03/02/2025, 09:14:05] Me: ", "[03/02/2025,\xa009:14:09]\xa0ChatGPT:\xa0"),
        ("[user] ", "[assistant] "),
        ("You\n", "ChatGPT\n"),
        ("用户：", "助手："),
    ],
)
def test_every_way_to_mark_a_turn_gives_the_same_turns(load, user, assistant, line_end):
    text = "".join(f"{user if role == 'user' else assistant}{text}\n" for role, text in TURNS)
    assert chats(load(text.replace("\n", line_end))) == [TURNS]


def test_labels_in_a_code_block_start_no_turn(load):
    code = "Like this:\n```text\nUser: a\n---\nAssistant: b\n```"
    assert chats(load(f"User: Show me\nAssistant: {code}\nUser: 007")) == [
        [("user", "Show me"), ("assistant", code), ("user", "007")]
    ]


def test_a_code_block_that_never_closes_swallows_no_turn(load):
    result = load("User: a\nAssistant: ```py\nx\nUser: go on\nAssistant: ```py\ny\n```\nUser: ta")
    assert result.texts == ["a", "```py\nx", "go on", "```py\ny\n```", "ta"]


@pytest.mark.parametrize(
    "divider", ["---", "\n=========\n", "* * *", "\n=== Conversation 2 ===", "\n# New chat\n"]
)
def test_dividers_separate_conversations(load, divider):
    result = load(f"User: a\nBot: b\n{divider}\nUser: c\nBot: d\n")
    assert chats(result) == [[("user", "a"), ("assistant", "b")], [("user", "c"), ("assistant", "d")]]


def test_a_rule_after_every_turn_is_decoration(load):
    result = load("\n\n---\n\n".join(["**User:** a", "**Bot:** b", "**User:** c", "**Bot:** d"]))
    assert (len(result.records), result.texts) == (1, ["a", "b", "c", "d"])


def test_titles_give_ids_times_are_kept_and_a_preamble_is_reported(load):
    result = load(
        "Saved on Monday\n\nChat 07\n[9:00] Ann: a\n[9:01] Bo: b\n\nChat 08\n[9:05] Bo: c\n[9:06] Ann: d\n"
    )
    assert [record["id"] for record in result.records] == ["07", "08"]
    turn = result.records[1]["turns"][0]
    assert (turn["role"], turn["speaker"], turn["meta"]) == ("assistant", "Bo", {"time": "9:05"})
    assert result.places == [(1, "skipped"), (4, "kept")]


def test_the_lead_can_say_who_is_who(load):
    result = load("Lisa: Come in\nRaj: Hello\n", options={"roles": {"Raj": "user", "Lisa": "assistant"}})
    assert chats(result) == [[("assistant", "Come in"), ("user", "Hello")]]


@pytest.mark.parametrize(
    "text",
    [
        "Zelda walked home, slowly.\nIt rained, and she ran.\nThen, at last, it stopped.\n",
        "From: Zelda\nTo: Tom\nSubject: Tea\n\nDear Tom,\nCome at four.\n",
        "# Zelda\n\nA tool.\n\n## Install\n\nRun it.\n\n## Usage\n\nNote: slow.\n",
        "services:\n  web:\n    image: a\n    restart: always\n  db:\n    image: b\n    restart: never\n",
        "Zelda: 1\ncolour: red\nsize: 4\n",
    ],
)
def test_prose_is_refused_with_advice(load, text):
    with pytest.raises(UnreadableFile, match="Turnmark reads"):
        load(text)
    with pytest.raises(UnreadableFile, match="Start each turn on a new line") as error:
        load(text, format="transcript")
    assert "Zelda" not in str(error.value)


@pytest.mark.parametrize(
    ("user", "assistant", "scene"),
    [
        ("User: ", "Bot: ", "Ann: a\nBo: b\nAnn: c\nBo: d"),
        ("You said:\n", "ChatGPT said:\n", "User: a\nBot: b"),
    ],
)
def test_a_scene_that_the_assistant_wrote_stays_in_its_turn(load, user, assistant, scene):
    result = load(f"{user}A play\n{assistant}Here.\n{scene}\n{user}Good")
    assert result.texts == ["A play", f"Here.\n{scene}", "Good"]
