"""Secret keys, passwords and wallet addresses."""

import re
from collections.abc import Iterator

from datasets.masking.spans import Span

_WORTH_A_LOOK = re.compile(r"[A-Za-z0-9_-]{16}|(?i:pass|pwd|secret|token|key|pin\b)|-----|:[0-9A-Fa-f]{2}:")
_KNOWN_FORMS = re.compile(
    r"""(?<![A-Za-z0-9_-])(?:
      (?:sk|pk|rk)[-_][A-Za-z0-9_-]{20,}+
    | (?:gh[pousr]_|github_pat_|glpat-|hf_|npm_|pypi-|gsk_|xai-|r8_|whsec_|shpat_|dop_v1_|tm_)
      [A-Za-z0-9_-]{20,}+
    | xox[abeprs]-[A-Za-z0-9-]{10,}+
    | (?:AKIA|ASIA)[A-Z0-9]{16}
    | AIza[A-Za-z0-9_-]{30,}+ | ya29\.[A-Za-z0-9_-]{20,}+
    | (?:eyJ[A-Za-z0-9_-]{8,}+|SG)\.[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]{8,}+
    | [0-9]{8,10}:AA[A-Za-z0-9_-]{30,}+
    | (?:0x[0-9a-fA-F]{40}|bc1[a-z0-9]{25,60}|(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2})(?![A-Za-z0-9:])
    )""",
    re.VERBOSE,
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    r"(?>(?:(?>(?:\s|\\n)*)[A-Za-z0-9+/=]{4,}+(?![ ][a-z]))*)"
    r"(?:(?>(?:\s|\\n)*)-----END [A-Z ]{0,40}-----)?"
)
_ASSIGNED = re.compile(
    r"""(?:(?P<password>pass(?:word|wd|code|phrase)|pwd|(?<![a-z])pw)|secret|token
      |(?:api|access|private|licen[cs]e|secret)[ _-]?key
      |(?P<pin>(?<![a-z])(?:pin|cvv|cvc)(?:[ ](?:code|number))?))
    (?:["']?[ ]{0,3}(?:=>|:=|[:=])[ ]{0,3}|(?:[ ]for[ ][\w ]{1,20}?)?[ ](?:is|was):?[ ])
    (?P<quote>["'`]?)(?P<value>[^\s"'`]{3,200}+)
    |(?<![a-z])(?:bearer|basic)[ ](?P<credential>[\w.~+/=-]{16,}+)""",
    re.VERBOSE | re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"your|example|placeholder|xxx|\*\*\*|\.\.\.|changeme|^[<{$%\[]|^[A-Z_]+$", re.IGNORECASE
)
_CODE = re.compile(r"^[A-Za-z_][\w.]*[(\[]|^[A-Za-z_]+(?:\.[A-Za-z_]+)+$")


def find_secrets(text: str) -> Iterator[Span]:
    if not _WORTH_A_LOOK.search(text):
        return
    for match in _PRIVATE_KEY.finditer(text):
        yield Span(*match.span(), "secret")
    for match in _KNOWN_FORMS.finditer(text):
        # A long hyphenated phrase can start like a key, but has no digit or capital in it.
        if re.search(r"[0-9A-Z]", match[0][3:]) and "xxxx" not in match[0].lower():
            yield Span(*match.span(), "secret")
    for match in _ASSIGNED.finditer(text):
        group = "value" if match["value"] else "credential"
        value = match[group] if match["quote"] else match[group].rstrip(".,;)")
        if _is_secret(value, match):
            yield Span(match.start(group), match.start(group) + len(value), "secret")


def _is_secret(value: str, match: re.Match[str]) -> bool:
    if match["pin"]:
        return value.isdigit() and len(value) <= 8
    has_digit = any(character.isdigit() for character in value)
    if match["password"] and match["quote"]:
        return value.lower() != "password" and not (_PLACEHOLDER.search(value) and not value.isalpha())
    if _PLACEHOLDER.search(value) or _CODE.search(value):
        return False
    if match["password"]:
        return len(value) >= 5 and (has_digit or bool(re.search(r"[!@#$%^&*].*\w", value)))
    return len(value) >= 12 and has_digit
