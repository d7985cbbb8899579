import re

import pytest
from django.urls import reverse

from common.refusal import Refusal
from datasets import metadata
from datasets.filters import describe_filters, filter_conversations, filter_keys, meta_keys
from datasets.models import Conversation, Turn, Upload
from datasets.records import load_records
from datasets.search import excerpt
from tests.factories.datasets import make_dataset


def names(dataset, **params):
    return sorted(filter_conversations(dataset, params).values_list("name", flat=True))


@pytest.mark.parametrize(
    ("text", "words", "is_found"),
    [
        ("Un CAFÉ noir", "café", True),
        ("привет мир", "ПРИВЕТ", True),
        ("οδός", "ΟΔΌΣ", True),
        ("Refund SENT", "refund sent", True),
        ("好的 😀", "好的 😀", True),
        ("é (a+b) [c] \\d ^$ -", "É (A+B) [c] \\d ^$ -", True),
        ("100% of_it", "0% OF_", True),
        ("100 of it", "0%of_", False),
        ("cafe", "café", False),
        ("abc", "a.c", False),
    ],
)
def test_search_ignores_case_in_any_script_and_has_no_wildcards(project, text, words, is_found):
    dataset = make_dataset(project, 1, [{"role": "user", "text": text}] * 3)
    assert names(dataset, q=words) == (["c0"] if is_found else [])
    assert ("<mark>" in excerpt(text, words)) == is_found


def test_search_covers_ids_and_only_this_datasets_ready_conversations(project):
    dataset, _other = make_dataset(project), make_dataset(project)
    Conversation.objects.filter(name="c2").update(is_ready=False)
    assert names(dataset, q="C1") == ["c1"]
    assert names(dataset, q="turn") == names(dataset) == ["c0", "c1"]


VALUES = [5, 5.0, "5", 1, True, "true", None, "é", [5], 0.1]


@pytest.mark.parametrize("key", ["n", "0", 'a__b "c".é', "contains"])
def test_metadata_matches_text_numbers_and_booleans_under_any_key(project, key):
    dataset = make_dataset(project, 11, meta=lambda n: {key: VALUES[n]} if n < 10 else {"other": 5})
    wanted = {"5": "012", "5.0": "01", "1": "3", "true": "45", "null": "6", "é": "7", "0.1": "9", "1e999": ""}
    for value, numbers in wanted.items():
        assert names(dataset, meta_key=key, meta_value=value) == [f"c{n}" for n in numbers], value
    assert len(names(dataset, meta_key=key)) == 10
    assert meta_keys(dataset) == sorted([key, "other"])


def test_filters_combine_and_are_described(project):
    dataset = make_dataset(project, 4)
    upload = Upload.objects.create(dataset=dataset, conversation_count=1, name="a.csv")
    dataset.conversations.exclude(name="c0").update(upload=upload)
    dataset.conversations.filter(name="c1").update(turn_count=9)
    dataset.conversations.filter(name="c2").update(mask_count=1)
    params = {"upload": upload.pk, "max_turns": 2, "masked": False}
    assert names(dataset, **params) == ["c3"]
    assert names(dataset, min_turns="3") == ["c1"]
    assert names(dataset, masked="yes") == ["c2"]
    assert describe_filters(dataset, params) == "from a.csv, with 2 or fewer turns, without masks"
    assert describe_filters(dataset, {"q": ""}) == ""


@pytest.mark.parametrize(
    "params",
    [
        {"search": "x"},
        {"q": "a\0"},
        {"q": "a\ud800"},
        {"q": ["a"]},
        {"min_turns": "many"},
        {"min_turns": 3, "max_turns": 2},
        {"meta_value": "x"},
        {"upload": "9" * 30},
        {"upload": "\0"},
        {"masked": "perhaps"},
    ],
)
def test_a_bad_or_unknown_filter_is_refused(project, params):
    with pytest.raises(Refusal, match="filter"):
        filter_conversations(make_dataset(project), params)


def test_an_excerpt_shows_a_late_match_and_escapes_the_rest():
    shown = excerpt("x" * 900 + " <b>Refund</b> & " + "y" * 900, "refund")
    assert "&lt;b&gt;<mark>Refund</mark>&lt;/b&gt; &amp; " in shown
    assert shown[0] == shown[-1] == "…"


