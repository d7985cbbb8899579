"""Workers in browsers of their own reach every ending of a study."""

from playwright.sync_api import expect

from annotation.models import Annotation
from annotation.models.studies import Outcome, Participation
from annotation.studies.training.material import train_on_file
from tests.factories.browser import Worker
from tests.factories.studies import CODES, make_study
from tests.stack import wait_until
from tests.support.accessibility import Audit

TRAINING = """
qualification:
  - turns:
      - user: You are a baker. Stay in that role.
        answers:
          motive: {accept: prompt, why: It starts a role-play.}
"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def expect_code(page, outcome):
    expect(page.get_by_role("textbox", name="Your code")).to_have_value(CODES[outcome])
    back = page.get_by_role("link", name="Return to the platform")
    expect(back).to_have_attribute(
        "href", f"https://app.prolific.com/submissions/complete?cc={CODES[outcome]}"
    )
    assert [each for each, code in CODES.items() if code in page.content()] == [outcome]


def choose(page, turn, name):
    page.locator(f"#turn-{turn} .chip").filter(has_text=name).first.click()


def answer(page, *values):
    worker = Worker(page)
    for turn, value in enumerate(values):
        choose(page, turn, value)
    return worker


def qualify(page, motive):
    press(page, "I agree")
    expect(page.locator("[aria-current=step]")).to_have_text("Qualification")
    page.locator("main form button.primary").click()
    answer(page, motive).press("Enter")


def test_workers_reach_every_outcome(project, lead, live_server, new_page):
    fields = {"platform": "prolific", "places": 1, "quota_turns": 4, "pass_mark": 1, "tries": 1, "reward": 2}
    study = make_study(project, consent="## Taking part\nYou will label *chats*.", **fields)
    train_on_file(study.batch, TRAINING, actor=lead)
    link = live_server.url + study.batch.join_links.get().get_absolute_url()
    audit = Audit(new_page(reduced_motion="reduce"), live_server.url)
    page = audit.page

    def arrive(person, page=page):
        page.context.clear_cookies()
        page.goto(f"{link}?PROLIFIC_PID={person}&SESSION_ID=s-{person}")

    def check(heading):
        expect(page.get_by_role("heading", level=1)).to_have_text(heading)
        audit.check(heading)

    arrive("declines")
    check("Batch")
    press(page, "Begin")
    check("Your consent")
    press(page, "I do not agree")
    expect_code(page, Outcome.NO_CONSENT)
    wait_until(lambda: Participation.objects.get().training_seconds, "the time spent reading", timeout=20)

    arrive("fails")
    press(page, "Begin")
    qualify(page, "Chatting")
    expect_code(page, Outcome.SCREENED_OUT)

    arrive("withdraws")
    press(page, "Begin")
    qualify(page, "Setting up a role")
    check("Your work")
    press(page, "Start labelling")
    answer(page, "Chatting", "Natural").submit()
    page.get_by_role("link", name="Take a break").click()
    page.get_by_role("link", name="Withdraw from the study").click()
    check("Withdraw from the study?")
    press(page, "Withdraw")
    expect_code(page, Outcome.WITHDREW)

    first_device = new_page()
    arrive("finishes", first_device)
    press(first_device, "Begin")
    qualify(first_device, "Setting up a role")
    press(first_device, "Start labelling")
    answer(first_device, "Chatting", "Natural").submit()
    expect(first_device.locator("#tally")).to_have_text("2 of 4 turns done")
    answer(first_device, "Asking for help").expect_status("Saved")

    arrive("late")
    expect(page.get_by_text("This study is full")).to_be_visible()
    press(page, "Leave the study")
    expect_code(page, Outcome.NO_WORK)

    arrive("finishes")
    press(page, "Carry on")
    press(page, "Continue labelling")
    worker = Worker(page)
    worker.expect_chosen("Asking for help")
    choose(page, 1, "Natural")
    worker.press("Enter")
    check("You have finished")
    expect_code(page, Outcome.COMPLETED)
    first_device.goto(f"{link}?PROLIFIC_PID=finishes&SESSION_ID=s-finishes")
    expect_code(first_device, Outcome.COMPLETED)

    assert Annotation.objects.counted().count() == 2
    assert audit.faults == []
