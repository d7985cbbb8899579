"""Escaped text, coordinates and reference links. Each case marks with «» what must go."""

import json
import re
from urllib.parse import quote

import pytest

from datasets.masking import USER_CONTENT, Policy, mask_conversation
from datasets.masking.tokens import ANY_TOKEN
from tests.factories.masking import conversation, masked

CASES = r"""
{"a": "Notes:\n«202-555-0143»\t«wren@example.org»\r\n«DE91100000000123456789»"}
{"a": "«wren\u0040example.org» said \"«4000 0012 3456 7899»\""}
{"a": "see «https:\/\/example.org\/wren»\nnext"}
q=call%20me%20on%20«%2B44%2020%207946%200958»
«https://example.org/my%20tax%20return.pdf» is it
<p>«wren&#64;example.org»</p>
C:\Users\«nancy»\notes.txt
{"path": "C:\\Users\\«tobias»\\notes.txt\n«wren@example.org»"}
$\theta \times \nabla f$ is 100%25 right
I'm at «51.50735, -0.12776» now
«48°51′24″N 2°21′08″E»
«33.8688° S, 151.2093° E»
{"lat": «12.3456», "lng": «-45.67»}
широта: «55,7558»
weights = [0.1234, 0.5678]
The means were 12.3456, 45.6789 and the 95% CI is (23.4512, 27.8834).
Meet me: «12.3456, 45.6789»
{"body": "addr=«14+Harrow+Lane»&tel=«020+7946+0958»"}
/search?q=pizza+near+«14+Harrow+Lane»
total=a+b and «wren+news@example.org» or to=«wren+news@example.org»&x=1
scores: 12.3456, 45.6789, 78.9012
latency: 12.345 at 20° and 3.14159
https://en.wikipedia.org/wiki/Ohm%27s_law#History and https://ru.wikipedia.org/wiki/Закон_Ома
https://docs.python.org/3/library/re.html or developer.mozilla.org/en-US/docs/Web/CSS
Search on google.com
«https://en.wikipedia.org/wiki/User:Wren»
«https://de.wikipedia.org/wiki/Benutzerin%3AWren»
«https://en.wikipedia.org/w/index.php?search=my+rash»
«https://wikipedia.org.example.com/wiki/Tea»
«https://learn.microsoft.com/en-us/users/wren/»
«https://github.com/wren»
«https://docs.google.com/document/d/1aB2cD3eF4»
""".strip().splitlines()


@pytest.mark.parametrize("case", CASES)
def test_what_identifies_goes_and_the_rest_stays(case):
    once = masked(re.sub("[«»]", "", case))
    assert ANY_TOKEN.sub("*", once["turns"][0]["text"]) == re.sub("«.*?»", "*", case)
    assert mask_conversation(once, mode="patterns") == once


@pytest.mark.parametrize("layers", ["j", "jj", "jjjjj", "p", "ppp", "jp", "pj", "jpjp"])
def test_nesting_hides_nothing_and_stays_well_formed(layers):
    def wrapped(text):
        for layer in layers:
            text = json.dumps({"body": text}) if layer == "j" else quote(text)
        return text

    text = masked(wrapped('Zoë:\n202-555-0143\n"wren@example.org"'))["turns"][0]["text"]
    assert text.replace(USER_CONTENT, "X") == wrapped('Zoë:\nX\n"X"')


def test_coordinates_in_metadata_go_as_text_or_as_numbers():
    meta = {
        "LocationLatitude": "12.3456",
        "geo": {"lon": -45.6789},
        "coordinates": [2.35, 48.85],
        "p": 0.9512,
    }
    gone = {"LocationLatitude": USER_CONTENT, "geo": {"lon": USER_CONTENT}, "coordinates": [USER_CONTENT] * 2}
    assert masked("Hi", meta=meta)["meta"] == meta | gone


@pytest.mark.parametrize(
    "written",
    [
        "St Mary's Café",
        "ST  MARY’S\nCAFÉ",
        "st maryʼs cafe\u0301",
        r"St Mary\u2019s Caf\u00e9",
        "St%20Mary%27s%20Caf%C3%A9",
    ],
)
def test_a_listed_phrase_is_found_however_it_is_typed(written):
    result = mask_conversation(
        conversation(f"at {written}."), mode="patterns", policy=Policy(always=["St Mary’s Café"])
    )
    assert ANY_TOKEN.sub("*", result["turns"][0]["text"]) == "at *."
