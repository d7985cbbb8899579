import os
import re
import struct
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from django.template.base import Lexer, TokenType

ROOT = Path(__file__).resolve().parents[1]
SPOKEN_ATTRIBUTES = {"alt", "aria-label", "data-confirm", "placeholder", "title"}
# What is typed is the same in every language.
LITERAL_ELEMENTS = {"code", "kbd", "pre", "script", "style"}
ATTRIBUTES_ONLY = {"_poll.html"}
NAMES = {"Turnmark", "SHA", "BibTeX"}


class Words(HTMLParser):
    def __init__(self):
        super().__init__()
        self.found, self.literal_depth = [], 0

    def handle_starttag(self, tag, attributes):
        self.literal_depth += tag in LITERAL_ELEMENTS
        for name, value in attributes:
            if name in SPOKEN_ATTRIBUTES:
                self.handle_data(value or "")

    def handle_endtag(self, tag):
        self.literal_depth -= tag in LITERAL_ELEMENTS

    def handle_data(self, data):
        if not self.literal_depth:
            self.found += [word for word in re.findall(r"[^\W\d_]{2,}", data) if word not in NAMES]


def untranslated_words(source):
    # This block holds class names.
    source = re.sub(r"{% block width %}.*?{% endblock %}", "", source)
    # A tag whose name is chosen by a condition.
    source = re.sub(r"(</?)(?={%)", r"\1x", source)
    words, is_set_aside = Words(), False
    for token in Lexer(source).tokenize():
        if token.token_type == TokenType.BLOCK and re.match("(end)?(blocktranslate|comment)", token.contents):
            is_set_aside = not token.contents.startswith("end")
        is_shown = token.token_type == TokenType.TEXT and not is_set_aside
        words.feed(token.contents if is_shown else " ")
    words.close()
    return words.found


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('<p class="big" title="Tip">Hello {{ name }}</p>', ["Tip", "Hello"]),
        (
            '{% translate "Hi" %} {% blocktranslate %}you{% endblocktranslate %} <kbd>Esc</kbd> there',
            ["there"],
        ),
    ],
)
def test_the_search_finds_bare_words(source, words):
    assert untranslated_words(source) == words


def test_no_template_has_words_outside_a_translate_tag():
    templates = [
        path
        for path in (ROOT / "templates").rglob("*")
        if path.is_file() and path.name not in ATTRIBUTES_ONLY
    ]
    found = {str(path.relative_to(ROOT)): untranslated_words(path.read_text()) for path in templates}
    assert len(found) > 50
    assert {name: words for name, words in found.items() if words} == {}


def test_a_catalogue_in_the_data_folder_is_used_for_its_language_only(tmp_path):
    english, german = b"Sign in", b"Anmelden"
    folder = tmp_path / "locale" / "de" / "LC_MESSAGES"
    folder.mkdir(parents=True)
    # A compiled catalogue of one message: the header, two tables of (length, offset), and the strings.
    tables = (len(english), 44, len(german), 45 + len(english))
    header = struct.pack("<11I", 0x950412DE, 0, 1, 28, 36, 0, 0, *tables)
    (folder / "django.mo").write_bytes(header + english + b"\0" + german + b"\0")
    script = (
        "import django; django.setup(); from django.test import Client\n"
        "for language in ('de-AT', 'fr'):\n"
        "    page = Client(HTTP_HOST='localhost', HTTP_ACCEPT_LANGUAGE=language).get('/sign-in/').text\n"
        "    print(page.split('lang=\"')[1][:2], 'Anmelden' in page)"
    )
    environment = os.environ | {
        "TURNMARK_DATA": str(tmp_path),
        "DATABASE_URL": "",
        "DJANGO_SETTINGS_MODULE": "turnmark.settings",
    }
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=environment, text=True)
    assert printed.splitlines() == ["de True", "en False"]
