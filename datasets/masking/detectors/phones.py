"""Phone numbers: with a country code, in a telling national form, or near a word such as "call"."""

import re
from collections.abc import Iterator

from datasets.masking.spans import Span

PHONE_CUE = re.compile(
    r"(?<![a-z])(?:(?:tele|cell)?phones?|tel|ph|mobile?|mob|cell|fax|landline|hotline|whatsapp|viber|sms"
    r"|voicemail|contact(?=:)|answering|messages|texts"
    r"|call(?:ed|ing|s)?|dial(?:l?ed)?|(?:text|ring|reach|contact|message) (?:me|us|him|her|them)"
    r"|(?:my|his|her|our|your|their|contact|home|work|office|new) (?:number|no|num)"
    r"|t[eé]l[eé]fono?e?|téléphone|telefonnummer|handy(?:nummer)?|celular|móvil|portable|телефон|тел)(?![a-z])"
    r"|电话|電話|手机|手機|携帯|전화|휴대폰|هاتف|جوال|رقمي|טלפון|נייד",
    re.IGNORECASE,
)
_NOT_A_PHONE = re.compile(
    r"(?<![a-z])(?:isbn|issn|doi|order|invoice|ticket|tracking|serial|version|build|id|seed|timestamp|error"
    r"|times|plus|minus|equals?|product|sum|total|result|answer|prime|factorial|population|value|return)"
    r"(?![a-z])[^.!?\n]{0,25}$|[=*×÷^%] ?$",
    re.IGNORECASE,
)
_START = r"(?<![A-Za-z0-9])(?<![0-9][-.])(?<![0-9a-f]{4}-)"
_END = r"(?![A-Za-z0-9]|[-.][0-9])"
_GAP = r"(?:[ .\-/ー]| - |\)[ .-]?|[ -]?\()"
_EXTENSION = r"(?:,?[ ]?(?:x|ext\.?|extension)[ ]?\d{1,5})?"

_INTERNATIONAL = re.compile(
    rf"(?<![0-9+])(?:\(?\+|(?<![0-9] )\+ |{_START}00 ?)[1-9]\d{{0,14}}+(?:{_GAP}\d{{1,12}}+){{0,7}}", re.ASCII
)
_EXTENSION_AFTER = re.compile(_EXTENSION, re.ASCII)
# Written so by nothing but phone numbers.
_TELLING = re.compile(
    rf"""(?=[\d(]){_START}(?:
      (?:(?:00)?1[ .-]?)?(?:\(\d{{3}}\)[ .-]?\d{{3}}[ .-]?|\d{{3}}[-./]\d{{3}}[-.]|\d{{3}}[ ]\d{{3}}-)\d{{4}}
    | (?:8[ ]?)?\((?:\d{{2,3}}|0\d{{1,4}})\)[ -]?\d{{3,5}}[ -](?:\d{{3,4}}|\d\d[ -]\d\d)
    | 8[ -]9\d\d[ -]\d{{3}}[ -]\d\d[ -]\d\d
    | 1[3-9]\d[ -]\d{{4}}[ -]\d{{4}}
    | [2-9]\d\d-0\d{{3}}
    ){_EXTENSION}{_END}""",
    re.ASCII | re.VERBOSE,
)
_TRUNK = re.compile(rf"{_START}\(?0[1-9]\d{{0,3}}+(?:{_GAP}\d{{2,8}}+){{1,4}}", re.ASCII)
# Could be any number, so it has to be one that is really in use in one of these regions.
_PLAIN_FORMS = [
    (re.compile(rf"{_START}(?:{shape}){_END}", re.ASCII), regions.split())
    for shape, regions in {
        r"(?:1 ?)?[2-9]\d\d ?\d{3} ?\d{4}": "US",
        r"0[1-9]\d{8,9}": "GB FR DE AU JP KR IN IL ZA NG",
        r"1[3-9]\d{9}": "CN",
        r"[6-9]\d{4}[ -]\d{5}": "IN",
        r"[6-9]\d\d \d\d \d\d \d\d": "ES",
    }.items()
]
_ANY_RUN = re.compile(rf"{_START}\(?\d++(?:{_GAP}\d++){{0,9}}{_EXTENSION}(?![A-Za-z])", re.ASCII)
_CUE_AFTER = re.compile(
    r" ?[(-]? ?(?:is my |(?:mobile|cell|home|work|office|fax|phone) ?(?:[),.;\n]|$))", re.I
)
_SENTENCE_END = re.compile(r"[a-z]{4}[.!] |。")
_ROUND_OR_DOTTED = re.compile(r"\d+0 ?- ?\d+00|[1-9]\d{0,2}(?:[ .]?\d00)?(?:[ .]?000)+|\d+\.\d\d?\.\d+")
_INTEGER_LIMITS = ("2147483647", "2147483648")


