from playwright.sync_api import expect

from tests.factories.studies import Pupil, make_study


def test_practice_by_keys_survives_a_reload_and_leads_to_the_test(project, live_server, new_page):
    pupil = Pupil(make_study(project, has_practice=True, pass_mark=0.8)).arrive()
    page = new_page()
    cookies = pupil.client.cookies.values()
    page.context.add_cookies([{"name": c.key, "value": c.value, "url": live_server.url} for c in cookies])
    page.goto(live_server.url + pupil.address)
    expect(page.locator("#progress-text")).to_have_text("0 of 6 fully answered")
    for key in "211":
        page.keyboard.press(key)
    expect(page.locator("#save-status")).to_have_text("Saved")
    page.reload()
    expect(page.locator("#progress-text")).to_have_text("3 of 6 fully answered")
    page.get_by_role("button", name="Instructions").click()
    expect(page.get_by_text("make one choice on every turn")).to_be_visible()
    page.keyboard.press("Escape")
    page.reload()
    expect(page.locator("#progress-text")).to_have_text("3 of 6 fully answered")
    for key in ["2", "9", "1", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name="5 of 6 right")).to_be_visible()
    expect(page.locator(".verdict.is-wrong")).to_contain_text("Too formal")
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_text("Practice 2 of 2")).to_be_visible()
    pupil.practise()
    page.reload()
    page.get_by_role("button", name="Start the test").click()
    expect(page.get_by_text("Qualification 1 of 2")).to_be_visible()
