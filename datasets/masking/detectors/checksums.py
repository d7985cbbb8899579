"""Numbers whose shape and check digits give them away: cards, IBANs and national ids."""

import re
from collections.abc import Iterator
from importlib import import_module

from datasets.masking.spans import Span

_END = r"(?![A-Za-z0-9]|-[0-9A-Fa-f]{4})"

# Looks ahead without consuming, as a card may start at any group of a longer row of numbers.
_CARD = re.compile(
    rf"(?=[1-6])(?<![A-Za-z0-9])(?<![0-9A-Fa-f]{{4}}-)(?=((?:\d{{13,19}}|\d{{4}}([ .-]| - )"
    rf"(?:\d{{6}}\2\d{{4,5}}|\d{{4}}\2\d{{4}}\2\d{{3,4}})){_END})(\2\d{{3}}(?!\d))?)",
    re.ASCII,
)
_ISSUER = re.compile(r"[3-6]|2[2-7]|2131|1800")
_ONLY_YEARS = re.compile(r"(?:(?:19|20)\d\d\D*)+")
_IBAN = re.compile(r"(?<![A-Za-z0-9])(?=([A-Za-z]{2}[0-9]{2}(?:[ -]?[A-Za-z0-9]){11,31}))")

# Each shape with the python-stdnum module that checks it, or None where the shape alone is telling.
_NATIONAL_IDS = {
    r"\d{3}-\d\d-\d{4}": None,
    r"\d{3} \d\d \d{4}": "us.ssn",
    r"[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]": None,  # British National Insurance
    r"[STFG]\d{7}[A-Z]": None,  # Singapore
    r"\d{3}-\d{3}-\d{3}": "ca.sin",
    r"\d{17}[\dXx]": "cn.ric",
    r"\d{6}-\d{7}": "kr.rrn",
    r"\d{4} \d{4} \d{4}": "in_.aadhaar",
    r"[A-Z]{5}\d{4}[A-Z]": "in_.pan",
    r"\d{8}-?[A-Za-z]": "es.dni",
    r"[XYZ]-?\d{7}-?[A-Z]": "es.nie",
    r"[A-Za-z]{6}\d\d[A-Za-z]\d\d[A-Za-z]\d{3}[A-Za-z]": "it.codicefiscale",
    r"[12] \d\d \d\d \d[\dAB] \d{3} \d{3} \d\d": "fr.nir",
    r"\d\d\.\d\d\.\d\d-\d{3}\.\d\d": "be.nn",
    r"756\.\d{4}\.\d{4}\.\d\d": "ch.ssn",
    r"(?:19|20)?\d{6}-\d{4}": "se.personnummer",
    r"\d{6}[-A]\d{3}[\dA-Y]": "fi.hetu",
    r"\d{3}\.\d{3}\.\d{3}-\d\d": "br.cpf",
    r"\d\d?\.\d{3}\.\d{3}-[\dKk]": "cl.rut",
    r"[A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z\d]\d": "mx.curp",
}
_SHAPES = [(re.compile(shape, re.ASCII), module) for shape, module in _NATIONAL_IDS.items()]
_ANY_SHAPE = re.compile(rf"(?<![A-Za-z0-9])(?<!\d-)(?:{'|'.join(_NATIONAL_IDS)}){_END}(?!-\d)", re.ASCII)


def find_cards(text: str) -> Iterator[Span]:
    from stdnum import luhn

    for match in _CARD.finditer(text):
        if not _ISSUER.match(match[1]) or _ONLY_YEARS.fullmatch(match[1]):
            continue
        for number in (match[1] + (match[3] or ""), match[1]):
            if luhn.is_valid(re.sub(r"\D", "", number)):
                yield Span(match.start(), match.start() + len(number), "card")
                break


def find_ibans(text: str) -> Iterator[Span]:
    for match in _IBAN.finditer(text):
        from stdnum import iban

        # The words after an IBAN look like more of it, so try each place where it could end.
        for group in re.finditer(r"[A-Za-z0-9]+", match[1]):
            candidate = match[1][: group.end()]
            if len(candidate) >= 15 and iban.is_valid(candidate, check_country=False):
                yield Span(match.start(), match.start() + group.end(), "bank")
                break


def find_national_ids(text: str) -> Iterator[Span]:
    for match in _ANY_SHAPE.finditer(text):
        modules = (module for shape, module in _SHAPES if shape.fullmatch(match[0]))
        if any(name is None or import_module(f"stdnum.{name}").is_valid(match[0]) for name in modules):
            yield Span(*match.span(), "id")
