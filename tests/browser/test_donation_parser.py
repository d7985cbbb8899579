"""The donation page's parser, on the samples that the server's readers are tested on."""

from urllib.parse import urlsplit

from django.contrib.staticfiles import finders

from tests.samples.account_exports import REFUSED, SAMPLES

READ = """async ([name, bytes]) => {
  const { readFiles } = await import("/js/donation/chats.js");
  return readFiles([new File([Uint8Array.from(bytes)], name)], () => {});
}"""


def open_parser(page):
    def serve(route):
        path = urlsplit(route.request.url).path.lstrip("/")
        route.fulfill(**{"path": finders.find(path)} if path.endswith(".js") else {"body": ""})

    page.route("**/*", serve)
    page.goto("http://localhost/")
    return lambda name, content: page.evaluate(READ, [name, list(content)])


def test_the_browser_reads_what_the_server_reads(new_page):
    read = open_parser(new_page())
    for name, (content, chats) in SAMPLES.items():
        result = read(name, content)
        assert sorted([turn["text"] for turn in chat["turns"]] for chat in result["chats"]) == sorted(chats)
        assert "UNSEEN" not in str(result)
        assert not result["isBroken"]
    for name, (content, _, cause) in REFUSED.items():
        result = read(name, content)
        assert (result["chats"], result["cause"]) == ([], cause)
