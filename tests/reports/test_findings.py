import json

import pytest

from annotation.reports.analyses import differences, dissatisfaction, role_play
from annotation.reports.answers import Answers
from annotation.reports.conversations import Turn
from annotation.reports.corpus import Corpus
from annotation.reports.drill_down import find_turns
from annotation.schemes.engine import Scheme
from annotation.schemes.engine.builtin import builtin_schemes
from tests.factories.reports import chat, corpus_of, rate, tables_of, values

# Kim et al.'s counts, for high and for low knowledge.
CATEGORIES = {
    "D_intent": (89, 45),
    "D_depth": (50, 41),
    "D_accuracy": (49, 18),
    "D_transparency": (12, 9),
    "D_refuse": (11, 13),
    "D_ethics": (1, 3),
    "D_format": (70, 23),
}
THEMES = {
    "T_repeat": (16, 19),
    "T_specify": (111, 52),
    "T_error": (49, 8),
    "T_adapt": (5, 1),
    "No_tactic": (81, 51),
}


def tactic(theme, effectiveness=None):
    return {"tactic_theme": theme} | ({"tactic_effectiveness": effectiveness} if effectiveness else {})


@pytest.fixture(scope="module")
def paper():
    corpus = corpus_of("self-report")
    for side, levels in enumerate([(5, 6, 7), (1, 2, 3)]):
        themes = [theme for theme, counts in THEMES.items() for _ in range(counts[side])]
        for n, key in enumerate(key for key, counts in CATEGORIES.items() for _ in range(counts[side])):
            tactics = [
                tactic(theme, None if theme == "No_tactic" else 1 + n % 10) for theme in themes[n : n + 1]
            ]
            answers = dict.fromkeys(CATEGORIES, 0) | {
                key: 1 + n % 7,
                "overall": 1 + n % 9,
                "tactics": tactics,
            }
            person = {
                "contributor": f"{side}-{n % 30}",
                "contributor_answers": {"knowledge_level": levels[n % 3]},
            }
            chat(corpus, answers, **person)
    for level in (4, "6", None):
        chat(
            corpus,
            {"D_ethics": 9, "tactics": [tactic("T_adapt", 2)]},
            contributor_answers={"knowledge_level": level},
        )
    return corpus, tables_of(dissatisfaction, corpus)


def test_the_papers_counts_give_its_chi_squares(paper):
    table = paper[1]["dissatisfaction-knowledge-tests"]
    category, tactics = (values(table)[f"{name} by knowledge"] for name in ("Category", "Tactic"))
    assert (round(category[2], 3), category[3], round(category[6], 4)) == (17.675, 6, 0.0071)
    assert (round(tactics[2], 3), tactics[3], round(tactics[6], 5)) == (19.038, 4, 0.00077)
    assert any("expected count" in warning for warning in table.warnings)
    assert any("not independent" in warning for warning in table.warnings)


def test_every_dissatisfaction_figure_opens_the_turns_that_it_counts(paper):
    corpus, tables = paper
    for table in (table for table in tables.values() if table.chart):
        for cell in (cell for row in table.rows for cell in row.cells):
            if count := cell.count if table.chart != "flow" else isinstance(cell.value, int) and cell.value:
                assert len(find_turns(corpus, cell.where)) == count, table.key


@pytest.fixture
def small():
    corpus = corpus_of("dissatisfaction")
    chat(corpus, {"D_intent": 8, "D_depth": 2, "tactics": [tactic("T_error", 6), tactic("T_repeat", 5)]})
    pk = chat(corpus, {"D_intent": 2, "D_depth": 0, "tactics": [tactic("No_tactic"), "junk"]})
    rate(corpus, pk, 1, "second", {"D_depth": 5})
    chat(corpus, {"dissatisfied": False})
    return corpus


def test_raters_share_a_reply_and_zero_is_no_severity(small):
    tables = tables_of(dissatisfaction, small)
    assert values(tables["dissatisfaction-frequency"])["Missed the point"] == [0.75]
    assert values(tables["dissatisfaction-severity"])["Shallow"] == [3]
    assert values(tables["dissatisfaction-together"])["Shallow"][:3] == [pytest.approx(2 / 3), None, 0]
    assert not any("knowledge" in key for key in tables)


def test_what_flows_into_a_tactic_flows_out(small):
    links = {
        tuple(row[:2]): row[2]
        for row in values(tables_of(dissatisfaction, small)["dissatisfaction-flow"]).values()
    }
    assert links["Shallow", "Point out the error"] == links["Missed the point", "Point out the error"] == 1
    assert links["Point out the error", "Mended"] == links["Repeat the prompt", "Not mended"] == 2
    assert links["Missed the point", "No tactic"] == links["No tactic", "No rating"] == 0.5


