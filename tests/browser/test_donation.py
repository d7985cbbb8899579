import json
import zipfile

import pytest
from playwright.sync_api import expect

from annotation.models.answers import Label
from annotation.models.collections import DonatedChat, DonorProfile
from datasets.models import Conversation, Turn
from tests.factories.collections import CHAT, Donor, make_collection


def chatgpt(title, texts):
    mapping = {}
    for number, text in enumerate(texts):
        author = {"role": ("user", "assistant")[number % 2]}
        message = {"author": author, "content": {"content_type": "text", "parts": [text]}}
        mapping[f"UNSENT-{number}"] = {"parent": f"UNSENT-{number - 1}", "message": message}
    memory = {"content_type": "user_editable_context", "parts": ["UNSENT memory"]}
    mapping["UNSENT--1"] = {"message": {"author": {"role": "user"}, "content": memory}}
    draft = {"author": {"role": "assistant"}, "content": {"parts": ["UNSENT draft"]}}
    mapping["other"] = {"parent": "UNSENT-0", "message": draft}
    leaf = f"UNSENT-{len(texts) - 1}"
    return {"title": title, "create_time": 1.7e9, "current_node": leaf, "mapping": mapping}


@pytest.fixture
def donor(project, lead):
    return Donor(make_collection(project, lead, "donation").study)


@pytest.fixture
def open_as(live_server, new_page):
    def open_page(donor, route, **options):
        page = new_page(**options)
        cookies = donor.client.cookies.values()
        page.context.add_cookies([{"name": c.key, "value": c.value, "url": live_server.url} for c in cookies])
        page.goto(live_server.url + donor.url(route))
        return page

    return open_page


def answer_the_rest(page):
    for question in page.locator("#turn-all .question").all():
        if question.locator(".optional").count():
            continue
        control = question.locator("input, textarea").first
        if control.get_attribute("type") in ("radio", "checkbox"):
            control.dispatch_event("click")
        else:
            control.fill("2024-01-31")


def test_only_the_chosen_chat_leaves_the_browser(donor, open_as, run_jobs, tmp_path):
    others = [chatgpt(f"UNSENT {n}", ['UNSENT } \\" é' * 300, "UNSENT reply"]) for n in range(60)]
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as export:
        export.writestr("user.json", '{"email": "UNSENT@example.org"}')
        export.writestr("conversations.json", json.dumps([*others, chatgpt("UNSENT party", CHAT)]))
    page, sent = open_as(donor.arrive(), "home"), []
    page.on("request", lambda request: sent.append(request.url + (request.post_data or "")))
    answer_the_rest(page)
    page.locator("#submit button").click()
    page.get_by_role("link", name="Bring a chat").click()

    page.get_by_label("Your export").set_input_files(tmp_path / "export.zip")
    expect(page.locator("#export-status")).to_contain_text("20 of 61")
    page.get_by_label("Search titles").fill("halloumi")
    page.get_by_text("Read it").click()
    expect(page.locator("#found .turn-text")).to_have_text(CHAT)
    page.get_by_label("UNSENT party").check()
    page.get_by_role("button", name="Send the chosen").click()
    expect(page.get_by_role("heading", name="Masking your chat")).to_be_visible()
    run_jobs()

    page.locator("[data-turn='1']").press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator(".mask")).to_have_count(2)
    page.locator("[data-turn='3']").dblclick(position={"x": 25, "y": 22})
    page.get_by_role("button", name="Hide the selection").click()
    expect(page.locator(".mask")).to_have_count(3)
    page.get_by_role("button", name="on to the questions").click()

    reply = page.locator("#turn-1")
    expect(reply.locator(".question").first).to_be_visible()
    page.keyboard.press("y")
    reply.locator(".score input").first.dispatch_event("click")
    reply.get_by_role("group", name="How dissatisfied").locator("input").first.dispatch_event("click")
    reply.locator("textarea").first.fill("It had meat.")
    expect(page.locator("#save-status")).to_have_text("Saved")
    page.reload()
    expect(reply.locator("textarea").first).to_have_value("It had meat.")
    if not reply.get_by_text("Let it pass").count():
        reply.get_by_role("button", name="Add").click()
    reply.get_by_text("Let it pass").click()
    page.locator("#turn-3 input").nth(1).check(force=True)
    answer_the_rest(page)
    page.locator("#submit button").click()
    page.get_by_role("link", name="Check and finish").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    run_jobs()
    expect(page.get_by_role("heading", name="Keep this link")).to_be_visible()
    page.get_by_role("button", name="Give this and finish").click()
    expect(page.get_by_role("heading", name="You have finished")).to_be_visible()
    run_jobs()

    assert any("halloumi" in request for request in sent)
    assert [request for request in sent if "UNSENT" in request] == []
    assert Turn.objects.get(index=1).text == "[MASKED: USER CONTENT] suits a barbecue with ribs."
    assert Turn.objects.get(index=3).text == "[MASKED: USER CONTENT] grill halloumi."
    assert DonorProfile.objects.get().answers is None


