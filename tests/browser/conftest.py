import pytest

from tests.browser.people import Lead


@pytest.fixture
def new_page(browser):
    """Opens a page in a browser profile of its own. A script error or a CSP violation fails the test."""
    contexts, faults = [], []

    def open_page(**options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 800}, **options})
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
