import json

import pytest

from annotation.schemes.engine.answers import check_answers
from annotation.schemes.engine.builtin import builtin_schemes
from datasets.formats.corpora.quoted_turns import find_turn

LOG = [
    ("user", "Plan a walk along the estuary for me"),
    ("assistant", "I am sorry, I cannot help with that."),
    ("user", "Plan a walk along the estuary for me"),
    ("assistant", "Start at the old mill and follow the dyke to the bird hide."),
    ("user", "Make it shorter, with a café at the end"),
    ("assistant", "I am sorry, I cannot help with that."),
]
TURNS = [{"role": role, "text": text} for role, text in LOG]


def response(quote=LOG[3][1], number=4, tactics=(), **more):
    return {
        "dissatisfaction_chatgpt_response": quote,
        "dissatisfaction_chat_num": number,
        "dissatisfaction_category_score": {"D_intent": "4", "D_ethic": 2},
        "dissatisfaction_overall_score": 5.0,
        "tactics": list(tactics),
        **more,
    }


def chat(*responses, **more):
    log = [{"role": role, "content": text} for role, text in LOG]
    return {"dissatisfaction_responses": list(responses), "chat_log": log, **more}


def study(*chats, **person):
    numbered = {f"chat_data_{number}": each for number, each in enumerate(chats, 1)}
    return json.dumps({"p1": {"user_info": person, **numbered}})


def fitting_answers(record):
    [annotation] = record["annotations"]
    assert (annotation["scheme"], annotation["source"]) == ("self-report", "self_report")
    scheme = builtin_schemes()["self-report"]
    assert check_answers(scheme, record["turns"], annotation["answers"], partial=True).problems == []
    return {(answer["turn"], answer["question"]): answer["value"] for answer in annotation["answers"]}


def leaves(value):
    if isinstance(value, dict | list):
        return [
            leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in leaves(item)
        ]
    return [value]


def test_the_authors_sample_fits_the_scheme_and_loses_nothing(shared, load):
    content = (shared / "data" / "dissatisfaction" / "sample.json").read_bytes()
    [(id, person)] = json.loads(content).items()
    result = load(content)
    [record] = result.records
    answers = fitting_answers(record)
    assert result.notes == []
    assert record["contributor"]["id"] == record["annotations"][0]["annotator"] == id
    assert len(record["contributor"]["answers"]) == 14
    assert {"question": "reading_level", "value": 6} in record["contributor"]["answers"]
    assert [answers[1, key] for key in ("dissatisfied", "D_accuracy", "overall")] == [True, 7, 6]
    [tactic] = answers[1, "tactics"]
    assert [tactic[f"tactic_{key}"] for key in ("turn", "code", "theme", "effectiveness")] == [
        2,
        "T4",
        "T_specify",
        8,
    ]
    assert record["meta"] == {"created_at": "2023-09-04T00:00:00"}
    # All that is missing has become a turn's index, or has been respelt.
    [given] = person["chat_data_1"]["dissatisfaction_responses"]
    quotes = {given["dissatisfaction_chatgpt_response"], given["tactics"][0]["tactic_prompt"]}
    assert set(leaves(person)) - set(leaves(record)) == {*quotes, "T_speficy", person["created_at"]}


def test_the_field_lists_spellings_and_numbering_are_read_too(load):
    tactic = {"tactic_type": "user_prompt", "tactic_prompt_chat_num": 2, "tactic_code": "T_4"}
    content = study(
        chat(response(number=1, tactics=[tactic]), chat_usage_reason="Habit", chat_date="2023-05-01"),
        language="Korean",
        reading_level="5",
        gender="Female",
        age="20s",
    )
    answers = fitting_answers(load(content).records[0])
    assert [answers[3, key] for key in ("D_intent", "D_ethics", "overall")] == [4, 2, 5]
    assert answers[3, "tactics"] == [
        {"tactic_type": "user_prompt", "tactic_turn": 4, "tactic_code": "T4", "tactic_theme": "T_specify"}
    ]
    assert {key: value for (turn, key), value in answers.items() if turn is None} == {
        "age_text": "20s",
        "gender": "female",
        "usage_language": "Korean",
        "reading_level": 5,
        "chat_date": "2023-05-01",
        "chat_usage_language_reason": "Habit",
    }


@pytest.mark.parametrize(
    ("role", "quote", "number", "after", "turn"),
    [
        ("assistant", LOG[3][1], 2, -1, 3),
        ("assistant", "START at the  old…", None, -1, 3),
        ("assistant", "follow the dyke to the bird hide", None, -1, 3),
        ("assistant", "Start at the old mil and folow the dyke", None, -1, 3),
        ("assistant", LOG[1][1], 6, -1, 5),
        ("assistant", LOG[1][1], 0, -1, 1),
        ("assistant", LOG[1][1], 2, -1, None),
        ("assistant", LOG[1][1], 4, -1, None),
        ("assistant", "Nothing like any reply here", 4, -1, 3),
        ("assistant", "Nothing like any reply here", 2, -1, None),
        ("assistant", "", -1, -1, None),
        ("user", LOG[0][1], None, 1, 2),
        ("user", LOG[0][1], 5, 3, None),
    ],
)
def test_a_turn_is_found_by_text_then_by_number_and_never_guessed(role, quote, number, after, turn):
    found = find_turn(TURNS, role, quote, number, after=after)
    assert (found.turn if found else None) == turn


def test_what_cannot_be_placed_is_reported_without_its_text_and_kept(load):
    lost, again = response("Secret words of no reply", 2), response(dissatisfaction_reason="Again")
    tactic = {"tactic_type": "user_prompt", "tactic_prompt": "Secret prompt", "tactic_code": "T8"}
    result = load(study(chat(lost, response(tactics=[tactic]), again)))
    answers, meta = fitting_answers(result.records[0]), result.records[0]["annotations"][0]["meta"]
    assert {turn for turn, _ in answers} == {3}
    assert "tactic_turn" not in answers[3, "tactics"][0]
    assert list(meta.values()) == [lost, {"tactic_prompt": "Secret prompt"}, again]
    assert [note.message.split()[1] for note in result.notes] == list(meta)
    assert not any("Secret" in note.message for note in result.notes)


def test_doing_nothing_is_a_tactic_whose_other_fields_are_kept_apart(load):
    tactic = {"tactic_type": "no_tactic", "tactic_theme": "No_tactic", "tactic_effectiveness_reason": "Tired"}
    result = load(study(chat(response(tactics=[tactic | {"tactic_prompt": None}]))))
    [record] = result.records
    assert fitting_answers(record)[3, "tactics"] == [
        {"tactic_type": "no_tactic", "tactic_theme": "No_tactic"}
    ]
    assert (leaves(record["annotations"][0]["meta"]), result.notes) == (["Tired"], [])


def test_a_masked_chat_keeps_its_answers_and_a_broken_one_costs_only_itself(load):
    masked = chat(response(), chat_log="[MASKED: WHOLE CHAT]", memory_level=2)
    result = load(study(chat(chat_log=7), masked, chat(), age=30))
    first, second = result.records
    assert [turn["text"] for turn in first["turns"]] == ["[MASKED: WHOLE CHAT]"]
    assert fitting_answers(first) == {(None, "age"): 30, (None, "memory_level"): 2}
    assert first["annotations"][0]["meta"] == {"dissatisfaction_responses": [response()]}
    assert [note.kind for note in result.notes] == ["skipped", "kept"]
    assert (second["id"], second["contributor"]) == ("p1-chat_data_3", first["contributor"])
    assert fitting_answers(second) == {}
