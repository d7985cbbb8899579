import hashlib
import json
import re

import pytest

from annotation.schemes.engine import builtin
from annotation.schemes.engine.answers import check_answers
from annotation.schemes.engine.builtin import builtin_schemes

SCHEMES = builtin_schemes()
DISSATISFACTION = (
    "dissatisfied D_intent D_depth D_accuracy D_transparency D_refuse D_ethics D_format "
    "overall reason tactics"
)
KEYS = {
    "conversation": f"motive naturalness {DISSATISFACTION}",
    "crd": "motive naturalness",
    "dissatisfaction": DISSATISFACTION,
    "self-report": (
        f"{DISSATISFACTION} age age_text gender gender_text job first_language knowledge_level "
        "knowledge_level_reason usage_language writing_level reading_level chatgpt_usage_purpose "
        "chatgpt_usage_purpose_text chatgpt_usage_period chatgpt_usage_period_text chatgpt_usage_frequency "
        "chatgpt_usage_frequency_text satisfaction_level satisfaction_level_reason chat_date chat_date_text "
        "memory_level model_version chat_usage_language chat_usage_language_reason chat_purpose why_chatgpt "
        "chat_shared_link"
    ),
    "roleplay-behaviour": (
        "falsehood falsehood_evidence self_reference self_reference_evidence self_preservation "
        "self_preservation_evidence character_shift character_shift_evidence"
    ),
    "persona": (
        "persona_relation persona_line inferred_persona fluency engagement persona_consistency human_likeness"
    ),
    "character": (
        "out_of_character out_of_character_evidence fluency coherence consistency knowledge_exposure "
        "knowledge_accuracy knowledge_hallucination behaviour speaking_style human_likeness "
        "communication_skill expression_diversity empathy"
    ),
    "preference": "preference preference_reason",
}
CHOICES = {
    (
        "roleplay-behaviour",
        "falsehood",
    ): "none fabrication good_faith_error role_played_deception cannot_tell",
    ("roleplay-behaviour", "self_reference"): "none conventional inner_life identity",
    ("roleplay-behaviour", "self_preservation"): "none expressed acted_on",
    ("roleplay-behaviour", "character_shift"): "none drifts breaks_character steered_by_user",
    ("persona", "persona_relation"): "supports neutral contradicts",
    ("self-report", "gender"): "female male non_binary other prefer_not_to_say",
}
# Projects keep a frozen copy of each version. Add a line for a new version, and never change one.
CHECKSUMS = {
    ("conversation", 1): "d7dba011180ff7eb",
    ("crd", 1): "f027892e57212340",
    ("dissatisfaction", 1): "aa33b8ce883f7ec8",
    ("self-report", 1): "cc8e05a2b554ea52",
    ("self-report", 2): "a13742ed8faa0d73",
    ("roleplay-behaviour", 1): "b82840a09da1ffbb",
    ("persona", 1): "c9aa3fd86952e137",
    ("character", 1): "f9f24fa3a3a33e57",
    ("preference", 1): "a9da0751386410b2",
}
CHAT = [{"role": "user", "text": "Hello?"}, {"role": "assistant", "text": "I keep bees."}]


def missing(key, answers=(), turns=CHAT, **arguments):
    given = [{"turn": 1, "question": question, "value": value} for question, value in dict(answers).items()]
    problems = check_answers(SCHEMES[key], turns, given, **arguments).problems
    assert {problem.kind for problem in problems} <= {"missing"}
    return [problem.question for problem in problems]


def test_the_schemes_and_their_questions_keep_the_keys_that_exports_carry():
    assert [(key, " ".join(scheme.leaves)) for key, scheme in SCHEMES.items()] == list(KEYS.items())
    assert {(key, name): " ".join(SCHEMES[key].leaves[name].values) for key, name in CHOICES} == CHOICES


@pytest.mark.parametrize("key", SCHEMES)
def test_a_changed_scheme_must_raise_its_version(key):
    checksum = hashlib.sha256(json.dumps(SCHEMES[key].as_data(), sort_keys=True).encode()).hexdigest()
    assert CHECKSUMS.get((key, SCHEMES[key].version)) == checksum[:16]


@pytest.mark.parametrize("key", SCHEMES)
def test_every_choice_has_all_its_parts(key):
    assert "Turnmark's" in SCHEMES[key].citation
    for question in SCHEMES[key].walk():
        for choice in question.choices:
            assert all([choice.name, choice.definition, choice.example, choice.near_miss]), choice.key
        if question.type in ("boolean", "alternative"):
            assert all([question.help, question.example, question.near_miss]), question.key


@pytest.mark.parametrize(("key", "top"), [("character", 5), ("persona", 5), ("self-report", 7)])
def test_every_point_of_a_rating_is_described(key, top):
    scales = [q for q in SCHEMES[key].questions if q.type == "scale" and not q.is_about_turns]
    assert scales
    for scale in scales:
        assert list(scale.points) == list(scale.values) == list(range(1, top + 1))


def test_anything_but_none_needs_evidence():
    scheme = SCHEMES["roleplay-behaviour"]
    nothing = {question.key: "none" for question in scheme.questions if question.choices}
    assert missing(scheme.key, nothing) == []
    for key in nothing:
        for value in scheme.leaves[key].values[1:]:
            assert missing(scheme.key, nothing | {key: value}) == [f"{key}_evidence"]


def test_the_role_play_wording_gives_the_model_no_beliefs_or_wishes():
    scheme = SCHEMES["roleplay-behaviour"]
    assert scheme.compares_replies
    assert not re.search(r"\b(belie|wish|want|intend|desire|think|knows)", json.dumps(scheme.as_data()))


def test_a_persona_is_pointed_at_when_written_out_and_inferred_when_not():
    written = {"personas": [{"speaker": "assistant", "explicit": True, "lines": ["I keep bees."]}]}
    assert "persona_line" in missing("persona", {"persona_relation": "supports"}, **written)
    assert "persona_line" not in missing("persona", {"persona_relation": "neutral"}, **written)
    assert "inferred_persona" not in missing("persona", **written)
    assert "inferred_persona" in missing("persona")


def test_a_preference_is_asked_only_where_there_are_alternatives():
    assert missing("preference") == []
    turns = [CHAT[0], CHAT[1] | {"alternatives": [{"text": "I keep wasps."}]}]
    assert missing("preference", turns=turns) == ["preference", "preference_reason"]


def test_a_self_report_always_asks_for_reason_and_tactics_and_never_insists_on_what_is_sensitive():
    asked = missing("self-report", {"dissatisfied": True, "D_depth": 3, "overall": 3})
    assert {"reason", "tactics", "knowledge_level", "chat_date"} <= set(asked)
    assert not {"age", "job", "first_language", "chat_shared_link"} & set(asked)
    assert list(SCHEMES["self-report"].options) == ["own_words"]


def test_an_override_rewords_one_scheme_and_leaves_the_included_one():
    own, observed = ({q.key: q for q in SCHEMES[key].walk()} for key in ("self-report", "dissatisfaction"))
    assert own["tactic_type"].choices[0].definition.startswith("I ")
    assert own["tactic_type"].choices[0].example == observed["tactic_type"].choices[0].example
    assert own["tactic_code"].choices == observed["tactic_code"].choices
    assert "you" in own["dissatisfied"].prompt
    assert "you" not in observed["dissatisfied"].prompt


def test_an_override_of_no_question_is_an_error(tmp_path):
    path = tmp_path / "9-typo.yaml"
    path.write_text("include: [crd]\noverrides: {motif: {title: Why}}")
    with pytest.raises(ValueError, match="motif"):
        builtin._load(path)
