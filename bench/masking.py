"""Recall, precision and speed of masking: `.venv/bin/python -m bench.masking DATA [full|patterns]`.

DATA holds pii/synthetic.jsonl (sentences with marked spans) and crd/*.csv. Letters and digits are scored.
"""

import json
import re
import sys
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from datasets.formats import Found, read
from datasets.masking import find_masks, mask_conversations
from tests.masking.records import conversation

IDENTIFIERS = (
    "PERSON",
    "STREET_ADDRESS",
    "PHONE_NUMBER",
    "EMAIL_ADDRESS",
    "DOMAIN_NAME",
    "CREDIT_CARD",
    "IBAN_CODE",
    "US_SSN",
    "IP_ADDRESS",
    "US_DRIVER_LICENSE",
)


def scored_characters(text: str, spans: Iterable[Mapping[str, Any]]) -> set[int]:
    return {index for span in spans for index in range(span["start"], span["end"]) if text[index].isalnum()}


def score(samples: Sequence[Mapping[str, Any]], mode: str) -> dict[str, Any]:
    """Recall is the share of identifiers masked whole; precision, of masked characters in any marked span."""
    marked, whole = Counter[str](), Counter[str]()
    hidden = rightly_hidden = 0
    for sample in samples:
        text = sample["text"]
        found = scored_characters(text, find_masks(conversation(text), mode=mode)["turns"][0]["masks"])
        hidden += len(found)
        rightly_hidden += len(found & scored_characters(text, sample["spans"]))
        for span in (span for span in sample["spans"] if span["type"] in IDENTIFIERS):
            marked[span["type"]] += 1
            whole[span["type"]] += scored_characters(text, [span]) <= found
    return {
        "recall": whole.total() / marked.total(),
        "precision": rightly_hidden / hidden,
        "by_type": {kind: whole[kind] / marked[kind] for kind in IDENTIFIERS if marked[kind]},
    }


def synthetic(data: Path) -> list[dict[str, Any]]:
    with (data / "pii" / "synthetic.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def chat_cases() -> list[dict[str, Any]]:
    """Model-labelled messages with names in ⟦brackets⟧, written without sight of the name rules."""
    samples = []
    for line in Path(__file__).with_name("chat_cases.txt").read_text(encoding="utf-8").splitlines():
        spans = [
            {"start": match.start() - 2 * number, "end": match.end() - 2 * number - 2, "type": "PERSON"}
            for number, match in enumerate(re.finditer("⟦.*?⟧", line))
        ]
        samples.append({"text": re.sub("[⟦⟧]", "", line), "spans": spans})
    return samples


def lower_cased(sample: Mapping[str, Any]) -> dict[str, Any]:
    # A letter at a time, since İ would become two and move the spans.
    return {**sample, "text": "".join(letter.lower()[0] for letter in sample["text"])}


def on_crd(data: Path, mode: str) -> dict[str, float]:
    files = sorted((data / "crd").glob("*.csv"))
    records = [item.record for path in files for item in read(path) if isinstance(item, Found)]
    texts = [turn["text"] for record in records for turn in record["turns"]]
    mask_conversations([conversation("Load the model, Ada.")], mode=mode)
    start = time.process_time()
    masked = mask_conversations(records, mode=mode, keep_hidden=True)
    seconds = time.process_time() - start
    hidden = "".join(mask["was"] for record in masked for turn in record["turns"] for mask in turn["masks"])
    return {
        "turns_per_cpu_second": len(texts) / seconds,
        "share_masked": sum(map(str.isalnum, hidden)) / sum(map(str.isalnum, "".join(texts))),
    }


if __name__ == "__main__":
    folder, mode = Path(sys.argv[1]), [*sys.argv[2:], "full"][0]
    print(json.dumps({"crd": on_crd(folder, mode)}))
    samples = synthetic(folder)
    parts = {"all": samples, "odd_lines": samples[1::2], "lower_case": list(map(lower_cased, samples))}
    parts["chat_cases"] = chat_cases()
    for name, part in parts.items():
        print(json.dumps({name: score(part, mode)}), flush=True)
