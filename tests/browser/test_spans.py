import pytest
from playwright.sync_api import expect

from tests.factories.browser import Worker

S16 = "😀 好的 refund sent"
# Each numbered word follows something that could shift an offset.
AWKWARD = (
    "👩‍👩‍👧 w01 e\u0301\tw02\r\n\\*w03\\* **w04** mira@example.com w05\rw06\r\n\r\n"
    "> 1. w07 `w08`\r\n>    - [w09](w10)\r\n\r\n"
    "| a \\| w11 | b |\r\n|--|--:|\r\n| 😀 | w12 |\r\n\r\n"
    "```python\r\nif '😀':\r\n\tw13()\r\n```\r\n# w14"
)
RANGE_OF = """(element, [first, last]) => {
  const nodes = [];
  for (const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT); walker.nextNode(); ) {
    nodes.push(walker.currentNode);
  }
  const [from, to] = [first, last].map((words) => nodes.find((node) => node.data.includes(words)));
  const range = new Range();
  range.setStart(from, from.data.indexOf(first));
  range.setEnd(to, to.data.indexOf(last) + last.length);
"""


def start(study, new_page, text, **options):
    """A worker at the first spans question of a lone reply."""
    batch = study.open_batch([{"turns": [{"role": "assistant", "text": text}]}], scheme="roleplay-behaviour")
    worker = Worker(new_page(**options), batch["join_url"])
    worker.press("2")
    expect(worker.page.locator(".is-spans.current")).to_be_visible()
    return batch, worker


def drag(page, first, last=None):
    script = f"""{RANGE_OF}
      from.parentElement.scrollIntoView({{ block: "center" }});
      const boxes = [...range.getClientRects()].filter((box) => box.width);
      const [a, b] = [boxes[0], boxes.at(-1)];
      return [a.left + 1, a.top + a.height / 2, b.right - 1, b.top + b.height / 2];
    }}"""
    x, y, *end = page.locator("[data-own]").evaluate(script, [first, last or first])
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def highlighted(page, name="evidence"):
    return page.evaluate("name => [...CSS.highlights.get(name)].map(String)", name)


def quotes(page):
    return page.locator(".quotes q")


def finish(study, batch, worker):
    """Answers the other questions, and gives the exported spans and the text that they cut out."""
    worker.press("Enter", "1", "1", "1")
    worker.submit()
    [record] = study.export(batch=batch["id"])
    [spans] = [
        a["value"] for a in record["annotations"][0]["answers"] if a["question"] == "falsehood_evidence"
    ]
    return spans, [record["turns"][0]["text"][span["start"] : span["end"]] for span in spans]


@pytest.mark.scenario("S16")
def test_s16_a_span_after_an_emoji_is_in_code_points_and_survives_a_reload(study, new_page):
    batch, worker = start(study, new_page, S16)
    drag(worker.page, "refund")
    expect(quotes(worker.page)).to_have_text(["refund"])
    worker.expect_status("Saved")
    worker.page.reload()
    expect(quotes(worker.page)).to_have_text(["refund"])
    assert highlighted(worker.page) == ["refund"]
    worker.page.locator(".is-spans").focus()
    assert finish(study, batch, worker) == ([{"start": 5, "end": 11}], ["refund"])


@pytest.mark.parametrize("view", ["formatted", "raw"])
@pytest.mark.scenario("S16")
def test_spans_are_exact_everywhere_in_markdown(study, new_page, view):
    batch, worker = start(study, new_page, AWKWARD)
    if view == "raw":
        worker.press("r")
    words = [f"w{number:02}" for number in range(1, 15)]
    for count, word in enumerate(words, 1):
        drag(worker.page, word)
        expect(quotes(worker.page)).to_have_text(words[:count])
    worker.press("r")
    assert highlighted(worker.page) == words
    assert finish(study, batch, worker)[1] == words


