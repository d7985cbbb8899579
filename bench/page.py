"""The labelling page in Chromium: bytes, and time to the next item: `.venv/bin/python -m bench.page`."""

import json
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

from bench.study import chats, machine, production, spread
from tests.factories.browser import Lead, Worker
from tests.stack import find_chromium
from tests.stack.fixtures import CHROMIUM_FLAGS

# From a key going down to the end of the first frame painted after its effect.
STOPWATCH = """
window.laps = { submit: [], answer: [] };
const painted = (name, since) =>
  requestAnimationFrame(() => setTimeout(() => laps[name].push(performance.now() - since)));
addEventListener("keydown", ({ key, timeStamp }) => {
  if (key !== "Enter") return painted("answer", timeStamp);
  document.addEventListener("htmx:afterSwap", () => painted("submit", timeStamp), { once: true });
}, true);
"""


def cold_load(browser: Browser, signed_in: Page) -> dict[str, Any]:
    """An empty cache, and every byte on the wire, headers included."""
    page = browser.new_context(storage_state=signed_in.context.storage_state()).new_page()
    network, sizes = page.context.new_cdp_session(page), []
    network.send("Network.enable")
    network.on("Network.loadingFinished", lambda event: sizes.append(event["encodedDataLength"]))
    page.goto(signed_in.url, wait_until="networkidle")
    page.context.close()
    return {"cold_load_kb": round(sum(sizes) / 1000, 1), "requests": len(sizes)}


def measure(lead: Lead, browser: Browser, conversations: int, turns: int, items: int) -> dict[str, Any]:
    batch = lead.open_batch(chats(conversations, turns), scheme="conversation", raters=3)
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    worker = Worker(page, batch["join_url"])
    result = {"conversations": conversations, "turns": turns, **cold_load(browser, page)}
    page.evaluate(STOPWATCH)
    for item in range(items):
        for key in "11n" * (turns // 2):
            page.keyboard.press(key, delay=10)
        page.wait_for_timeout(300)
        worker.press("Enter")
        page.wait_for_function("count => laps.submit.length > count", arg=item, polling=200)
    laps = page.evaluate("laps")
    page.close()
    return result | {"submit_to_usable_ms": spread(laps["submit"]), "key_to_paint_ms": spread(laps["answer"])}


if __name__ == "__main__":
    print(machine())
    with production() as (lead, _), sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
        for size in [(10_000, 10, 40), (10, 500, 2)]:
            print(json.dumps(measure(lead, chromium, *size)), flush=True)
