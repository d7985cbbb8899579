"""A lead names the people of a dataset, erases one, and lets in a chat that was wrongly kept out."""

import json

from playwright.sync_api import expect

from tests.factories.browser import Lead
from tests.factories.datasets import chat
from tests.samples.released_chats import STORY

CHATS = [chat(STORY, "Since when?", meta={"owner": "ida@example.org"}), chat("Tea?", meta={"owner": "bo"})]


def fits(page):
    page.set_viewport_size({"width": 320, "height": 800})
    is_narrow = page.evaluate("document.documentElement.scrollWidth <= 320")
    page.set_viewport_size({"width": 1280, "height": 800})
    return is_narrow


def test_a_person_is_named_erased_and_kept_out(embedded_server, new_page):
    with Lead(embedded_server, "eraser@example.org") as lead:
        dataset, page = lead.import_chats(CHATS), new_page()
        lead.import_chats(CHATS[:1])
        page.goto(lead.sign_in_link)
        page.get_by_role("button", name="Sign in").click()
        page.goto(f"{lead.server.url}/projects/{lead.project}/erase/")
        assert fits(page)
        page.get_by_role("link", name="Say who had them").first.click()
        assert fits(page)
        page.get_by_label("Metadata field").select_option("owner")
        page.get_by_role("button", name="Use this field").click()
        expect(page.get_by_text("Every conversation names its person")).to_be_visible()

        first = lead.get(f"datasets/{dataset}/conversations/")["results"][0]
        page.goto(f"{lead.server.url}/conversations/{first['pk']}/erase/")
        page.get_by_role("link", name="Erase all the conversations of").click()
        page.get_by_role("button", name="Find their conversations").click()
        expect(page.get_by_label("Erase the copies too")).to_be_checked()
        assert fits(page)
        page.get_by_label("I understand").check()
        page.get_by_role("button", name="Erase their conversations").click()
        expect(page.get_by_text("2 conversations were erased")).to_be_visible()

        later = {
            "file": (
                "later.jsonl",
                "\n".join(map(json.dumps, [chat(STORY, "Since when?", "May."), CHATS[1]])),
            )
        }
        upload = lead.post(f"datasets/{dataset}/files/", files=later)
        lead.wait_for(upload["job"])
        page.goto(f"{lead.server.url}/uploads/{upload['upload']}/")
        assert fits(page)
        page.get_by_label("This is someone else's").check()
        page.get_by_role("button", name="Let the ticked ones in").click()
        expect(page.get_by_text("Add the file again")).to_be_visible()

        page.locator("input[type=file]").first.set_input_files(
            {"name": "later.jsonl", "mimeType": "application/json", "buffer": later["file"][1].encode()}
        )
        page.locator("form button.primary").click()
        expect(page.get_by_role("heading", name="Check before importing")).to_be_visible()
        lead.post(f"datasets/{dataset}/originals/purge/", json={"confirm": True})
        page.reload()
        expect(page.get_by_text("were discarded before you imported them")).to_be_visible()
        assert fits(page)
