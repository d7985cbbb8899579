import pytest
from django.utils.html import strip_tags

from datasets.rendering import turn_body


@pytest.mark.parametrize("maths", [r"\(x^2\)", r"\[ a*b*c \]", r"$$\{a\} \, b$$", "\\[\nx = 1\n\\]"])
def test_tex_shows_as_written(maths):
    turn = {"role": "assistant", "text": f"**So:**\n{maths}", "speaker": None, "alternatives": [], "meta": {}}
    assert f"So:\n{maths}" in strip_tags(turn_body(turn, 0))
