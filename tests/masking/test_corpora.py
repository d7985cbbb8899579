"""Masking on whole files. Run with -s to see the figures."""

import json
from collections import Counter
from importlib.resources import files

from datasets.formats import Found, read
from datasets.masking import find_masks, mask_conversation
from tests.masking.records import conversation

COVERED = (
    "EMAIL_ADDRESS",
    "DOMAIN_NAME",
    "CREDIT_CARD",
    "IBAN_CODE",
    "US_SSN",
    "US_DRIVER_LICENSE",
    "IP_ADDRESS",
)


def letters_and_digits(text, spans):
    return {index for span in spans for index in range(span["start"], span["end"]) if text[index].isalnum()}


def test_recall_and_precision_on_synthetic_sentences(shared):
    marked, whole = Counter(), Counter()
    hidden = rightly_hidden = 0
    with (shared / "data/pii/synthetic.jsonl").open(encoding="utf-8") as lines:
        for sample in map(json.loads, lines):
            text = sample["text"]
            found = letters_and_digits(text, find_masks(conversation(text), mode="patterns")["turns"][0]["masks"])
            hidden += len(found)
            rightly_hidden += len(found & letters_and_digits(text, sample["spans"]))
            for span in sample["spans"]:
                marked[span["type"]] += 1
                whole[span["type"]] += letters_and_digits(text, [span]) <= found
    print({kind: f"{whole[kind]}/{marked[kind]}" for kind in marked}, "precision", rightly_hidden / hidden)
    assert all(whole[kind] == marked[kind] > 0 for kind in COVERED)
    assert whole["PHONE_NUMBER"] / marked["PHONE_NUMBER"] >= 0.89
    assert rightly_hidden / hidden >= 0.99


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
