"""The public address, and who is really asking when a proxy stands in front."""

import re
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

if TYPE_CHECKING:
    from django.http import HttpRequest

DEFAULT_PORTS = {"http": 80, "https": 443}


def public_origin(url: str) -> str:
    """Spelt as a browser spells it in `Origin`, which the CSRF check compares letter by letter."""
    with suppress(ValueError):
        if re.fullmatch(r"https?://[^/?#@\s]+/*", url.strip(), re.IGNORECASE):
            parts = urlsplit(url.strip())
            name = parts.hostname or ""
            host = f"[{name}]" if ":" in name else name.encode("idna").decode()
            port = "" if parts.port in (None, DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
            if re.fullmatch(r"[a-z0-9.-]+|\[[0-9a-f:.]+\]", host):
                return f"{parts.scheme}://{host}{port}"
    raise ImproperlyConfigured("TURNMARK_URL must be like https://turnmark.example.org, with no path.")


def proxy_networks(listed: str) -> list[IPv4Network | IPv6Network]:
    if listed.strip().lower() == "none":
        return []
    try:
        return [ip_network(word, strict=False) for word in listed.replace(",", " ").split()]
    except ValueError:
        raise ImproperlyConfigured("TURNMARK_PROXIES must be like 127.0.0.1,10.1.0.0/16, or none.") from None


def _address(text: str) -> IPv4Address | IPv6Address | None:
    # Some load balancers add the client's port.
    if with_port := re.fullmatch(r"\[(.+)\](?::\d+)?|([\d.]+):\d+", text):
        text = with_port[1] or with_port[2]
    try:
        address = ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def client_address(request: "HttpRequest") -> str | None:
    """What wrong passwords are counted by."""
    client = _address(request.META.get("REMOTE_ADDR", ""))
    if client and any(client in network for network in settings.TRUSTED_PROXIES):
        # Only the last entry is the proxy's own. The client may have written the others.
        client = _address(request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()) or client
    if isinstance(client, IPv6Address):
        # One subscriber has a whole /64 to choose from.
        client = IPv6Network((client, 64), strict=False).network_address
    return str(client) if client else None


def private_allowances(listed: str) -> list[IPv4Network | IPv6Network | str]:
    """Networks, and host names in lower case."""
    allowed: list[IPv4Network | IPv6Network | str] = []
    for word in listed.replace(",", " ").lower().split():
        try:
            allowed.append(ip_network(word, strict=False))
        except ValueError:
            if not re.fullmatch(r"[a-z0-9_.-]*[a-z][a-z0-9_.-]*", word):
                raise ImproperlyConfigured(
                    "TURNMARK_ALLOW_PRIVATE must be like localhost,10.1.0.0/16, with no ports."
                ) from None
            allowed.append(word.rstrip("."))
    return allowed
