"""Whatever happens to the connection, the server, the sign-in or the tab, the answers arrive."""

import pytest
from playwright.sync_api import expect

from tests.factories.browser import Worker, chat

JOKE_TOO_LONG = {(0, "motive"): "joke", (1, "naturalness"): "quan"}


@pytest.fixture
def batch(study):
    return study.open_batch([chat(2)])


@pytest.fixture
def worker(batch, new_page):
    return Worker(new_page(), batch["join_url"])


@pytest.mark.scenario("S1")
def test_a_dropped_connection_never_says_saved_and_submits_when_it_is_back(study, batch, worker):
    worker.press("8")
    worker.expect_status("Saved")
    worker.page.context.set_offline(True)
    worker.press("3", "Enter")
    worker.expect_status("Not saved yet")
    expect(worker.page.get_by_text("The server cannot be reached. Your answers")).to_be_visible()
    worker.expect_chosen("Joking", "Too long")
    worker.page.context.set_offline(False)
    worker.expect_finished()
    assert study.answers(batch) == [JOKE_TOO_LONG]


@pytest.mark.scenario("S1")
def test_s1_a_lapsed_sign_in_keeps_the_answers_until_the_worker_is_back(study, batch, worker):
    worker.press("8")
    worker.page.context.clear_cookies()
    worker.press("3", "Enter")
    expect(worker.page.get_by_text("You have been signed out")).to_be_visible()
    worker.expect_status("Not saved yet")
    worker.expect_chosen("Joking", "Too long")
    worker.page.get_by_role("link", name="Sign back in").click()
    worker.expect_finished()
    assert study.answers(batch) == [JOKE_TOO_LONG]


@pytest.mark.scenario("S1")
def test_s1_a_server_restart_loses_nothing(study, batch, worker):
    worker.press("8")
    study.server.stop()
    try:
        worker.press("3", "Enter")
        worker.expect_status("Not saved yet")
    finally:
        study.server.start()
    worker.expect_finished()
    assert study.answers(batch) == [JOKE_TOO_LONG]


def test_answers_wait_on_the_page_while_the_database_is_away(study, batch, worker):
    worker.page.route("**/work/*/*/", lambda route: route.fulfill(status=503, body="<h1>Away</h1>"))
    worker.press("8", "3", "Enter")
    expect(worker.page.get_by_text("The server cannot be reached. Your answers")).to_be_visible()
    worker.expect_chosen("Joking", "Too long")
    worker.page.unroute("**/work/*/*/")
    worker.expect_finished()
    assert study.answers(batch) == [JOKE_TOO_LONG]


def test_a_lost_reply_to_a_submit_stores_it_once(study, batch, worker):
    worker.page.route("**/submit/", lambda route: (route.fetch(), route.abort()), times=1)
    worker.press("8", "3", "Enter")
    worker.expect_finished()
    assert study.answers(batch) == [JOKE_TOO_LONG]


def test_a_tab_closed_while_offline_gets_its_answers_back(study, batch, worker):
    context, address = worker.page.context, worker.page.url
    context.route("**/draft/", lambda route: route.abort())
    worker.press("8")
    worker.expect_status("Not saved yet")
    worker.page.close()
    context.unroute("**/draft/")
    page = context.new_page()
    page.goto(address)
    worker = Worker(page)
    worker.expect_chosen("Joking")
    worker.press("3")
    worker.submit()
    assert study.answers(batch) == [JOKE_TOO_LONG]
    assert page.evaluate("Object.keys(localStorage)") == []


def test_two_tabs_keep_the_answers_of_both(study, batch, worker):
    page = worker.page.context.new_page()
    page.goto(worker.page.url)
    other = Worker(page)
    worker.press("8")
    worker.expect_status("Saved")
    other.press("ArrowDown", "3")
    other.expect_chosen("Joking", "Too long")
    other.expect_status("Saved")
    other.submit()
    assert study.answers(batch) == [JOKE_TOO_LONG]


def test_back_reopens_the_last_submission_and_a_change_revises_it(study, new_page):
    batch = study.open_batch([chat(2), chat(2)])
    worker = Worker(new_page(), batch["join_url"])
    worker.press("8", "1")
    assert worker.submit()
    worker.press("2")
    worker.page.go_back()
    expect(worker.page.get_by_text("You have submitted this conversation")).to_be_visible()
    worker.expect_chosen("Joking", "Natural")
    worker.press("ArrowUp", "3")
    assert worker.submit()
    worker.expect_chosen("Setting up a role")
    assert study.answers(batch) == [JOKE_TOO_LONG]


def test_a_tab_left_open_is_told_that_the_item_was_submitted_and_the_batch_closed(study, batch, worker):
    page = worker.page.context.new_page()
    page.goto(worker.page.url)
    other = Worker(page)
    worker.press("8", "3")
    worker.submit()
    other.press("5")
    expect(page.get_by_text("A change counts once you submit it again")).to_be_visible()
    study.post(f"batches/{batch['id']}/close/")
    other.press("1")
    expect(page.get_by_text("This batch has closed.")).to_be_visible()
