"""A lead who works over REST, and a worker at the labelling page."""

import itertools
import json
import time

import httpx
from playwright.sync_api import expect

from tests.stack import wait_until

expect.set_options(timeout=20_000)
_numbers = itertools.count()


def chat(turns):
    return {"turns": [{"role": ("user", "assistant")[i % 2], "text": f"Message {i}."} for i in range(turns)]}


class Lead:
    def __init__(self, server, email):
        self.server = server
        self.sign_in_link = server.run("user", "add", email, "--lead").split()[-1]
        token = server.run("token", email).strip()
        self.api = httpx.Client(
            base_url=f"{server.url}/api/v1/",
            headers={"Authorization": f"Bearer {token}"},
            timeout=600,
            trust_env=False,
        )
        self.project = None

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.api.close()

    def get(self, path):
        return self.api.get(path).raise_for_status().json()

    def post(self, path, **request):
        response = self.api.post(path, **request)
        assert response.is_success, response.text
        return response.json()

    def wait_for(self, job_id):
        deadline = time.monotonic() + 600
        while (job := self.get(f"jobs/{job_id}/"))["state"] in (
            "queued",
            "running",
        ) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert job["state"] == "done", job

    def import_chats(self, conversations, masking="patterns"):
        self.project = self.project or self.post("projects/", json={"name": "Study"})["id"]
        lines = "".join(json.dumps(conversation) + "\n" for conversation in conversations)
        fields = {"project": self.project, "name": f"Chats {next(_numbers)}", "masking": masking}
        dataset = self.post("datasets/", data=fields, files={"file": ("chats.jsonl", lines.encode())})
        self.wait_for(dataset["job"])
        return dataset["id"]

    def open_batch(self, conversations, scheme="crd", raters=1, **settings):
        fields = {
            "dataset": self.import_chats(conversations),
            "name": "Batch",
            "scheme": scheme,
            "raters": raters,
        }
        batch = self.post("batches/", json=fields | settings)
        self.post(f"batches/{batch['id']}/open/")
        return batch

    def export(self, **what):
        export = self.post("exports/", json={"format": "jsonl", **what})
        self.wait_for(export["job"])
        file = self.api.get(f"exports/{export['id']}/file/").raise_for_status()
        return [json.loads(line) for line in file.content.splitlines()]

    def answers(self, batch):
        """Each annotation of the batch, as {(turn, question): value}."""
        records = self.export(batch=batch["id"])
        return [as_map(annotation["answers"]) for record in records for annotation in record["annotations"]]

    def wait_for_answers(self, batch):
        wait_until(
            lambda: self.get(f"batches/{batch['id']}/")["progress"]["filled"], "a submission", timeout=20
        )
        return self.answers(batch)


def as_map(answers):
    return {(answer["turn"], answer["question"]): answer["value"] for answer in answers}


class Worker:
    def __init__(self, page, join_url=None):
        self.page = page
        if join_url:
            page.goto(join_url)
            page.get_by_role("button", name="Start labelling").press("Enter")
        self.wait_for_item()

    def wait_for_item(self):
        expect(self.page.locator("#progress-text")).to_contain_text("answered")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def submit(self):
        """Presses Enter, and gives whether another item followed."""
        address = self.page.url
        self.press("Enter")
        self.page.wait_for_url(lambda url: url != address)
        expect(self.page.locator(".question.current, .stats").first).to_be_visible()
        return self.page.locator("#item").count() > 0

    def expect_status(self, words):
        expect(self.page.locator("#save-status")).to_have_text(words)

    def expect_chosen(self, *names):
        expect(self.page.locator(".chip:has(:checked)")).to_contain_text(list(names))
        expect(self.page.locator(".chip:has(:checked)")).to_have_count(len(names))

    def expect_finished(self):
        expect(self.page.get_by_role("heading", name="You have finished")).to_be_visible()
