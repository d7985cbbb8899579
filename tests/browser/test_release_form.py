"""Choosing a release's fields, with the count of unique people following each tick."""

from playwright.sync_api import expect

from tests.factories.browser import Lead, chat


def donated(number, age):
    answers = [{"question": "age", "value": age}, {"question": "job", "value": "teacher"}]
    meta = {"title": f"Chat {number}", "time": f"2024-03-0{number + 1}T10:00:00Z"}
    return chat(2) | {"meta": meta, "contributor": {"id": f"p{number}", "answers": answers}}


def test_a_lead_ticks_fields_sees_who_is_unique_and_coarsens(embedded_server, new_page):
    with Lead(embedded_server, "releaser@example.org") as lead:
        donations = lead.import_chats([donated(*pair) for pair in enumerate([31, 32, 33, 62])])
        lead.import_chats([chat(2)])
        page = new_page()
        page.goto(lead.sign_in_link)
        page.get_by_role("button", name="Sign in").click()
        page.goto(f"{embedded_server.url}/projects/{lead.project}/releases/new/")
        expect(page.get_by_label("What to release")).to_have_value("")
        page.get_by_label("What to release").select_option(f"dataset-{donations}")
        page.get_by_text("Answers about the person").click()
        expect(page.get_by_text("In 4 conversations. Sample: 31, 32, 33")).to_be_visible()

        count = page.locator("#uniqueness")
        page.get_by_label("person.age").check()
        expect(count).to_contain_text("4 of 4 people")
        page.get_by_label("Ages to bands").check()
        expect(count).to_contain_text("1 of 4 people")
        page.locator("details", has_text="person.age").get_by_role("button").click()
        expect(page.get_by_label("person.job")).to_be_checked()
        expect(page.get_by_label("Ages to bands")).to_be_checked()
        page.set_viewport_size({"width": 320, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 320

        page.get_by_label("Name", exact=True).fill("Donations")
        page.get_by_label("Authors").fill("Example Lab")
        page.get_by_label("Licence", exact=True).select_option("CC0-1.0")
        page.get_by_role("button", name="Build and scan").click()
        expect(page.get_by_text("it includes: person.age, person.job")).to_be_visible(timeout=60_000)
        with page.expect_download() as key:
            page.get_by_role("link", name="Download the key").click()
        assert ",p3," in key.value.path().read_text()
