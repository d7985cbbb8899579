import json

from annotation.labelling.answers.display import answers_by_turn
from annotation.labelling.answers.label_counts import count_labels
from annotation.models import Annotation
from annotation.schemes.engine.builtin import builtin_schemes
from tests.factories.datasets import import_files, make_dataset
from tests.factories.labelling import annotate

PERSONAS = [{"speaker": "assistant", "kind": "persona", "explicit": True, "lines": ["I row.", "I sing."]}]


def counted(project, scheme, key, values, annotators="abcdefg", turn=None):
    chat = make_dataset(project, 1).conversations.get()
    for annotator, value in zip(annotators, values, strict=False):
        annotate(chat, annotator, [(turn, key, value)], scheme=scheme)
    counts = next(
        q for q in count_labels(Annotation.objects.all(), builtin_schemes()[scheme]) if q.key == key
    )
    return counts, {row.value: (row.count, row.share) for row in counts.values if row.count}


def test_a_multi_counts_each_choice_out_of_the_answers_given(project):
    values = [["writing", "coding"], ["writing"], ["writing", "juggling"], "writing"]
    counts, rows = counted(project, "self-report", "chatgpt_usage_purpose", values)
    assert (counts.total, counts.unfit, rows) == (4, 2, {"writing": (3, 0.75), "coding": (1, 0.25)})


def test_alternatives_count_as_shown_other_or_tie(project):
    counts, rows = counted(project, "preference", "preference", [0, 1, 2.0, "tie", "shown"], turn=1)
    assert (counts.unfit, rows) == (1, {"shown": (1, 0.2), "other": (2, 0.4), "tie": (1, 0.2)})


def test_a_person_counts_once_by_their_latest_answer(project):
    counts, rows = counted(project, "self-report", "knowledge_level", [2, 3, 7], annotators="aab")
    assert (counts.is_about_people, rows) == (True, {3: (1, 0.5), 7: (1, 0.5)})


def test_evidence_and_persona_lines_are_quoted_where_they_fit(project):
    chat = make_dataset(project, 1, [{"role": "assistant", "text": "🚣 I never row."}]).conversations.get()
    chat.personas = PERSONAS
    for spans in ([{"start": 0, "end": 1}, {"start": 4, "end": 9}], [{"start": 4, "end": 99}]):
        annotate(chat, answers=[(0, "out_of_character_evidence", spans)], scheme="character")
    for line in (1, 5):
        annotate(chat, answers=[(0, "persona_line", line), (None, "persona_line", 0)], scheme="persona")
    annotate(chat, answers=[(None, "age", 30)], scheme="self-report")
    found = answers_by_turn(chat)
    assert [[answer.words for answer in question.answers.values()] for question in found[0]] == [
        ["“🚣” “never”", "Characters 4 to 99"],
        ["Line 2: “I sing.”", "Line 6"],
    ]
    assert [question.is_about_person for question in found[None]] == [False, True]


def test_an_imported_pointer_is_checked_against_the_persona(project):
    def rating(line):
        answers = {"persona_relation": "supports", "persona_line": line}
        given = [{"turn": 0, "question": key, "value": value} for key, value in answers.items()]
        return {"scheme": "persona", "annotator": f"j-{line}", "source": "expert", "answers": given}

    turns = [{"role": "assistant", "text": "La la."}]
    chat = {"id": "c", "personas": PERSONAS, "turns": turns, "annotations": [rating(1), rating(2)]}
    [note] = import_files(project, {"chats.jsonl": json.dumps(chat).encode()}).uploads.get().notes.all()
    assert "annotations[1]" in note.message
