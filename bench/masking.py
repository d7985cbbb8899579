"""How right masking is: `.venv/bin/python -m bench.masking DATA [full|patterns]`.

DATA holds pii/synthetic.jsonl, names/dev.jsonl and crd/*.csv. Letters and digits are scored.
"""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from datasets.formats import Found, read
from datasets.masking import Policy, find_masks, mask_conversation
from datasets.masking.policy import DEFAULT_POLICY
from tests.factories.masking import conversation
from training.examples import parse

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
CHATS = Path(__file__).with_name("chats.tsv")
# Its marks.
TO_MASK = {"P": "names", "N": "namesakes", "A": "addresses", "W": "workplaces", "T": "towns"}
TO_KEEP = {"F": "public names", "R": "rare words"}
# The corpora do not mark these, and they are not plain text.
UNMARKED = ("url", "link", "handle", "email", "phone")

Sample = Mapping[str, Any]


def scored_characters(text: str, spans: Iterable[Mapping[str, Any]]) -> set[int]:
    return {index for span in spans for index in range(span["start"], span["end"]) if text[index].isalnum()}


def masked_in(
    text: str, mode: str = "full", policy: Policy = DEFAULT_POLICY, but: Sequence[str] = ()
) -> set[int]:
    masks = find_masks(conversation(text), mode=mode, policy=policy)["turns"][0]["masks"]
    return scored_characters(text, (mask for mask in masks if mask["kind"] not in but))


def score(
    samples: Sequence[Sample], mode: str, policy: Policy = DEFAULT_POLICY, but: Sequence[str] = ()
) -> dict[str, Any]:
    """Recall is the share of identifiers masked whole; precision, of masked characters in any marked span."""
    marked, whole = Counter[str](), Counter[str]()
    hidden = rightly_hidden = plain = 0
    for sample in samples:
        text = sample["text"]
        found, any_marked = masked_in(text, mode, policy, but), scored_characters(text, sample["spans"])
        hidden += len(found)
        rightly_hidden += len(found & any_marked)
        plain += sum(map(str.isalnum, text)) - len(any_marked)
        for span in (span for span in sample["spans"] if span["type"] in IDENTIFIERS):
            marked[span["type"]] += 1
            whole[span["type"]] += scored_characters(text, [span]) <= found
    return {
        "recall": whole.total() / marked.total(),
        "precision": rightly_hidden / hidden,
        "plain_masked": (hidden - rightly_hidden) / plain,
        "by_type": {kind: whole[kind] / marked[kind] for kind in IDENTIFIERS if marked[kind]},
    }


def score_chats(samples: Sequence[Sample]) -> dict[str, Any]:
    """What should go must go whole, and what should stay must stay whole."""
    right, marked = Counter[str](), Counter[str]()
    plain = plain_masked = 0
    for sample in samples:
        text, found = sample["text"], masked_in(sample["text"])
        any_marked = scored_characters(text, sample["spans"])
        plain += sum(map(str.isalnum, text)) - len(any_marked)
        plain_masked += len(found - any_marked)
        for span in sample["spans"]:
            own, mark = scored_characters(text, [span]), span["type"]
            marked[mark] += 1
            right[mark] += own <= found if mark in TO_MASK else not own & found

    def share(marks: Iterable[str]) -> float | None:
        total = sum(marked[mark] for mark in marks)
        return sum(right[mark] for mark in marks) / total if total else None

    by_kind = {name: f"{right[mark]}/{marked[mark]}" for mark, name in (TO_MASK | TO_KEEP).items()}
    return {"masked": share("PNA"), "kept": share(TO_KEEP), "plain_masked": plain_masked / plain, **by_kind}


def _lines(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def synthetic(data: Path) -> list[dict[str, Any]]:
    return _lines(data / "pii" / "synthetic.jsonl")


def corpora(data: Path) -> dict[str, list[Sample]]:
    """By set."""
    sets = defaultdict(list)
    for row in _lines(data / "names" / "dev.jsonl"):
        kinds = {"PERSON": row["names"], "OTHER": row["other_entities"]}
        spans = [{"start": start, "end": end, "type": kind} for kind in kinds for start, end in kinds[kind]]
        sets[row["set"]].append({"text": row["text"], "spans": spans})
    return sets


def chats(path: Path = CHATS) -> list[Sample]:
    """Model-written and model-labelled without sight of the rules, the training data or any result."""
    samples = []
    for line in filter(None, path.read_text(encoding="utf-8").split("\n")):
        language, marked = line.split("\t", 1)
        text, spans = "", []
        for mark, words in parse(marked):
            if mark:
                spans.append({"start": len(text), "end": len(text) + len(words), "type": mark})
            text += words
        samples.append({"language": language, "text": text, "spans": spans})
    return samples


def lower_cased(sample: Sample) -> dict[str, Any]:
    # A letter at a time, since İ would become two and move the spans.
    return {**sample, "text": "".join(letter.lower()[0] for letter in sample["text"])}


def share_of_crd_masked(data: Path, mode: str) -> float:
    files = sorted((data / "crd").glob("*.csv"))
    records = [item.record for path in files for item in read(path) if isinstance(item, Found)]
    masked = [mask_conversation(record, mode=mode, keep_hidden=True) for record in records]
    hidden = "".join(mask["was"] for record in masked for turn in record["turns"] for mask in turn["masks"])
    whole = "".join(turn["text"] for record in records for turn in record["turns"])
    return sum(map(str.isalnum, hidden)) / sum(map(str.isalnum, whole))


def main(data: Path, mode: str) -> None:
    def show(name: str, figures: object) -> None:
        print(
            name,
            json.dumps(json.loads(json.dumps(figures), parse_float=lambda n: round(float(n), 3))),
            flush=True,
        )

    show("synthetic", score(synthetic(data), mode))
    show("synthetic in lower case", score(list(map(lower_cased, synthetic(data))), mode))
    show("crd", share_of_crd_masked(data, mode))
    if mode == "full":
        show("chats", score_chats(chats()))
        for language in dict.fromkeys(sample["language"] for sample in chats()):
            show(f"chats {language}", score_chats([each for each in chats() if each["language"] == language]))
        for name, samples in corpora(data).items():
            show(f"dev {name}", score(samples, mode, Policy(public_names=True), UNMARKED))


if __name__ == "__main__":
    main(Path(sys.argv[1]), [*sys.argv[2:], "full"][0])