def test_a_copy_with_other_keys_gets_the_same_figures(small):
    def renamed(data):
        text = json.dumps(data)
        for old, new in {"D_": "K_", "tactic": "move", "dissatisf": "unhapp", "overall": "total"}.items():
            text = text.replace(old, new)
        return json.loads(text)

    answers = {
        renamed(k): Answers.of((*each[:3], renamed(each.value)) for each in a)
        for k, a in small.answers.items()
    }
    copy = Corpus([Scheme.model_validate(renamed(small.schemes[0].as_data()))], small.conversations, answers)
    own, original = tables_of(dissatisfaction, copy), tables_of(dissatisfaction, small)
    assert len(own) == len(original)
    assert values(own["unhappaction_scores-severity"]) == values(original["dissatisfaction-severity"])


@pytest.mark.parametrize("scheme", builtin_schemes())
def test_no_answers_give_no_sections(scheme):
    corpus = corpus_of(scheme, groups=["a", "b"], split="Dataset")
    chat(corpus, {}, group="a")
    assert dissatisfaction.analyse(corpus) == role_play.analyse(corpus) == differences.analyse(corpus) == []


def test_a_scorecard_for_each_model_and_character():
    corpus = corpus_of("character")
    for model, name, score in (("big", "Mira", 5), ("big", "Odo", 3), ("small", "Mira", 1)):
        ratings = {"fluency": score, "coherence": 3, "behaviour": score}
        pk = chat(corpus, ratings, turn=None, reply=Turn("assistant", speaker=name), meta={"model": model})
        rate(corpus, pk, 1, "first", {"out_of_character": score < 5})
    rate(corpus, 0, None, "second", {"fluency": 5, "coherence": 3, "behaviour": 3})
    tables = tables_of(role_play, corpus)
    card = tables["role-play-scorecard-by-model"]
    assert [column.title for column in card.columns] == ["Conversation ability", "Role-behaviour consistency"]
    assert values(card) == {"big": [3.5, 3.5], "small": [2, 1]}
    assert values(tables["role-play-scorecard-by-character"]) == {"Mira": [3, 2.5], "Odo": [3, 3]}
    assert find_turns(corpus, card.rows[0].cells[0].where) == [(0, None), (1, None)]
    behaviours = tables["role-play-behaviours-by-character"]
    assert values(behaviours) == {"Out of character": [0.5, 1]}
    assert find_turns(corpus, behaviours.rows[0].cells[0].where) == [(2, 1)]


def test_behaviours_leave_out_the_answer_that_needs_no_evidence():
    corpus = corpus_of("roleplay-behaviour")
    for answer in ("none", "none", "none", "expressed"):
        chat(corpus, {"self_preservation": answer})
    assert values(tables_of(role_play, corpus)["role-play-behaviours-by-group"]) == {
        "Self-preservation: Says so": [0.25],
        "Self-preservation: Acts on it": [0],
    }


def test_win_rates_follow_the_model_and_halve_ties():
    corpus = corpus_of("preference")
    for models, pick in (("ab", 0), ("ba", 1), ("ab", "tie"), ("ab", 1), ("abc", 2), ("aa", 0), ("ab", 7)):
        shown, *others = ({"model": model} for model in models)
        chat(corpus, {"preference": pick}, reply=Turn("assistant", meta=shown, alternatives=others))
    tables = tables_of(role_play, corpus)
    rates = tables["wins-preference-by-model"]
    assert values(rates) == {"c": [1], "a": [0.5], "b": [0.3]}
    low, high = rates.rows[1].cells[0].interval
    assert low < 0.5 < high
    pairs = tables["wins-preference-head-to-head"]
    assert values(pairs)["a"] == [None, 0.625, 0]
    assert find_turns(corpus, pairs.rows[0].cells[2].where) == [(4, 1)]
    assert values(tables["wins-preference-outcomes"]) == {"All": [2, 1, 3]}
    assert pairs.rows[0].cells[1].count == 4
    assert rates.rows[0].cells[0].count == 1
    assert values(tables["wins-preference-shown"]) == {"All": [pytest.approx(2.5 / 6)]}


def test_each_kind_of_question_is_compared_between_groups():
    choices = [{"key": key, "name": key.upper()} for key in "xy"]
    questions = [
        {"key": "tone", "type": "choice", "title": "Tone", "choices": choices},
        {"key": "tags", "type": "multi", "title": "Tags", "choices": choices},
        {"key": "mark", "type": "scale", "title": "Mark"},
    ]
    corpus = corpus_of(Scheme(key="own", title="Own", questions=questions), groups=["a", "b"], split="site")
    for group, tones, mark in (("a", "x" * 30 + "y" * 10, 2), ("b", "x" * 10 + "y" * 30, 4)):
        for tone in tones:
            chat(corpus, {"tone": tone, "tags": [tone], "mark": mark}, group=group)
    found = values(tables_of(differences, corpus)["differences-tests"])
    assert found["Tone"][:4] == found["Tags: X"][:4] == ["Chi-square", 80, 20, 1]
    assert found["Mark: a against b"][4:6] == ["Rank-biserial r", -1]
