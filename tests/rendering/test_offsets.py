import random
import re

import pytest

from datasets.formats import Found, read
from datasets.rendering import render_text
from datasets.rendering.markdown import lay_out_markdown
from datasets.rendering.parser import parser
from datasets.rendering.pieces import write
from tests.support.rendered_html import Reading, masks_in

WORDS = ["a", "1", "word", "😀", "👩‍👩‍👧", "e\u0301", "好的", "שלום", "<b>", "&amp;", "<http://a.example>"]
SPACES = [" ", "  ", "    ", "\t", "\n", "\n", "\n\n", "\xa0", "\u2028", "\x0c"]
INLINE = [*'*_~`\\|#[]()"', "**", "~~", "``", "\\*", "\\|", " | ", "](u)", "![", '[a](b "t")']
BLOCKS = ["```py\n", "```\n", "~~~", "# ", "> ", "- ", "1. ", "  2) ", "---\n", "===", "a|b\n-|:-:\n"]
PLAIN = [*WORDS, *SPACES, *INLINE, *(f"\n{block}" for block in BLOCKS), "\n[1]: http://a.example\n"]
MASK = "[MASKED: USER CONTENT]"


def random_texts(seed, fragments, count):
    chance = random.Random(seed)
    return ["".join(chance.choices(fragments, k=chance.randint(1, 25))) for _ in range(count)]


@pytest.mark.parametrize("markdown", [True, False])
def test_any_text_reads_back_as_its_source_with_whole_chips(markdown):
    chance = random.Random(2)
    for text in random_texts(1, [*PLAIN, "\r\n", "\r\n", "\r", MASK, MASK], 3000):
        cuts = sorted(chance.sample(range(len(text) + 1), 2))
        html = render_text(text, masks_in(text), markdown=markdown, marked=[tuple(cuts)])
        reading = Reading(html)
        assert reading.source == text
        chips = [
            attributes["data-src"] for _, attributes in reading.tags if attributes.get("class") == "mask"
        ]
        assert chips == [MASK] * text.count(MASK), text


def words_of(tokens):
    for token in tokens:
        if token.type == "inline":
            yield from words_of(token.children)
        elif token.type in ("text", "text_special", "code_inline", "code_block"):
            yield token.content
        elif token.type == "fence":
            yield token.info + token.content


def test_the_runs_shown_are_the_words_that_the_parser_found():
    # Addresses and surplus cells are shown as well, so they are left out here.
    fragments = [fragment for fragment in PLAIN if not re.search(r"[]|]", fragment)]
    for text in random_texts(3, fragments, 3000):
        expected = "".join("".join(words_of(parser().parse(text, {"row_starts": {}}))).split())
        if expected:
            shown = Reading(write(text, lay_out_markdown(text), ())).shown
            assert "".join(shown.split()) == expected, text


@pytest.mark.parametrize(
    ("text", "runs"),
    [
        ("1. 1. 1", [(6, "1")]),
        ("# # a #", [(2, "# a")]),
        ("- \\- -", [(3, "- -")]),
        ("*\\**", [(2, "*")]),
        ("`` ` ``", [(3, "`")]),
        ("> a\r\n> a", [(2, "a"), (4, "\n"), (7, "a")]),
        ("-\ta\n\n\t\tb", [(2, "a"), (7, "b")]),
        ("> 1|1\n> -|-\n> 1|\\|", [(2, "1"), (4, "1"), (14, "1"), (17, "|")]),
        ("```a\na\n```", [(3, "a"), (5, "a")]),
        ("[a](a)", [(1, "a"), (3, "(a)")]),
    ],
)
def test_text_that_repeats_its_own_marks_maps_to_the_right_place(text, runs):
    assert Reading(render_text(text)).runs == runs


def test_every_crd_turn_reads_back_as_its_source(shared):
    count = 0
    for path in sorted((shared / "data/crd").glob("*.csv")):
        for found in read(path):
            for turn in found.record["turns"] if isinstance(found, Found) else ():
                for markdown in (True, False):
                    assert Reading(render_text(turn["text"], markdown=markdown)).source == turn["text"]
                count += 1
    assert count > 1000