def test_a_claude_export_and_a_paste_on_a_phone(donor, open_as, tmp_path):
    blocks = [{"type": "thinking", "thinking": "UNSENT"}, {"type": "text", "text": "Hello"}]
    messages = [
        {"sender": "human", "text": "Hi"},
        {"sender": "assistant", "text": "UNSENT", "content": blocks},
    ]
    whole = json.dumps([{"name": "Greeting", "account": {"uuid": "UNSENT"}, "chat_messages": messages}] * 2)
    (tmp_path / "cut.json").write_text(whole[:-20])
    page = open_as(donor.introduce(), "bring", viewport={"width": 360, "height": 740}, color_scheme="dark")
    address = page.url
    page.get_by_label("Your export").set_input_files(tmp_path / "cut.json")
    expect(page.locator("#export-error")).to_contain_text("cut off")
    page.get_by_label("Greeting").check()
    page.get_by_role("button", name="Send the chosen").click()
    expect(page.get_by_role("heading", name="Masking your chat")).to_be_visible()

    page.goto(address)
    page.locator("#paste").fill("UNSENT sidebar\nYou said:\nOne\n\nTwo\nChatGPT said:\nThree")
    page.reload()
    page.get_by_role("button", name="Send this chat").click()
    expect(page.get_by_role("heading", name="Masking your chat")).to_be_visible()

    texts = {chat.source: [turn["text"] for turn in chat.turns] for chat in DonatedChat.objects.all()}
    assert texts == {"claude": ["Hi", "Hello"], "paste": ["One\n\nTwo", "Three"]}


@pytest.mark.parametrize("fault", ["refused", "answer lost", "offline"])
def test_a_failed_send_leaves_nothing_on_the_server(donor, open_as, tmp_path, fault):
    second = ["x"] * 402 if fault == "refused" else ["Two", "b"]
    chats = [
        chatgpt("First", ["Regretted", "b"]),
        chatgpt("Second", second),
        chatgpt("Third", ["Three", "b"]),
    ]
    (tmp_path / "export.json").write_text(json.dumps(chats))
    page, is_down = open_as(donor.introduce(), "bring"), False

    def line(route):
        nonlocal is_down
        if is_down:
            route.abort()
        elif "Two" in (route.request.post_data or ""):
            route.fetch()
            is_down = fault == "offline"
            route.abort()
        else:
            route.continue_()

    page.route("**/bring/", line)
    page.get_by_label("Your export").set_input_files(tmp_path / "export.json")
    for title in ("First", "Second"):
        page.get_by_label(title).check()
    page.get_by_role("button", name="Send the chosen").click()
    expect(page.locator("#export-error")).to_be_visible()
    if is_down:
        with page.expect_response(lambda response: response.status == 204):
            is_down = False
    assert not DonatedChat.objects.exists()

    for title in ("First", "Second"):
        page.get_by_label(title).uncheck()
    page.get_by_label("Third").check()
    page.get_by_role("button", name="Send the chosen").click()
    expect(page.get_by_role("heading", name="Masking your chat")).to_be_visible()
    assert DonatedChat.objects.get().turns[0]["text"] == "Three"


@pytest.mark.parametrize("width", [320, 1280])
def test_a_donor_checks_and_changes_what_will_be_kept(donor, open_as, run_jobs, width):
    chat = donor.introduce(job="Nurse at Fernhollow").bring()
    run_jobs()
    donor.answer(chat, reason="Quillon eats no meat.")
    page = open_as(donor, "home", viewport={"width": width, "height": 740})

    def check():
        expect(page.get_by_role("progressbar")).to_be_visible()
        run_jobs()
        expect(page.get_by_role("button", name="Give this and finish")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.get_by_role("link", name="Check and finish").click()
    check()
    expect(page.get_by_text("Nurse at Fernhollow")).to_be_visible()
    page.get_by_label("Hide a word").fill("quillon")
    page.get_by_role("button", name="Hide everywhere").click()
    check()
    expect(page.get_by_text("Quillon eats")).to_have_count(0)

    page.get_by_role("link", name="Change your answers about you").click()
    job = page.locator(".question", has_text="occupation").locator("textarea")
    expect(job).to_have_value("Nurse at Fernhollow")
    job.fill("Midwife")
    page.locator("#submit button").click()
    page.get_by_role("link", name="Check and finish").click()
    check()
    page.get_by_role("button", name="Give this and finish").click()
    expect(page.get_by_role("heading", name="You have finished")).to_be_visible()
    run_jobs()

    assert {"question": "job", "value": "Midwife"} in Conversation.objects.get().contributor["answers"]
    assert Label.objects.get(question="reason").value == '"[MASKED: USER CONTENT] eats no meat."'
