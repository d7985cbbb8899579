import json

from playwright.sync_api import expect

from tests.factories.browser import Lead
from tests.stack import wait_until

EXPORT = json.dumps([{"uuid": "c1", "chat_messages": [{"sender": "human", "text": "Which bus?"}]}])
TABLE = "code,prompt,reply\nK9,Which bus goes to the pier?,The 12 does.\n"


def test_a_typed_person_outlasts_other_choices_and_is_imported(embedded_server, new_page):
    with Lead(embedded_server, "preview@example.org") as lead:
        project = lead.post("projects/", json={"name": "People"})["id"]
        page = new_page()
        page.goto(lead.sign_in_link)
        page.get_by_role("button", name="Sign in").click()
        page.goto(f"{embedded_server.url}/projects/{project}/datasets/new/")
        files = {"conversations.json": EXPORT, "survey.csv": TABLE}
        page.locator("input[type=file]").first.set_input_files(
            [
                {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
                for name, text in files.items()
            ]
        )
        page.locator("input[name=name]").fill("Pilot")
        page.locator("input[value=patterns]").check()
        page.locator("main button.primary").click()
        whose = page.get_by_label("Whose chats are these?").first
        whose.fill("P7")
        whose.press("Enter")
        page.get_by_label("Person", exact=True).select_option(label="code")
        expect(page.get_by_text("person: K9")).to_be_visible()
        page.set_viewport_size({"width": 320, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        page.get_by_role("button", name="Import the files").click()
        expect(page.get_by_role("heading", name="Pilot")).to_be_visible()
        [dataset] = lead.get(f"datasets/?project={project}")["results"]

        def people():
            found = lead.get(f"datasets/{dataset['id']}/conversations/")["results"]
            return sorted(each["contributor"]["id"] for each in found)

        wait_until(lambda: len(people()) == 2, "both imports")
        assert people() == ["K9", "P7"]
