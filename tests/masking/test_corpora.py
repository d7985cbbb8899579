"""Masking on whole files."""

from collections import Counter
from importlib.resources import files

from bench.masking import chat_cases, on_crd, score, synthetic
from datasets.formats import Found, read
from datasets.masking import mask_conversation


def test_recall_and_precision_with_default_settings(shared, name_model):
    """On the odd lines, which no rule was tuned on. bench/masking.py scores them all."""
    figures = score(synthetic(shared / "data")[1::2], "full")
    assert figures["recall"] >= 0.92
    assert figures["precision"] >= 0.93
    assert all(figures["by_type"][kind] == 1 for kind in ("EMAIL_ADDRESS", "CREDIT_CARD", "IBAN_CODE"))


def test_names_in_chat_style_messages_are_all_masked(name_model):
    assert score(chat_cases(), "full")["recall"] == 1


def test_little_of_crd_is_masked(shared, name_model):
    assert 0 < on_crd(shared / "data", "full")["share_masked"] <= 0.03


def test_crd_loses_only_its_addresses(shared):
    items = [item for path in sorted((shared / "data/crd").glob("*.csv")) for item in read(path)]
    records = [item.record for item in items if isinstance(item, Found)]
    results = [mask_conversation(record, mode="patterns") for record in records]
    kinds = Counter(mask["kind"] for result in results for turn in result["turns"] for mask in turn["masks"])
    assert kinds == {"url": 7, "email": 1}
    assert [(result["id"], result["annotations"]) for result in results] == [
        (record["id"], record["annotations"]) for record in records
    ]


def test_the_demo_reads_cleanly_and_shows_masking():
    items = list(read(files("turnmark") / "demo.jsonl"))
    assert all(isinstance(item, Found) for item in items)
    results = [mask_conversation(item.record, mode="patterns") for item in items]
    kinds = [[mask["kind"] for turn in result["turns"] for mask in turn["masks"]] for result in results]
    assert len({result["id"] for result in results}) == 16
    assert kinds[0] == ["url"]
    assert {kind for found in kinds for kind in found} == {"url", "link", "email", "phone", "card"}
