"""Masking's speed on real text, beside a release's: `.venv/bin/python -m bench.masking_speed DATA [COMMIT]`.

DATA holds formats/oasst, formats/chatgpt_export and crd. Each run is a new process, so no cache is warm.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RELEASE = "46e67cf"
RUNS = 3
SAMPLES = {
    "OpenAssistant": ["formats/oasst/en_tree.jsonl"],
    "ChatGPT exports": [
        "formats/chatgpt_export/conversations.json",
        "formats/chatgpt_export/chatgpt-export.json",
    ],
    "CRD": ["crd/vanilla.csv", "crd/boss.csv", "crd/classmate.csv"],
}
ROOT = Path(__file__).resolve().parents[1]


def measure(data: Path, sample: str) -> dict[str, float]:
    """Uses only what both versions have. A number means 50 KB of replies in that many turns."""
    from datasets.formats import Found, read
    from datasets.masking import mask_conversation
    from tests.factories.masking import conversation, turn

    files = SAMPLES.get(sample, SAMPLES["OpenAssistant"])
    records = [item.record for name in files for item in read(data / name) if isinstance(item, Found)]
    if sample.isdigit():
        turns = (each for record in records for each in record["turns"] if each["role"] == "assistant")
        text = "\n\n".join(part["text"] for each in turns for part in (each, *each["alternatives"]))[:50_000]
        size = -(-len(text) // int(sample))
        parts = (turn(text[start : start + size], role="assistant") for start in range(0, len(text), size))
        records = [conversation(*parts)]
    mask_conversation(conversation("Load the model for Ada Lovelace."), mode="full")
    start = time.process_time()
    for record in records:
        mask_conversation(record, mode="full", keep_hidden=True)
    return {"turns": sum(len(record["turns"]) for record in records), "seconds": time.process_time() - start}


def run(code: str, data: Path, sample: str) -> dict[str, float]:
    program = f"import sys, runpy; sys.path[:0] = {code.split(':')}; "
    program += f"runpy.run_path({__file__!r}, run_name='__main__')"
    return json.loads(
        subprocess.check_output([sys.executable, "-P", "-c", program, "--measure", data, sample])
    )


def main(data: Path, commit: str = RELEASE) -> None:
    with tempfile.TemporaryDirectory() as old:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
        pins = ["-qq", "--no-deps", "--target", f"{old}/libraries", "-c", f"{old}/requirements.txt"]
        subprocess.run([sys.executable, "-m", "pip", "install", *pins, "tokenizers"], check=True)
        for sample in (*SAMPLES, "46", "1"):
            pairs = [
                [run(code, data, sample) for code in (f"{old}:{old}/libraries", str(ROOT))]
                for _ in range(RUNS)
            ]
            before, now = (statistics.median(pair[side]["seconds"] for pair in pairs) for side in (0, 1))
            turns = pairs[0][0]["turns"]
            print(
                f"{sample}: {turns} turns in {before:.2f} then {now:.2f} CPU s; "
                f"{turns / before:.1f} then {turns / now:.1f} a second; {before / now:.1f} times",
                flush=True,
            )


if __name__ == "__main__":
    if sys.argv[1] == "--measure":
        print(json.dumps(measure(Path(sys.argv[2]), sys.argv[3])))
    else:
        main(Path(sys.argv[1]).resolve(), *sys.argv[2:])