def find_phones(text: str) -> Iterator[Span]:
    for match in _INTERNATIONAL.finditer(text):
        if length := _international_length(match[0]):
            extension = _EXTENSION_AFTER.match(text, match.start() + length)
            yield Span(match.start(), extension.end() if extension else match.start() + length, "phone")
    for match in _TELLING.finditer(text):
        yield Span(*match.span(), "phone")
    for match in _TRUNK.finditer(text):
        ends = [end for end in _group_ends(match[0]) if 9 <= len(_digits(match[0][:end])) <= 12]
        if ends and set(_digits(match[0])) - {"0", "1"} and not _follows_other_cue(text, match):
            yield Span(match.start(), match.start() + ends[-1], "phone")
    for form, regions in _PLAIN_FORMS:
        for match in form.finditer(text):
            if match[0].endswith("0000") or match[0] in _INTEGER_LIMITS or _follows_other_cue(text, match):
                continue
            if any(_is_in_use(match[0], region) for region in regions):
                yield Span(*match.span(), "phone")
    for match in _ANY_RUN.finditer(text):
        if 7 <= len(_digits(match[0])) <= 24 and _is_cued(text, match):
            yield Span(match.start() + (match[0][0] == "(" and ")" not in match[0]), match.end(), "phone")


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _group_ends(number: str) -> list[int]:
    return [group.end() for group in re.finditer(r"\d+", number)]


def _follows_other_cue(text: str, match: re.Match[str]) -> bool:
    return bool(_NOT_A_PHONE.search(text[max(0, match.start() - 40) : match.start()]))


def _is_cued(text: str, match: re.Match[str]) -> bool:
    if _ROUND_OR_DOTTED.fullmatch(match[0]):
        return False
    before = text[max(0, match.start() - 60) : match.start()]
    cues = list(PHONE_CUE.finditer(before))
    if not cues:
        return bool(_CUE_AFTER.match(text, match.end()))
    between = before[cues[-1].end() :].lstrip(" =")
    return not _SENTENCE_END.search(between) and not _NOT_A_PHONE.search(between)


def _is_in_use(number: str, region: str) -> bool:
    import phonenumbers

    try:
        return phonenumbers.is_valid_number(phonenumbers.parse(number, region))
    except phonenumbers.NumberParseException:
        return False


def _international_length(candidate: str) -> int:
    """How much of it is the number, since a date or a count may follow. 0 if none is."""
    plausible = 0
    for end in reversed(_group_ends(candidate)):
        digits = _digits(candidate[:end].replace("(0)", "")).removeprefix("00")
        if not 8 <= len(digits) <= 15 or re.fullmatch(r"\+\d{1,3}\.\d{1,7}", candidate[:end]):
            continue
        if _is_in_use(f"+{digits}", "ZZ"):
            return end
        # Mistyped and newly issued numbers are as personal as valid ones.
        if "+" in candidate and len(digits) >= 10 and not digits.endswith("000000"):
            plausible = plausible or end
    return plausible
