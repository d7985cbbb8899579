from collections import Counter

from click.testing import CliRunner

from annotation.exports.splits import Splitter
from annotation.models import Export, Item
from tests.factories.datasets import make_dataset
from tests.factories.exports import content, records
from tests.factories.labelling import bare_batch
from turnmark.cli import main


def chat(number, text=None, contributor=None):
    record = {"id": f"c{number}", "turns": [{"role": "user", "text": text or f"Chat {number}"}]}
    return record | ({"contributor": {"id": contributor}} if contributor else {})


def split(chats, shares=(80, 10, 10), seed=0):
    splitter = Splitter(shares, seed)
    list(splitter.group(enumerate(chats)))
    return [splitter.split_of(number) for number in range(len(chats))]


def test_shares_are_met_and_only_the_seed_moves_a_conversation():
    chats = [chat(number) for number in range(3000)]
    drawn = split(chats)
    counts = Counter(drawn)
    assert abs(counts["train"] - 2400) < 70
    assert abs(counts["test"] - 300) < 50
    assert split(chats[:1000]) == drawn[:1000]
    assert split(chats, seed=1) != drawn
    assert set(split(chats, (50, 0, 50))) == {"train", "test"}


def test_contributors_and_duplicates_stay_together_even_through_a_chain():
    chats = [chat(0, "Hello there", "p-1"), chat(1, "Bye", "p-2"), chat(2, "Other", "p-1")]
    chats += [chat(3, "hello  THERE ", "p-2"), chat(4, "Bye")]
    seen = set()
    for seed in range(20):
        drawn = split(chats, (34, 33, 33), seed)
        assert set(drawn) == set(split(chats[:1], (34, 33, 33), seed))
        seen |= set(drawn)
    assert len(seen) == 3


def test_a_batch_with_windows_agrees_with_its_dataset(project, exported):
    dataset = make_dataset(project, 30)
    conversations = list(dataset.conversations.order_by("pk"))
    for conversation in conversations[20:]:
        conversation.turns.update(text="The same words.")
    batch = bare_batch(dataset, conversations[22:] + conversations[:10])
    Item.objects.create(batch=batch, conversation=conversations[0], position=99, start=1, end=2)
    whole = exported(dataset=dataset, splits=(40, 30, 30), seed=5)
    by_id = {record["id"]: record["split"] for record in records(whole)}
    assert whole.split_counts == Counter(by_id.values())
    assert len({by_id[each.name] for each in conversations[20:]}) == 1
    part = [
        (each["id"], each["split"]) for each in records(exported(batch=batch, splits=(40, 30, 30), seed=5))
    ]
    assert len(part) == 18
    assert set(part) <= by_id.items()


def test_the_page_rest_and_the_command_take_the_same_options(batch, lead, page_as, api_as, run_jobs):
    url, asked = (
        f"/projects/{batch.project_id}/exports/",
        {"format": "jsonl", "labels": "resolved", "seed": 7},
    )
    page_as(lead).post(url, asked | {"subject": f"batch-{batch.pk}", "is_split": "on", "splits": "60/20/20"})
    made = api_as(lead).post(
        "/api/v1/exports/", asked | {"batch": batch.pk, "splits": [60, 20, 20]}, format="json"
    )
    assert [made.json()[key] for key in ("labels", "splits", "seed")] == ["resolved", [60, 20, 20], 7]
    run_jobs()
    result = CliRunner().invoke(
        main, f"export --batch {batch.pk} --labels resolved --splits 60/20/20 --seed 7"
    )
    assert [content(export) for export in Export.objects.all()] == [result.stdout_bytes] * 3
    record = records(Export.objects.first())[0]
    assert (record["annotations"], len(record["resolutions"]), "split" in record) == ([], 2, True)
    shown = page_as(lead).get(url).text
    assert "split 60/20/20 with seed 7" in shown
    assert "A split is empty" in shown


def test_bad_options_name_their_field(batch, lead, page_as, api_as):
    for asked, field in (
        ({"splits": [80, 10, 5]}, "add up to 100"),
        ({"splits": [100]}, "splits"),
        ({"seed": -1}, "seed"),
        ({"format": "csv", "labels": "resolved"}, "It offers: raw"),
        ({"labels": "resolved", "include_gold": True}, "are raw answers"),
    ):
        refused = api_as(lead).post("/api/v1/exports/", {"batch": batch.pk} | asked, format="json")
        assert (refused.status_code // 100, field in refused.text) == (4, True)
    asked = {"subject": f"batch-{batch.pk}", "format": "csv", "is_split": "on", "splits": "most"}
    refused = page_as(lead).post(f"/projects/{batch.project_id}/exports/", asked)
    assert (refused.status_code, "add up to 100" in refused.text) == (422, True)
    assert "add up to 100" in CliRunner().invoke(main, f"export --batch {batch.pk} --splits 1/2").stderr
    assert not Export.objects.exists()
