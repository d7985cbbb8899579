import pytest

from tests.factories.browser import Lead

# Pages ask for Inter first. The widest common fonts take its name, so a layout that fits here fits anywhere.
WIDE_FONT = """
for (const [weight, suffix] of [["1 500", ""], ["501 1000", " Bold"]]) {
  const face = new FontFace("Inter", `local("DejaVu Sans${suffix}"), local("Verdana${suffix}")`, { weight });
  document.fonts.add(face);
  face.load().catch(() => {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("body, button, input, select { letter-spacing: 0.08em }");
    document.adoptedStyleSheets = [sheet];
  });
}
"""


@pytest.fixture
def new_page(browser):
    """Opens a page in a browser profile of its own. A script error or a CSP violation fails the test."""
    contexts, faults = [], []

    def open_page(**options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 800}, **options})
        context.add_init_script(WIDE_FONT)
        context.set_default_timeout(20_000)
        context.on("weberror", lambda error: faults.append(error.error.stack))
        context.on(
            "console", lambda line: "Content Security Policy" in line.text and faults.append(line.text)
        )
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="session")
def study(embedded_server):
    """A lead with a REST client on the embedded stack, for tests that are about the worker."""
    with Lead(embedded_server, "study@example.org") as lead:
        yield lead
