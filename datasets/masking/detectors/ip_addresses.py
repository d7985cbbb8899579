"""IPv4 and IPv6 addresses, except those that are the same on every machine."""

import ipaddress
import re
from collections.abc import Iterator

from datasets.masking.spans import Span

_MAY_HOLD_ONE = re.compile(r"\.[0-9]{1,3}\.[0-9]|:[0-9A-Fa-f]{0,4}:")
_V4 = re.compile(r"(?<![A-Za-z0-9])(?<![0-9]\.)[0-9]{1,3}(?:\.[0-9]{1,3}){3}(?![A-Za-z0-9]|\.[0-9])")
_V6 = re.compile(r"(?<![A-Za-z0-9])[0-9A-Fa-f]{4}(?::[0-9A-Fa-f]{0,4}+){2,7}(?![A-Za-z0-9])")
_VERSION_BEFORE = re.compile(
    r"(?:version|\bver|\bv|build|release|firmware|driver|section|clause|chapter|upgraded?|updated?|版本)"
    r"""(?: is| to| from)?[ :="'.]{0,4}$|[=~<>]=$""",
    re.IGNORECASE,
)
_ADDRESS_BEFORE = re.compile(r"(?<![a-z])(?:ip|ipv4|host|server|ping|ssh|address)(?![a-z])", re.IGNORECASE)


def find_ip_addresses(text: str) -> Iterator[Span]:
    if not _MAY_HOLD_ONE.search(text):
        return
    for match in _V4.finditer(text):
        parts = [int(part) for part in match[0].split(".")]
        before = text[max(0, match.start() - 30) : match.start()]
        if max(parts) > 255 or parts[0] in (0, 127, 255) or _VERSION_BEFORE.search(before):
            continue
        # 1.2.3.4 is more often a version or a section than an address.
        if parts[0] >= 10 or max(parts) >= 32 or _ADDRESS_BEFORE.search(before):
            yield Span(*match.span(), "ip")
    for match in _V6.finditer(text):
        address = match[0] if match[0].endswith("::") else match[0].rstrip(":")
        # A slice such as rows[1000::2] parses as an address too.
        if address.count(":") == 2 and address.replace(":", "").isdigit():
            continue
        try:
            ipaddress.IPv6Address(address)
        except ValueError:
            continue
        yield Span(match.start(), match.start() + len(address), "ip")
