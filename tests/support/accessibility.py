"""Checks a page with axe."""

from importlib.resources import files

import pytest
from django.conf import settings
from playwright.sync_api import expect

AXE = (files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8")

# Or axe would copy the HTML of every element that passes.
NO_QUOTING = ";axe.configure({ noHtml: true });"

WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]

# Every rule runs on the first. The others repeat the rules that a theme or a width can change.
VIEWS = [
    ("light", 1280, WCAG),
    ("dark", 1280, ["color-contrast", "link-in-text-block"]),
    ("dark", 320, ["target-size", "scrollable-region-focusable", "button-name", "link-name"]),
]

CHECK_VIEW = """async ([runOnly, part, bars, known]) => {
  if (!("axe" in window)) loadAxe.call(window);
  // Or a sticky part would cover whatever the change of width had moved beneath it.
  scrollTo(0, 0);
  const shared = document.querySelectorAll(bars);
  const context = part ?? { exclude: known.map((index) => shared[index]) };
  const run = async (selectors) =>
    (await axe.run(context, { runOnly, selectors, resultTypes: ["violations"], preload: false })).violations;
  // Naming elements is slow, so it waits until there is a fault to report.
  const violations = (await run(false)).length ? await run(true) : [];
  const faults = violations.map(({ id, nodes: [first] }) => `${id}: ${first.target} ${first.failureSummary}`);
  const boxes = [document.documentElement, ...document.querySelectorAll("dialog[open]")];
  const wide = boxes.find((box) => box.scrollWidth > box.clientWidth);
  const sticksOut = (part) => Math.abs(part.getBoundingClientRect().right - wide.scrollWidth) < 2;
  const culprit = wide && [...wide.querySelectorAll("*")].findLast(sticksOut);
  return wide ? [...faults, `scrolls sideways: ${culprit?.outerHTML.slice(0, 200)}`] : faults;
}"""

# Navigation that many pages share. It is checked once for each markup and set of style sheets.
BARS = ".site-header > *, nav.menu"

OPEN_AND_LIST_BARS = """(bars) => {
  document.querySelectorAll("details").forEach((part) => (part.open = true));
  const sheets = [...document.styleSheets].map((sheet) => sheet.href);
  const markup = (bar) => bar.outerHTML.replace(/ (href|value)="[^"]*"/g, " $1");
  return [...document.querySelectorAll(bars)].map((bar) => sheets + markup(bar));
}"""


class Audit:
    def __init__(self, page, site):
        self.page, self.site, self.faults = page, site, []
        self.checked_bars = set()
        # Sent once, so that Chromium keeps the compiled code from page to page.
        page.add_init_script(f"window.loadAxe = function () {{ {AXE}\n{NO_QUOTING} }};")

    def visit(self, address):
        assert self.page.goto(self.site + address).status < 500, address
        bars = self.page.evaluate(OPEN_AND_LIST_BARS, BARS)
        self.check(address, known=[index for index, bar in enumerate(bars) if bar in self.checked_bars])
        self.checked_bars.update(bars)

    def check(self, name, part=None, known=()):
        for theme, width, rules in VIEWS:
            self.page.emulate_media(color_scheme=theme)
            if self.page.viewport_size["width"] != width:
                self.page.set_viewport_size({"width": width, "height": 800})
            found = self.page.evaluate(CHECK_VIEW, [rules, part, BARS, list(known)])
            self.faults += [f"{name} ({theme}, {width} px) {fault}" for fault in found]
        self.page.set_viewport_size({"width": 1280, "height": 800})

    def take_cookies(self, client):
        cookies = [{"name": name, "value": c.value, "url": self.site} for name, c in client.cookies.items()]
        self.page.context.add_cookies(cookies)

    def post(self, address, **fields):
        """For the pages that only a form leads to. The page on screen lends its CSRF token."""
        with self.page.expect_navigation():
            self.page.evaluate(
                """([action, fields, cookie]) => {
                  const form = Object.assign(document.createElement("form"), { action, method: "post" });
                  fields.csrfmiddlewaretoken = document.cookie.split(`${cookie}=`)[1].split(";")[0];
                  for (const [name, value] of Object.entries(fields))
                    form.append(Object.assign(document.createElement("input"), { name, value }));
                  document.body.append(form);
                  form.submit();
                }""",
                [address, fields, settings.CSRF_COOKIE_NAME],
            )
        expect(self.page.locator("h1")).to_be_visible()
        self.check(f"POST {address}")

    def finish(self):
        if self.faults:
            pytest.fail("\n".join(self.faults))
