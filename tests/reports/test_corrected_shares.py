import pytest

from annotation.reports.analyses.corrected_shares import GoldAnswer, corrected_shares
from annotation.reports.answers import Answers
from annotation.reports.conversations import Conversation
from annotation.reports.corpus import Corpus
from annotation.schemes.engine import Question

CHOICES = [{"key": key, "name": key} for key in "abc"]


def correct(labelled, on_gold, chats=20, **fields):
    """`on_gold` has a right answer and the answers given to it, which are spread over `chats` golds."""
    question = Question(key="q", title="Q", about="assistant", **{"type": "boolean", **fields})
    answers = Answers.of((pk, 1, "a-1", value) for pk, value in enumerate(labelled))
    conversations = {pk: Conversation(pk) for pk in range(len(answers))}
    corpus = Corpus(conversations=conversations, other_questions=[question], answers={"q": answers})
    golds = [
        GoldAnswer(n % chats, "a-1", right, each) for right, said in on_gold for n, each in enumerate(said)
    ]
    return corrected_shares(corpus, {"q": golds})[0]


def yes(count, of=100):
    return [n < count for n in range(of)]


def shares(section):
    return {row.title: row.cells[0].value for row in section.tables[0].rows}


def test_yes_or_no_is_rogan_and_gladens():
    section = correct(yes(31), [(True, yes(70)), (False, yes(5))])
    assert shares(section) == pytest.approx({"Yes": 0.4, "No": 0.6})


def test_a_choice_undoes_the_confusion_of_each_pair():
    on_gold = [("a", "a" * 80 + "b" * 20), ("b", "b" * 100), ("c", "c" * 90 + "a" * 10)]
    section = correct("a" * 43 + "b" * 30 + "c" * 27, on_gold, type="choice", choices=CHOICES)
    assert shares(section) == pytest.approx({"a": 0.5, "b": 0.2, "c": 0.3})


def test_each_of_several_choices_is_corrected_apart():
    def ticks(count):
        return [["a"] if each else ["b"] for each in yes(count)]

    section = correct(ticks(31), [(["a"], ticks(70)), (["b"], ticks(5))], type="multi", choices=CHOICES)
    assert shares(section) == pytest.approx({"a": 0.4, "b": 0.6})


@pytest.mark.parametrize(
    ("on_gold", "chats", "words"),
    [
        ([(True, yes(70)), (False, yes(5))], 9, "golds in 10 conversations"),
        ([(False, yes(5))], 20, "fewer for Yes."),
        ([(True, yes(55)), (False, yes(45))], 20, "chance"),
    ],
)
def test_too_little_gold_corrects_nothing_and_says_why(on_gold, chats, words):
    section = correct(yes(31), on_gold, chats)
    assert not section.tables
    assert words in section.warnings[0]
    assert "shares labelled" in section.summary
