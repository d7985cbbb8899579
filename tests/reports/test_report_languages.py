import random

import pytest

from annotation.reports.analyses.text import words_and_question, words_and_questions
from annotation.reports.conversations import ASKS
from annotation.reports.services import Spec, build_report
from datasets import models
from tests.factories.datasets import make_dataset

CHATS = [
    ("Thanks!", "You are welcome. I am glad that I could help with this."),
    ("Das war die beste Antwort, die ich je bekommen habe!", "Danke, das freut mich sehr."),
    ("我非常生气，你的回答完全是错的！", "对不起。"),
    ("Die Antwort war super!", "That is German for saying that the answer was a very good one, I think."),
]


def test_sentiment_is_of_english_turns_alone(project):
    dataset = make_dataset(project, len(CHATS))
    for number, texts in enumerate(CHATS):
        for index, text in enumerate(texts):
            models.Turn.objects.filter(conversation__name=f"c{number}", index=index).update(text=text)
    table = build_report(Spec(dataset)).tables["corpus-sentiment"]
    user = table.rows[0].cells[0]
    assert (user.value, user.count) == (pytest.approx(0.4926), 1)
    assert table.coverage == "Turns: n = 3. Left out: 5 not found to be in English."


@pytest.mark.parametrize(
    ("text", "words", "has_question"),
    [
        ("我非常生气！", 3, False),
        ("我喜欢 well-known Python 吗？", 5, True),
        ("ภาษาไทยง่ายไหม", 4, None),
        ("Τι κάνεις;", 2, True),
        ("Ինչպե՞ս ես", 2, True),
        ("كيف حالك؟", 2, True),
        ("¿Qué tal", 2, True),
        ("आप कैसे हैं।", 3, False),
        ("let x = π; done", 5, False),
    ],
)
def test_words_and_questions_in_other_scripts(text, words, has_question):
    assert words_and_question(text) == (words, has_question)


def test_many_texts_are_measured_as_each_would_be():
    pieces = [*"ab ?;\n\x1c\x85\xa0\u3000¿？é’😀\U0010ffff我ไ", "ει", "\u037e", "[MASKED: PROPER NOUN]"]
    dice = random.Random(0)
    texts = ["", *("".join(dice.choices(pieces, k=dice.randrange(8))) for _ in range(1000)), ""]
    words, asks = words_and_questions(texts)
    assert [(n, ASKS[code]) for n, code in zip(words, asks, strict=True)] == [*map(words_and_question, texts)]
