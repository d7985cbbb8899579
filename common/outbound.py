"""HTTP to addresses that users give. Private networks are out of reach unless the operator allows them."""

import os
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import httpcore
import httpx
from django.conf import settings
from django.utils.translation import gettext as _

from common.refusal import Refusal

Address = IPv4Address | IPv6Address
Resolver = Callable[[str, int], list[str]]

_NAT64 = ip_network("64:ff9b::/96")
# Python calls some of these global, depending on its version.
_NOT_PUBLIC = [ip_network(each) for each in ("192.0.0.0/24", "fec0::/10", "2002::/16", "2001::/32")]


class PrivateAddress(Refusal):
    def __init__(self, host: str) -> None:
        super().__init__(
            _(
                "%(host)s is a private address. Whoever runs this server can allow it "
                "by listing it in TURNMARK_ALLOW_PRIVATE."
            )
            % {"host": host}
        )


def resolve(host: str, port: int) -> list[str]:
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def is_permitted(host: str, address: Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or translated or address
    is_special = address.is_multicast or address.is_reserved or any(address in each for each in _NOT_PUBLIC)
    if address.is_global and not is_special:
        return True
    return any(
        allowed == host.lower().rstrip(".") if isinstance(allowed, str) else address in allowed
        for allowed in settings.ALLOW_PRIVATE
    )


def checked_url(text: str) -> str:
    """Refuses what can be seen to be wrong without a look-up. The guard itself is in `client`."""
    text = text.strip()
    malformed = Refusal(_("The address must be like https://example.org/path."))
    try:
        url = httpx.URL(text)
        host = url.host
        url.raw_host.decode().encode("idna")
    except (httpx.InvalidURL, ValueError):
        raise malformed from None
    has_bad_port = url.port is not None and not 0 < url.port < 2**16
    if url.scheme not in ("http", "https") or not host or has_bad_port or any(map(str.isspace, text)):
        raise malformed
    if url.userinfo:
        raise Refusal(_("The address must not hold a user name or a password."))
    with suppress(ValueError):
        address = ip_address("127.0.0.1" if host == "localhost" else host)
        if not is_permitted(host, address):
            raise PrivateAddress(host)
    return text


def client(
    *, timeout: float = 15, within: float | None = None, resolver: Resolver | None = None, **options: Any
) -> httpx.Client:
    """Follows no redirect, uses no proxy, and raises `PrivateAddress` instead of connecting to one.

    `timeout` bounds each wait. `within` bounds the client's whole life, against a peer that drips bytes.
    """
    backend = _GuardedBackend(resolver or resolve, None if within is None else time.monotonic() + within)
    context = _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    transport = httpx.HTTPTransport(verify=context)
    # httpx has no argument for a network backend.
    transport._pool = httpcore.ConnectionPool(ssl_context=context, network_backend=backend)
    return httpx.Client(
        transport=transport, timeout=timeout, follow_redirects=False, trust_env=False, **options
    )


@cache
def _tls_context(*trusted: str | None) -> ssl.SSLContext:
    """Reading the certificates costs more than a call does. httpx finds `trusted` in the environment."""
    return httpx.create_ssl_context()


class _GuardedBackend(httpcore.SyncBackend):
    """Connects to the very address that it checked, so a name cannot be pointed elsewhere in between."""

    def __init__(self, resolver: Resolver, deadline: float | None) -> None:
        self._resolver, self._deadline = resolver, deadline

    def connect_tcp(
        self, host: str, port: int, timeout: float | None = None, *args: Any, **options: Any
    ) -> httpcore.NetworkStream:
        try:
            found = self._resolver(host, port)
        except (OSError, UnicodeError) as error:
            raise httpcore.ConnectError(f"{host} cannot be looked up.") from error
        failure: Exception = PrivateAddress(host)
        for address in found:
            if is_permitted(host, ip_address(address)):
                try:
                    wait = _wait(timeout, self._deadline)
                    stream = super().connect_tcp(address, port, wait, *args, **options)
                except (httpcore.ConnectError, httpcore.ConnectTimeout) as error:
                    failure = error
                else:
                    return stream if self._deadline is None else _TimedStream(stream, self._deadline)
        raise failure


class _TimedStream(httpcore.NetworkStream):
    def __init__(self, stream: httpcore.NetworkStream, deadline: float) -> None:
        self._stream, self._deadline = stream, deadline

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, _wait(timeout, self._deadline))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, _wait(timeout, self._deadline))

    def start_tls(
        self, ssl_context: Any, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        secured = self._stream.start_tls(ssl_context, server_hostname, _wait(timeout, self._deadline))
        return _TimedStream(secured, self._deadline)

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)

    def close(self) -> None:
        self._stream.close()


def _wait(timeout: float | None, deadline: float | None) -> float | None:
    if deadline is None:
        return timeout
    left = deadline - time.monotonic()
    if left <= 0:
        raise httpcore.ReadTimeout("The time for the whole call has passed.")
    return left if timeout is None else min(timeout, left)
