"""From CRD's files to the export, with the lead and three workers in Chromium and a real Celery worker."""

import random

import pytest
from playwright.sync_api import expect

from tests.factories.browser import Lead, Worker, as_map

MOTIVES = dict(
    zip(
        "123456789",
        ["convo", "prompt", "assist", "belief", "coach", "correction", "curious", "joke", "reset"],
        strict=True,
    )
)
NATURALNESS = dict(
    zip(
        "1234567890e",
        ["nat", "ai", "quan", "help", "inform", "formal", "misund", "rel", "man", "contr", "error"],
        strict=True,
    )
)
CATEGORIES = ["D_intent", "D_depth", "D_accuracy", "D_transparency", "D_refuse", "D_ethics", "D_format"]


def key_in_a_conversation(worker, dice):
    """Presses keys at random, and gives the answers that they stand for."""
    keyed = {}
    roles = worker.page.locator(".turn[data-role]").evaluate_all(
        "turns => turns.map(turn => turn.dataset.role)"
    )
    for turn, role in enumerate(roles):
        question, choices = ("motive", MOTIVES) if role == "user" else ("naturalness", NATURALNESS)
        key = dice.choice(list(choices))
        worker.press(key)
        keyed[turn, question] = choices[key]
        if role == "user":
            continue
        keyed[turn, "dissatisfied"] = dice.random() < 0.5
        worker.press("y" if keyed[turn, "dissatisfied"] else "n")
        if keyed[turn, "dissatisfied"]:
            scores = {row: dice.randint(1, 10) for row in dice.sample(range(7), dice.randint(1, 3))}
            for row, score in scores.items():
                worker.press(str(row + 1), str(score).replace("10", "t"))
            keyed |= {(turn, category): scores.get(row, 0) for row, category in enumerate(CATEGORIES)}
            keyed[turn, "overall"] = dice.randint(1, 10)
            worker.press("Enter", str(keyed[turn, "overall"]).replace("10", "t"))
    return keyed


def lead_opens_a_batch(page, lead, files):
    page.goto(lead.sign_in_link)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Project name").fill("Role-play")
    page.get_by_role("button", name="Create project").click()
    page.get_by_role("link", name="Import conversations").click()
    page.get_by_label("Files", exact=True).set_input_files(files)
    page.get_by_label("Name", exact=True).fill("CRD")
    page.get_by_role("radio", name="Patterns only").check()
    page.get_by_role("button", name="Preview the import").click()
    page.get_by_role("button", name="Import the files").click(timeout=120_000)
    expect(page.locator(".stats").first).to_contain_text("1,678", timeout=120_000)
    expect(page.get_by_text("Names are not masked.")).to_be_visible()

    page.get_by_role("link", name="Make a batch").click()
    page.get_by_label("Name", exact=True).fill("Pilot")
    page.get_by_text("Filter or sample the conversations").click()
    page.locator("[name=max_turns]").fill("12")
    page.locator("[name=sample_size]").fill("3")
    page.get_by_role("button", name="Make the batch").click()
    page.get_by_role("button", name="Open").click()
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    return page.get_by_label("Join link", exact=True).input_value()


@pytest.mark.stack
@pytest.mark.parametrize("stack", ["production_server", "embedded_server"])
def test_the_export_equals_what_was_keyed(stack, request, new_page, shared):
    with Lead(request.getfixturevalue(stack), "whole-job@example.org") as lead:
        page = new_page()
        join_url = lead_opens_a_batch(page, lead, sorted((shared / "data" / "crd").glob("*.csv")))

        dice, keyed = random.Random(2), {}
        for worker in [Worker(new_page(), join_url) for _ in range(3)]:
            answers, has_item = [], True
            while has_item:
                last_turn = worker.page.locator(".turn-text").all_text_contents()[-1]
                answers.append((last_turn, key_in_a_conversation(worker, dice)))
                has_item = worker.submit()
            worker.expect_finished()
            name = worker.page.locator(".stats dd").last.inner_text()
            keyed |= {(name, last_turn): values for last_turn, values in answers}

        expect(page.get_by_role("progressbar", name="9 of 9 ratings")).to_be_visible()
        records = lead.export(batch=int(page.url.split("/")[-2]))

    exported = {
        (annotation["annotator"], record["turns"][-1]["text"]): as_map(annotation["answers"])
        for record in records
        for annotation in record["annotations"]
    }
    assert [len(record["annotations"]) for record in records] == [3, 3, 3]
    assert exported == keyed
