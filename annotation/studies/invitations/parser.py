"""Reads a list of names and addresses, as pasted from a spreadsheet or a mail program, or saved as CSV."""

import re
from dataclasses import dataclass, field
from itertools import takewhile

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.translation import gettext as _

from common.refusal import Refusal
from datasets.formats.files.csv_reader import SEPARATORS, guess_separator, split_line
from datasets.formats.files.encoding import Undecodable
from datasets.formats.files.source import decode
from datasets.formats.storable_text import is_storable

MAX_PEOPLE = 2000
MAX_BYTES = 2**20
MAX_NAME = 200
MAX_ADDRESS = 254
ADDRESS_HEADING = re.compile(r"(e-?)?mail([ _-]?address)?|address", re.IGNORECASE)
NAME_HEADING = re.compile(r"((full|first|last|given|family|sur)[ _-]?)?name", re.IGNORECASE)


@dataclass(frozen=True)
class Person:
    email: str
    name: str = ""


@dataclass
class ParsedList:
    people: list[Person] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def decode_list(content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise Refusal(_("The file is larger than 1 MB. A list needs only names and addresses."))
    try:
        text = decode(content)[0]
    except Undecodable as error:
        raise Refusal(str(error)) from None
    for number, line in enumerate(text.splitlines(), 1):
        if not is_storable(line):
            raise Refusal(
                _("Line %(number)d holds a zero byte or half a character. Retype it.") % {"number": number}
            )
    return text


def why_unusable(person: Person) -> str:
    try:
        validate_email(person.email)
        is_address = len(person.email) <= MAX_ADDRESS and person.email.isprintable()
    except ValidationError:
        is_address = False
    if not is_address:
        return _("“%(address)s” is not an e-mail address.") % {"address": person.email[:80]}
    if len(person.name) > MAX_NAME:
        return _("The name is longer than %(most)d characters.") % {"most": MAX_NAME}
    return ""


def read_list(text: str) -> ParsedList:
    reading = ParsedList()
    name_columns: list[int] | None = None
    lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip(" \t,;")]
    separator = guess_separator(text)
    # A title, or Excel's "sep=" line, may stand above the header.
    for index, (_number, line) in enumerate(takewhile(lambda each: "@" not in each[1], lines)):
        headings = _cells(line, separator)
        if any(ADDRESS_HEADING.fullmatch(heading) for heading in headings):
            name_columns = [at for at, heading in enumerate(headings) if NAME_HEADING.fullmatch(heading)]
            name_columns.sort(key=lambda at: headings[at].lower().startswith(("last", "family", "sur")))
            lines = lines[index + 1 :]
            break
    for number, line in lines:
        people = _people(line, separator, name_columns)
        causes = [why_unusable(person) for person in people] or [_("There is no e-mail address.")]
        reading.people += people
        reading.problems += [
            _("Line %(number)d: %(cause)s") % {"number": number, "cause": cause} for cause in causes if cause
        ]
    return reading


def _cells(line: str, separator: str) -> list[str]:
    # Pasted lines may come from several places.
    if separator not in line and any(other in line for other in SEPARATORS):
        separator = guess_separator(line)
    return [cell.strip() for cell in split_line(line, separator)]


def _person(email: str, name: str) -> Person:
    return Person(email.strip().removeprefix("mailto:").lower(), " ".join(name.strip(' \t,;"').split()))


def _people(line: str, separator: str, name_columns: list[int] | None) -> list[Person]:
    if "<" in line:
        return _recipients(line)
    cells = _cells(line, separator)
    addresses = [cell for cell in cells if "@" in cell]
    others = [cell for cell in cells if cell and "@" not in cell]
    if name_columns is not None:
        name = " ".join(cells[at] for at in name_columns if at < len(cells))
        return [_person(address, name) for address in addresses[:1]]
    if len(addresses) == 1 and others:
        return [_person(addresses[0], " ".join(others))]
    return [person for cell in addresses for person in _spaced(cell)]


def _spaced(cell: str) -> list[Person]:
    """Addresses with spaces between them, or one with its name."""
    addresses = [word for word in cell.split() if "@" in word]
    name = " ".join(word for word in cell.split() if "@" not in word)
    return [_person(address, name if len(addresses) == 1 else "") for address in addresses]


def _recipients(line: str) -> list[Person]:
    """As in a mail's To field, where bare addresses may stand between those with names."""
    people = []
    for part in line.split(">"):
        before, bracket, address = part.partition("<")
        pieces = re.split(r"[,;]", before)
        bare = pieces[:-1] if bracket else pieces
        people += [person for piece in bare for person in _spaced(piece)]
        if bracket:
            people.append(_person(address, ",".join(piece for piece in pieces if "@" not in piece)))
    return people
