import pytest

from datasets.rendering import render_text
from datasets.rendering.code import MAX_COLOURED
from datasets.rendering.text import MAX_LENGTH, MAX_MARKS
from tests.support.rendered_html import Reading, masks_in

MARKUP = "loop while i <n and stop at </div> or <script>x()</script> &amp; done"
MASK = "[MASKED: USER CONTENT]"


def tags(text, **options):
    return [tag for tag, _ in Reading(render_text(text, **options)).tags if tag != "span"]


@pytest.mark.parametrize(
    "shape", ["{}", "**{}**", "`{}`", "```html\n{}\n```", "|{}|\n|-|", "[{}](a)", "```{}\n```"]
)
@pytest.mark.scenario("S17")
def test_s17_markup_shows_as_written(shape):
    reading = Reading(render_text(shape.format(MARKUP)))
    assert MARKUP in reading.shown
    assert "script" not in dict(reading.tags)


def test_markdown_becomes_its_elements():
    assert tags("*a* **b** ~~c~~ `d`\n\n> e\n\n- f\n\n---") == [
        *("p", "em", "strong", "s", "code", "blockquote", "p", "ul", "li", "hr")
    ]
    assert Reading(render_text("*one*\ntwo")).shown == "one\ntwo"


def test_a_list_keeps_its_own_numbers():
    found = Reading(render_text("3. a\n7. b\n7. c")).tags
    assert [attributes["value"] for tag, attributes in found if tag == "li"] == ["3", "7", "7"]


def test_headings_stay_out_of_the_outline():
    assert tags("# a\nb\n---") == ["p", "p"]


def test_nothing_loads_leads_anywhere_or_has_a_style():
    text = (
        '![a cat](http://a.example/c.png "Tom") [go](javascript:x()) <http://b.example> [see][1]\n\n'
        "[1]: http://c.example\n\n|a|b|\n|-:|:-:|\n|1|2|spare|"
    )
    reading = Reading(render_text(text))
    names = {name for _, attributes in reading.tags for name in attributes}
    assert names <= {"class", "dir", "data-src", "tabindex", "role", "aria-label"}
    for words in ('a cat(http://a.example/c.png "Tom")', "go(javascript:x())", "<http://b.example>", "spare"):
        assert words in reading.shown
    assert "[see][1][1]: http://c.example" in reading.shown
    assert ("td", {"class": "align-right"}) in reading.tags


def test_code_is_coloured_up_to_an_allowance():
    assert 'class="code-keyword"' in render_text("```Python\nimport os\n```")
    assert "code-keyword" not in render_text("```nonesuch\nimport os\n```")
    assert "code-keyword" not in render_text("```python\n" + "import os\n" * (MAX_COLOURED // 9) + "```")


def test_typed_text_keeps_its_marks_apart_from_code():
    text = "*waves* `x`\n# 1\n```js\nlet a\n```\n- bye ```"
    assert Reading(render_text(text, markdown=False)).shown == "*waves* x\n# 1jslet a- bye ```"
    assert tags(text, markdown=False) == ["p", "code", "div", "div", "pre", "code", "p"]


@pytest.mark.parametrize(
    "shape", ["{}", "_{}_", "`{}`", "```py\nx = '{}'\n```", "[a]({})", "{}(a)", "|{}|\n|-|"]
)
def test_a_mask_is_a_numbered_chip_anywhere(shape):
    text = shape.format(MASK)
    shown = Reading(render_text(text, masks_in(text, kind="email"))).shown
    assert "E-mail 1" in shown
    assert "MASKED" not in shown


def test_a_mask_of_unknown_kind_is_named_by_its_token():
    text = "[MASKED: PROPER NOUN]"
    assert Reading(render_text(text, masks_in(text, text, kind="<pet>"))).shown == "Name 1"


@pytest.mark.parametrize(
    "text",
    [
        "42.",
        "***",
        ">" * 50 + " too deep",
        "*a" * (MAX_MARKS + 1),
        "*a* " + "b" * MAX_LENGTH,
        "a|" * 200 + "\n" + "-|" * 200 + "\nb" * 200,
        "> # a\nb\n" * 300,
    ],
    ids=["empty list", "rule", "nesting", "marks", "length", "cells", "quotes"],
)
def test_what_cannot_be_formatted_in_full_shows_plain(text):
    reading = Reading(render_text(text))
    assert (reading.shown, reading.tags) == (text, [])