def test_records_load_in_order_with_two_queries_a_chunk(project, monkeypatch, django_assert_num_queries):
    monkeypatch.setattr("datasets.records.CHUNK_CONVERSATIONS", 3)
    dataset = make_dataset(project, 7, meta=lambda number: {"n": number})
    masks = [{"start": 0, "end": 4, "token": "Turn"}]
    Turn.objects.filter(conversation__name="c6", index=1).update(masks=masks)
    with django_assert_num_queries(6):
        records = [record for _pk, record in load_records(dataset.conversations.order_by("-pk"))]
    assert [record["id"] for record in records] == [f"c{number}" for number in range(7)]
    plain = {"speaker": None, "alternatives": [], "meta": {}}
    assert records[6] == {
        "id": "c6",
        "meta": {"n": 6},
        "personas": [],
        "annotations": [],
        "turns": [
            {"role": "user", "text": "Turn 0 of chat 6.", **plain},
            {"role": "assistant", "text": "Turn 1 of chat 6.", **plain, "masks": masks},
        ],
    }


def test_search_covers_titles_but_no_other_metadata(project):
    metas = [{"title": "Trip to Οδός"}, {"Title": "A trip"}, {"topic": "trip"}, {"title": ["trip"]}, {}]
    dataset = make_dataset(project, 5, meta=metas.__getitem__)
    assert names(dataset, q="TRIP") == ["c0", "c1"]
    assert names(dataset, q="to ΟΔΌΣ") == names(dataset, q="trip to") == ["c0"]
    assert names(dataset, q="title") == names(dataset, q="none") == []


def test_a_lead_sees_chats_listed_by_title(project, lead, page_as):
    metas = [{"title": "Rent <b>for [NAME_1]"}, {"title": " "}, {"title": None}]
    dataset = make_dataset(project, 3, meta=metas.__getitem__)

    def listed(**params):
        page = page_as(lead).get(dataset.get_absolute_url(), params).text
        return re.findall(r'<th scope="row">\s*<a href="[^"]*"\s+dir="auto">(.*?)</a>', page), page

    assert listed()[0] == ["Rent &lt;b&gt;for [NAME_1]", "c1", "c2"]
    assert listed(q="rent")[0] == ["<mark>Rent</mark> &lt;b&gt;for [NAME_1]"]
    assert "<mark>c0</mark>" in listed(q="c0")[1]
    project.memberships.filter(user=lead).update(role="reviewer")
    assert listed()[0] == ["c0", "c1", "c2"]


def test_turns_metadata_counts_where_the_conversation_lacks_the_key(project, lead, page_as):
    dataset = make_dataset(project, 4, 4, meta=lambda n: {"model": "own"} if n == 2 else {})
    replies = Turn.objects.filter(role="assistant").exclude(conversation__name="c3")
    replies.update(meta={"model": "a", "tokens": 5})
    replies.filter(conversation__name="c1", index=3).update(meta={"model": "b"})
    wanted = {"a": ["c0", "c1"], "b": ["c1"], "own": ["c2"], "": ["c0", "c1", "c2"], "x": []}
    assert {value: names(dataset, meta_key="model", meta_value=value) for value in wanted} == wanted
    assert names(dataset, meta_key="tokens", meta_value="5.0") == ["c0", "c1", "c2"]
    assert (meta_keys(dataset), filter_keys(dataset)) == (["model"], ["model", "tokens"])
    new_batch = f"{reverse('batches:new', args=[project.pk])}?dataset={dataset.pk}"
    for address in (dataset.get_absolute_url(), new_batch):
        assert page_as(lead).get(address).text.count('<option value="tokens"') == 1


def test_a_small_file_in_a_large_dataset_offers_its_turns_keys(project, monkeypatch):
    monkeypatch.setattr(metadata, "SAMPLED_CONVERSATIONS", 2)
    dataset = make_dataset(project, 12)
    dataset.conversations.filter(name="c3").update(upload=Upload.objects.create(dataset=dataset))
    Turn.objects.filter(conversation__name="c3").update(meta={"model": "a"})
    assert filter_keys(dataset) == ["model"]