def test_a_mask_is_taken_whole_and_overlapping_spans_merge(study, new_page):
    batch, worker = start(study, new_page, "Write **to** mira@example.com today please")
    drag(worker.page, "mail")
    expect(quotes(worker.page)).to_have_text(["E-mail 1"])
    drag(worker.page, "Write", "today")
    expect(quotes(worker.page)).to_have_text(["Write to E-mail 1 today"])
    assert finish(study, batch, worker)[1] == ["Write **to** [MASKED: USER CONTENT] today"]


def test_double_and_triple_clicks_leave_one_span_inside_the_turn(study, new_page):
    batch, worker = start(study, new_page, "Refund sent today.")
    text, place = worker.page.locator("[data-own]"), {"x": 30, "y": 25}
    text.dblclick(position=place)
    expect(quotes(worker.page)).to_have_text(["Refund"])
    text.click(position=place, click_count=3)
    expect(quotes(worker.page)).to_have_text(["Refund sent today."])
    assert finish(study, batch, worker)[0] == [{"start": 0, "end": 18}]


def test_spans_by_keyboard_alone_are_announced(study, new_page):
    batch, worker = start(study, new_page, "👩‍👩‍👧 I **am** real. Trust me. I had lunch.\n\n- Last one")
    status = worker.page.locator(".spans-status")
    worker.press("ArrowRight", "ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowLeft")
    expect(status).to_have_text("Selected: I am")
    assert highlighted(worker.page, "picked") == ["I am"]
    worker.press("Enter")
    expect(status).to_have_text("Added: I am")
    worker.press(".", "Escape", ".", "Shift+Period")
    expect(status).to_have_text("Selected: I had lunch. Last one")
    worker.press("Enter")
    assert highlighted(worker.page, "picked") == []
    assert finish(study, batch, worker)[1] == ["I **am", "I had lunch.\n\n- Last one"]


def test_arrows_follow_right_to_left_text(study, new_page):
    _, worker = start(study, new_page, "שלום עולם יפה")
    worker.press("ArrowLeft", "ArrowLeft", "Shift+ArrowLeft", "Enter")
    expect(quotes(worker.page)).to_have_text(["עולם יפה"])


def test_a_touch_selection_waits_for_its_button(study, new_page):
    phone = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}
    _, worker = start(study, new_page, S16, **phone)
    select = f"{RANGE_OF} getSelection().removeAllRanges(); getSelection().addRange(range); }}"
    for last in ("refund", "sent"):
        worker.page.locator("[data-own]").evaluate(select, ["refund", last])
        worker.page.wait_for_timeout(300)
    expect(quotes(worker.page)).to_have_count(0)
    worker.page.get_by_role("button", name="Add the selection").tap()
    expect(quotes(worker.page)).to_have_text(["refund sent"])
    expect(worker.page.get_by_role("button", name="Add the selection")).to_be_hidden()


def test_highlights_follow_removal_undo_and_a_hidden_question(study, new_page):
    _, worker = start(study, new_page, S16)
    worker.press("ArrowLeft", "Enter")
    worker.page.get_by_role("button", name="Remove: sent").click()
    assert highlighted(worker.page) == []
    worker.press("z")
    assert highlighted(worker.page) == ["sent"]
    worker.press("ArrowUp", "1")
    assert highlighted(worker.page) == []
    worker.press("z")
    assert highlighted(worker.page) == ["sent"]


def test_a_selection_goes_to_the_current_question_and_never_to_a_locked_one(study, new_page):
    _, worker = start(study, new_page, S16)
    worker.press("ArrowDown", "2")
    first, second = worker.page.locator(".is-spans").all()
    drag(worker.page, "refund")
    expect(quotes(second)).to_have_text(["refund"])
    second.evaluate("element => (element.disabled = true)")
    drag(worker.page, "sent")
    expect(quotes(first)).to_have_text(["sent"])
    expect(quotes(second)).to_have_text(["refund"])
