"""A column of the role-play scorecard means the same in every row."""

from annotation.reports.analyses import role_play
from annotation.reports.conversations import Turn
from annotation.reports.drill_down import find_turns
from annotation.schemes.engine import Scheme
from annotation.schemes.engine.builtin import builtin_schemes
from tests.factories.reports import chat, corpus_of, rate, tables_of, values


def rated(corpus, model, **ratings):
    return chat(corpus, ratings, turn=None, meta={"model": model}, personas=[{"speaker": "Mira"}])


def own_scheme(*questions):
    asked = [{"type": "scale", "title": each["key"], "about": "conversation"} | each for each in questions]
    return Scheme(key="own", version=1, title="Own", questions=asked)


def test_a_conversation_without_all_of_a_dimensions_ratings_is_left_out():
    corpus = corpus_of("character")
    for model in "aab":
        rated(corpus, model, fluency=5, coherence=1, consistency=3)
    rated(corpus, "b", fluency=5)
    rated(corpus, "c", fluency=5)
    rated(corpus, "c")
    tables = tables_of(role_play, corpus)
    card = tables["role-play-scorecard-by-model"]
    assert values(card) == {"a": [3], "b": [3], "c": [None]}
    assert card.coverage == "Conversations: n = 3. Left out: 2 without all of its ratings; 1 with no answer."
    assert "Conversation ability: Fluency, Coherence, Consistency." in card.note
    assert find_turns(corpus, card.rows[1].cells[0].where) == [(2, None)]
    assert values(tables["role-play-ratings-by-model"])["c"] == [5, None, None]
    assert "role-play-tests" not in tables


def test_two_schemes_are_not_averaged_under_one_name():
    corpus = corpus_of("character")
    corpus.schemes.append(builtin_schemes()["persona"])
    rated(corpus, "a", knowledge_exposure=1, knowledge_accuracy=2, knowledge_hallucination=3)
    rated(corpus, "b", persona_consistency=5)
    assert values(tables_of(role_play, corpus)["role-play-scorecard-by-model"]) == {"a": [2], "b": [None]}


def test_a_rating_that_few_have_does_not_empty_the_scorecard():
    corpus = corpus_of("character")
    for model in "abc":
        pk = rated(corpus, model, fluency=4, coherence=2)
    rate(corpus, pk, None, "first", {"consistency": 5})
    card = tables_of(role_play, corpus)["role-play-scorecard-by-model"]
    assert values(card) == {"a": [3], "b": [3], "c": [3]}
    assert "Conversation ability: Fluency, Coherence." in card.note


def test_ratings_on_different_scales_are_not_averaged():
    corpus = corpus_of(
        own_scheme({"key": "fluency", "max": 10}, {"key": "coherence"}, {"key": "consistency"})
    )
    rated(corpus, "a", fluency=10, coherence=2, consistency=4)
    assert values(tables_of(role_play, corpus)["role-play-scorecard-by-model"]) == {"a": [3]}


def test_a_persons_own_turns_do_not_score_the_model():
    corpus = corpus_of(own_scheme({"key": "fluency", "about": "turn"}))
    pk = chat(corpus, {"fluency": 5}, reply=Turn("assistant"), meta={"model": "a"}, personas=[{}])
    rate(corpus, pk, 0, "first", {"fluency": 1})
    card = tables_of(role_play, corpus)["role-play-scorecard-by-model"]
    assert (values(card), card.coverage) == ({"a": [5]}, "Assistant turns: n = 1. None is left out.")
