"""A lead in the scheme editor."""

import pytest
from playwright.sync_api import expect

from annotation.labelling.batches.creation import create_batch
from annotation.schemes.catalogue import find_scheme
from annotation.schemes.engine import Scheme
from annotation.schemes.engine.builtin import builtin_schemes
from annotation.schemes.services import create_scheme
from tests.factories.datasets import make_dataset
from tests.factories.schemes import EVERYTHING, TONE, small
from tests.support.accessibility import Audit


@pytest.fixture
def open_schemes(live_server, new_page, project, lead, page_as):
    def open_page(button=None):
        page = new_page()
        Audit(page, live_server.url).take_cookies(page_as(lead))
        page.goto(f"{live_server.url}/projects/{project.pk}/schemes/")
        if button:
            press(page, button)
            expect(page.locator(".fold").first).to_be_visible()
        return page

    return open_page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_fold(page, title):
    page.locator(".fold-toggle", has=page.get_by_text(title, exact=True)).click()


def expect_kept(page):
    expect(page.locator("#save-status")).to_have_text("Changes kept")


def save(page):
    press(page, "Save the scheme")
    expect(page.locator(".printable .notice.success")).to_be_visible()


def test_a_lead_builds_a_scheme_from_nothing_beside_their_own_data(open_schemes, project):
    make_dataset(project)
    page = open_schemes("Start an empty scheme")
    page.keyboard.type("Café manners")
    press(page, "Add a question")
    page.keyboard.type("Tone of voice")
    page.get_by_label("Choice 1").fill("Warm")
    press(page, "Save the scheme")
    page.get_by_role("button", name="Choice 2, Name: A choice needs a name").click()
    expect(page.locator(".field.invalid")).to_contain_text("A choice needs a name.")
    page.keyboard.type("Cold")
    preview = page.frame_locator("iframe:not(.loading)").locator("#item")
    expect(preview).to_contain_text("Cold")
    expect(preview).to_contain_text("of chat 0.")
    expect(page.get_by_label("Choice 2")).to_be_focused()
    page.get_by_label("Conversation", exact=True).fill("3")
    press(page, "Add a question")
    page.keyboard.type("Why")
    page.get_by_label("Type of answer").select_option("Free text")
    page.get_by_label("When to ask it").select_option("tone_of_voice")
    page.get_by_role("checkbox", name="Cold").check()
    expect(preview).to_contain_text("of chat 2.")

    open_fold(page, "Tone of voice")
    page.get_by_label("Choice 2").fill("Icy")
    page.get_by_label("Title", exact=True).fill("Tone")
    press(page, "Move up: 2. Icy")
    press(page, "Duplicate: 2. Warm")
    press(page, "Remove: 2. Why")
    press(page, "Undo")
    save(page)
    tone, why = find_scheme(project, "cafe-manners").questions
    assert (tone.key, tone.values) == ("tone", ("icy", "warm", "warm_copy"))
    assert (why.type, why.when.question, why.when.is_) == ("text", "tone", ["icy"])


def test_every_scheme_survives_being_opened_in_the_forms(open_schemes, project):
    schemes = [*builtin_schemes().values(), Scheme.model_validate(EVERYTHING)]
    create_scheme(project, schemes[-1], actor=None)
    page = open_schemes()
    for scheme in schemes:
        press(page, f"Copy and edit {scheme.title}")
        page.get_by_label("Title", exact=True).fill(f"My {scheme.key}")
        opened = page.evaluate(
            """() => {
              const toggles = (within) => [...document.querySelectorAll(within)].map((each) => each.id);
              const open = (id) => (document.getElementById(id).click(), 1);
              return toggles("[data-fold^=questions] .fold-toggle")
                .flatMap((id) => [open(id), ...toggles(".fold-body .fold-toggle").map(open)]).length;
            }"""
        )
        assert opened == len(list(scheme.walk()))
        open_fold(page, "About this scheme")
        page.get_by_label("Title", exact=True).fill(f"Our {scheme.key}")
        save(page)
        names = {"key": scheme.key, "title": scheme.title, "version": scheme.version}
        assert find_scheme(project, f"our-{scheme.key}").as_data() | names == scheme.as_data()
        page.locator(".crumbs a").click()


def test_the_yaml_tab_and_the_forms_share_one_copy(open_schemes, project):
    page = open_schemes("Start an empty scheme")
    press(page, "YAML")
    page.locator("#yaml").fill("# Ours\n" + TONE.replace("    title: How", "   title: How"))
    expect(page.locator("#yaml-lines b")).to_have_text(["10"])
    page.reload()
    page.get_by_role("button", name="Line 10:").click()
    expect(page.locator("#yaml")).to_be_focused()
    page.keyboard.type("    title: In what way")
    press(page, "Forms")
    open_fold(page, "In what way")
    expect(page.get_by_role("checkbox", name="Yes")).to_be_checked()
    page.get_by_label("Choice 1").fill("Short")
    press(page, "YAML")
    expect(page.locator("#yaml")).to_be_visible()
    assert "key: curt\n        name: Short" in page.locator("#yaml").input_value()


def test_work_outlasts_a_dropped_connection_and_a_second_tab(open_schemes, project):
    create_scheme(project, small(), actor=None)
    first, second = open_schemes("Edit Mine"), open_schemes("Edit Mine")
    first.context.set_offline(True)
    open_fold(first, "About this scheme")
    first.get_by_label("Title", exact=True).fill("First")
    expect(first.get_by_text("it keeps trying")).to_be_visible()
    first.context.set_offline(False)
    expect_kept(first)
    open_fold(second, "About this scheme")
    second.get_by_label("Title", exact=True).fill("Second")
    with second.expect_navigation():
        press(second, "Keep mine as a separate scheme")
    assert sorted(copy.title for copy in project.working_copies.all()) == ["First", "Second"]


def test_a_change_in_use_is_reviewed_and_every_page_is_accessible(open_schemes, project, live_server):
    create_scheme(project, Scheme.model_validate(EVERYTHING), actor=None)
    create_batch(dataset=make_dataset(project), name="Pilot", scheme="everything", actor=None)
    page = open_schemes("Edit Everything")
    audit = Audit(page, live_server.url)
    for title in ("Options", "Side", "Many"):
        open_fold(page, title)
        audit.check(title)
    page.get_by_label("Choice 1").fill("")
    press(page, "Save the scheme")
    expect(page.locator(".field.invalid")).to_be_visible()
    audit.check("problems")
    page.get_by_label("Choice 1").fill("Apple")
    press(page, "YAML")
    expect(page.locator("#yaml")).to_be_visible()
    audit.check("YAML")
    press(page, "Save the scheme")
    expect(page.locator(".changes")).to_contain_text("Now: Apple")
    audit.check("review")
    press(page, "Save as version 2")
    expect(page.get_by_text("Saved as version 2")).to_be_visible()
    audit.check("codebook")
    page.evaluate("() => { window.print = () => (document.title = 'printed') }")
    press(page, "Print")
    expect(page).to_have_title("printed")
    page.emulate_media(media="print", color_scheme="dark")
    expect(page.locator("body")).to_have_css("color", "rgb(0, 0, 0)")
    expect(page.get_by_role("button")).to_have_count(0)
    audit.finish()
