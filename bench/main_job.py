"""A whole study on an installed Turnmark, beside Hugging Face's `datasets`. Prints what it saw as JSON.

Run it with the Python of that environment, in an empty folder: `python -I main_job.py MASKING`.
It imports nothing from the checkout.
"""

import json
import os
import re
import socket
import subprocess
import sys
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx

import turnmark
from turnmark.client import Client

TURNMARK = str(Path(sys.executable).with_name("turnmark"))
QUESTION = "My name is Priya Raman. Write to priya@example.com about chat {}."
MOTIVES = ("convo", "joke", "convo")


@contextmanager
def serving() -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    server = subprocess.Popen([TURNMARK, "serve", "--port", str(port)], stdout=sys.stderr)
    try:
        deadline = time.monotonic() + 400
        while True:
            assert server.poll() is None, "The server stopped."
            assert time.monotonic() < deadline, "The server did not answer."
            with suppress(httpx.TransportError):
                if httpx.get(f"{url}/healthz", trust_env=False).is_success:
                    break
            time.sleep(0.1)
        yield url
    finally:
        server.terminate()
        server.wait(60)


def command(*arguments: str) -> str:
    return subprocess.run([TURNMARK, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def open_batch(lead: Client, masking: str) -> Any:
    with open("chats.jsonl", "w") as file:
        for number in range(len(MOTIVES)):
            turns = [{"role": "user", "text": QUESTION.format(number)}, {"role": "assistant", "text": "Yes."}]
            print(json.dumps({"id": str(number), "turns": turns}), file=file)
    started = lead.create_dataset(lead.create_project("Study")["id"], "Chats", "chats.jsonl", masking=masking)
    lead.wait(started["job"], timeout=600)
    return lead.open_batch(lead.create_batch(started["id"], "Batch", "crd", raters=3)["id"])


def label_all(worker: Client, batch: int) -> None:
    while assignment := worker.claim(batch):
        text = assignment["conversation"]["turns"][0]["text"]
        answers: Any = [
            {"turn": 0, "question": "motive", "value": MOTIVES[int(text[-2])]},
            {"turn": 1, "question": "naturalness", "value": "nat"},
        ]
        worker.submit(assignment["id"], answers)


def load_labelling_page(join_url: str) -> list[str]:
    """The names of its static files, with those that they import in turn."""
    with httpx.Client(trust_env=False, follow_redirects=True, timeout=60) as browser:
        browser.get(join_url).raise_for_status()
        token = {"X-CSRFToken": browser.cookies["turnmark_csrf"]}
        page = browser.post(join_url, headers=token).raise_for_status()
        assert "[MASKED" in page.text, "The page shows no conversation."
        waiting = [page.url.join(path) for path in re.findall(r'(?:src|href)="(/static/[^"]+)"', page.text)]
        loaded = set()
        while waiting:
            if (url := waiting.pop()) not in loaded:
                loaded.add(url)
                text = browser.get(url).raise_for_status().text
                waiting += map(url.join, re.findall(r'(?:from |import |url\()"(\.\.?/[^"]+)"', text))
        return sorted(Path(url.path).name for url in loaded)


def main(masking: str) -> dict[str, Any]:
    os.environ["TURNMARK_DATA"] = str(Path("data").resolve())
    with serving() as url:
        command("user", "add", "lead@example.org", "--lead")
        with Client(url, command("token", "lead@example.org").strip()) as lead:
            batch = open_batch(lead, masking)
            for name in ("First", "Second"):
                with Client(url, lead.add_annotator(batch["id"], name)["token"]) as worker:
                    label_all(worker, batch["id"])
            static = load_labelling_page(batch["join_url"])
            agreement = lead.agreement(batch["id"])
            export = lead.create_export(batch=batch["id"], format="huggingface")
            zipfile.ZipFile(lead.download_export(export["id"], "export.zip")).extractall("export")

    os.environ.update(HF_HUB_OFFLINE="1", HF_HOME=str(Path("hub").resolve()))
    import datasets

    answers, chats = (datasets.load_dataset("export", name)["train"] for name in ("answers", "conversations"))
    return {
        "turnmark": turnmark.__file__,
        "datasets": datasets.__version__,
        "static": static,
        "agreement": agreement,
        "motives": sorted(row["value"] for row in answers if row["question"] == "motive"),
        "texts": sorted(chat["turns"][0]["text"] for chat in chats),
    }


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1])))
