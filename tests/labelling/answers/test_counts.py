import pytest
from django.template import Context, Template
from django.template.loader import render_to_string
from django.utils.html import strip_tags

from annotation.labelling.answers.label_counts import count_labels
from annotation.models import Annotation
from annotation.schemes.catalogue import find_scheme
from datasets.models import Conversation
from tests.factories.datasets import make_dataset
from tests.factories.labelling import annotate, bare_batch


@pytest.fixture
def chat(project):
    return make_dataset(project, 1).conversations.get()


def count(chat, scheme):
    found = count_labels(Annotation.objects.counted(), scheme and find_scheme(chat.dataset.project, scheme))
    return {question.key: question for question in found}


def render(source, **context):
    return Template("{% load labels %}" + source).render(Context(context))


def words(html):
    return " ".join(strip_tags(html).split())


def test_every_value_is_counted_in_the_schemes_order_by_one_query(chat, django_assert_num_queries):
    for value in ("joke", "convo", "joke", "joke"):
        annotate(chat, answers=[(0, "motive", value)])
    annotate(chat, is_current=False)
    annotate(chat, is_surplus=True)
    scheme = find_scheme(chat.dataset.project, "crd")
    with django_assert_num_queries(1):
        motive, naturalness = count_labels(Annotation.objects.counted(), scheme)
    assert [row.value for row in motive.values] == list(scheme.leaves["motive"].values)
    assert [(row.value, row.count, row.share) for row in motive.values if row.count] == [
        ("convo", 1, 0.25),
        ("joke", 3, 0.75),
    ]
    assert motive.values[0].name == scheme.leaves["motive"].describe("convo")
    assert (motive.total, naturalness.total) == (4, 0)


def test_values_outside_the_scheme_stay_in_the_denominator(chat):
    for value in (1, 1.0, True, "1", [1], "long " * 400):
        annotate(chat, answers=[(1, "overall", value), (1, "reason", "Too long.")])
    counts = count(chat, "dissatisfaction")
    assert "reason" not in counts
    assert (counts["overall"].values[0].count, counts["overall"].unfit, counts["overall"].total) == (2, 4, 6)


def test_with_no_scheme_only_what_looks_like_labels_is_counted(chat):
    for number in range(40):
        tone, stars = ("warm" if number else "cold"), 10 - number % 2
        given = {"tone": tone, "stars": stars, "note": f"Note {number}", "essay": "x" * 2000, "spans": [1]}
        annotate(chat, answers=[(None, *pair) for pair in given.items()])
    assert {key: [(row.name, row.count) for row in q.values] for key, q in count(chat, None).items()} == {
        "tone": [("warm", 39), ("cold", 1)],
        "stars": [("9", 20), ("10", 20)],
    }


def test_questions_with_no_answers_get_no_bars(chat):
    annotate(chat, answers=[(0, "motive", "convo")])
    html = render_to_string("answers/_counts.html", {"counts": list(count(chat, "crd").values())})
    assert html.count("<progress") == 9
    assert "1 100.0%" in words(html)
    assert "No answers: Naturalness" in words(html)


def test_a_datasets_counts_keep_sources_apart_and_leave_out_batches(chat):
    annotate(chat, batch=bare_batch(chat.dataset))
    assert render("{% dataset_label_counts dataset %}", dataset=chat.dataset).strip() == ""
    for source in ("imported", "imported", "self_report"):
        annotate(chat, source=source)
    html = render("{% dataset_label_counts dataset %}", dataset=chat.dataset)
    imported, self_report = words(html).split("Self-report")
    assert "Motive 2 answers" in imported
    assert "Motive 1 answer " in self_report
    assert html.count("<link") == 1

    Conversation.objects.update(is_ready=False)
    assert render("{% dataset_label_counts dataset %}", dataset=chat.dataset).strip() == ""


TURNS = (
    "{% conversation_labels chat as labels %}{% for turn in turns %}{% turn_labels labels turn %}{% endfor %}"
)


def test_a_turn_shows_its_current_answers_and_who_gave_them(chat):
    batch = bare_batch(chat.dataset, scheme="dissatisfaction")
    answers = [(1, "dissatisfied", True), (1, "D_intent", 0), (1, "D_depth", 7)]
    annotate(chat, "a-1", [(1, "dissatisfied", False)], batch, is_current=False)
    annotate(chat, "a-1", answers, batch)
    annotate(chat, "a-2", answers[:1], batch, is_surplus=True)
    annotate(chat, "p-4", answers[:1], scheme="dissatisfaction", source="self_report")
    annotate(chat, "<i>", [(None, "errors", 0), (None, "note", "<b>")], scheme="own")

    assert words(render(TURNS, chat=chat, turns=[0])) == ""
    assert words(render(TURNS, chat=chat, turns=[1])) == (
        "Dissatisfying Yes Worker: a-1, a-2 (surplus) Self-report: p-4 Shallow 7 Worker: a-1"
    )
    assert words(render(TURNS, chat=chat, turns=[None])) == (
        "errors 0 Imported: &lt;i&gt; note &lt;b&gt; Imported: &lt;i&gt;"
    )
    assert render(TURNS, chat=chat, turns=[0, 1, None]).count("<link") == 1


@pytest.mark.parametrize("size", [2, 20])
def test_more_turns_and_raters_cost_no_more_queries(project, size, django_assert_num_queries):
    chat = make_dataset(project, 1, turns=size).conversations.get()
    for number in range(size):
        annotate(chat, f"a-{number}", [(turn, "motive", "convo") for turn in range(size)])
    with django_assert_num_queries(5):
        render(TURNS, chat=chat, turns=range(size))
