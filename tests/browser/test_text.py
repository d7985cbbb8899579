import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.factories.browser import Worker

REPLY = f"""## A plan for **Tuesday**
Write to mira@example.com, or read [the notes](notes.html).
![A chart](chart.png) <img src=chart.png onerror=x()> &amp;

3. Pack ~~two~~ three `bags`
   - one for *shoes*
7. Leave

> It was quiet.

| Day | Cost | {" | ".join(f"Column{number}" for number in range(12))} |
|:-:|--:|{"-|" * 12}
| Monday | 12 |

```python
def total(days):  # {"a long comment " * 12}
    return sum(days) * 2, "euros"
```

مرحبا بالعالم، كيف حالك؟

- אחד
- שתיים

今天天气很好。"""
CHAT = {
    "personas": [
        {"speaker": "Mira", "lines": ["I keep bees."], "attributes": {"kin": {"aunts": ["Jo", "Al"]}}}
    ],
    "turns": [
        {"role": "system", "text": "You are a travel agent. " * 20},
        {"role": "user", "text": "*waves* what does `total` do?\r\n```js\r\nlet a = 1\r\n```"},
        {"role": "assistant", "text": REPLY},
        {"role": "user", "text": "Shorter, please."},
        {
            "role": "assistant",
            "text": "Pack three bags and leave on **Tuesday** morning.",
            "alternatives": [{"text": "Pack two small bags and leave on **Monday** morning."}],
        },
    ],
}


@pytest.fixture(scope="module")
def batch(study):
    return study.open_batch([CHAT], scheme="roleplay-behaviour", raters=10)


def test_a_chat_loads_nothing_and_leads_nowhere(batch, new_page):
    page, requests = new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    Worker(page, batch["join_url"])
    expect(page.locator("#turn-2 .turn-text")).to_contain_text("<img src=chart.png onerror=x()> &amp;")
    expect(page.locator(".turn-text :is(a, img, h1, h2, h3, [style])")).to_have_count(0)
    expect(page.locator("#turn-2 .mask")).to_have_text("E-mail 1")
    assert not [url for url in requests if "chart" in url or "notes" in url]


def test_the_raw_view_is_the_stored_text(study, batch, new_page):
    worker = Worker(new_page(), batch["join_url"])
    texts = worker.page.locator("[data-own]")
    formatted = texts.all_text_contents()
    worker.press("r")
    [record] = study.export(dataset=batch["dataset"])
    assert texts.all_text_contents() == [turn["text"] for turn in record["turns"]]
    worker.press("r")
    assert texts.all_text_contents() == formatted


def test_each_paragraph_has_its_own_direction(batch, new_page):
    page = Worker(new_page(), batch["join_url"]).page
    expect(page.locator("p", has_text="مرحبا")).to_have_css("direction", "rtl")
    expect(page.locator("ul", has_text="אחד")).to_have_css("direction", "rtl")
    expect(page.locator("p", has_text="今天")).to_have_css("direction", "ltr")


@pytest.mark.parametrize(("width", "side_by_side"), [(1280, True), (360, False)])
def test_wide_things_scroll_inside_their_turn_and_replies_fit(batch, new_page, width, side_by_side):
    page = Worker(new_page(viewport={"width": width, "height": 800}), batch["join_url"]).page
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for scroller in page.locator("#turn-2 :is(pre, .table-block)").all():
        scroller.press("ArrowRight")
        expect(scroller).not_to_have_js_property("scrollLeft", 0)
    first, second = (reply.bounding_box() for reply in page.locator(".reply").all())
    assert (first["y"] == second["y"]) == side_by_side


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_formatted_turns_pass_axe(batch, new_page, theme):
    page = Worker(new_page(color_scheme=theme), batch["join_url"]).page
    expect(page.locator("#turn-0 .turn-text")).to_be_hidden()
    page.locator("#turn-0 summary").click()
    expect(page.locator("#turn-0 .turn-text")).to_be_visible()
    results = Axe().run(page, context=".turn-body")
    assert results.violations_count == 0, results.generate_report()


def test_the_lead_sees_the_same_formatting_and_the_raw_text(study, batch, new_page):
    page = new_page(color_scheme="dark")
    page.goto(study.server.run("user", "add", "study@example.org", "--lead").split()[-1])
    page.get_by_role("button", name="Sign in").click()
    page.goto(f"{study.server.url}/datasets/{batch['dataset']}/")
    page.locator("a[href*='/conversations/']").first.click()
    expect(page.locator(".turn-text strong").first).to_have_text("Tuesday")
    page.get_by_role("button", name="Show raw text").click()
    expect(page.locator("#turn-3 .turn-text")).to_contain_text("## A plan for **Tuesday**")
