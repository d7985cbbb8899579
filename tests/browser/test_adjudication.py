"""A reviewer settles a queue by keyboard, and a worker gets their work back."""

from playwright.sync_api import expect

from tests.factories.browser import Lead, Worker, chat


def test_a_queue_is_settled_by_keyboard_and_work_is_returned(embedded_server, new_page):
    with Lead(embedded_server, "adjudicator@example.org") as lead:
        batch = lead.open_batch([chat(4)], raters=2)
        workers = [Worker(new_page(), batch["join_url"]) for _ in range(2)]
        for worker, keys in zip(workers, ("1111", "3121"), strict=True):
            worker.press(*keys, "Enter")
            expect(worker.page.get_by_role("heading", name="You have finished")).to_be_visible()
        page = new_page()
        page.goto(lead.sign_in_link)
        page.get_by_role("button", name="Sign in").click()
        page.goto(f"{embedded_server.url}/batches/{batch['id']}/adjudication/")

        def press(key):
            with page.expect_navigation():
                page.keyboard.press(key)

        with page.expect_navigation():
            page.get_by_role("button", name="Start settling").click()
        page.keyboard.type("nClose, 1 or 2")
        page.keyboard.press("Escape")
        press("1")
        expect(page.locator(".disputed")).to_contain_text("Message 2.")
        press("b")
        expect(page.locator(".notice")).to_contain_text("Close, 1 or 2")
        page.keyboard.press("o")
        page.keyboard.press("ArrowDown")
        press("Enter")
        press("b")
        press("a")

        page.keyboard.press("r")
        expect(page.get_by_label("Whose work")).to_be_focused()
        letter = page.locator(".raters li", has_text="Chatting").locator("h3").inner_text()[-1]
        page.get_by_label("Whose work").select_option(letter)
        page.get_by_label("Comment").fill("Is a role being set up?")
        press("Control+Enter")
        expect(page.get_by_text("has gone back")).to_be_visible()
        theirs = workers[0].page
        theirs.reload()
        theirs.get_by_role("link", name="Turn 3").click()
        expect(theirs.locator("#turn-2")).to_contain_text("Look at this turn again")

        decisions = lead.get(f"batches/{batch['id']}/adjudication/decisions/")["results"]
        assert [(each["turn"], each["method"]) for each in decisions] == [
            (0, "adjudicated"),
            (0, "adjudicated"),
            (0, "ambiguous"),
        ]
