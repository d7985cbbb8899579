"""A browser tab's requests, sent cheaply: the load comes from the same cores that serve it."""

import gzip
import json
import select
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from typing import Any
from urllib.parse import urlencode

HEADERS = {
    "Accept": "*/*",
    "Accept-Encoding": "gzip",
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/140.0.0.0 Safari/537.36",
}


class RequestFailed(Exception):
    def __init__(self, what: str, status: int | None = None) -> None:
        super().__init__(what)
        self.status = status


@dataclass(frozen=True)
class Reply:
    headers: HTTPMessage
    raw: bytes

    @property
    def body(self) -> bytes:
        return gzip.decompress(self.raw) if self.headers["Content-Encoding"] == "gzip" else self.raw

    def json(self) -> Any:
        return json.loads(self.body)


class Tab:
    """One kept-alive connection to loopback, with its cookies. Redirects are not followed."""

    def __init__(self, port: int, timeout: float = 120) -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=timeout)
        self.headers = dict(HEADERS)
        self.cookies: dict[str, str] = {}

    def get(self, path: str) -> Reply:
        return self.send("GET", path)

    def post_form(self, path: str, **fields: str) -> Reply:
        return self.send("POST", path, urlencode(fields).encode(), "application/x-www-form-urlencoded")

    def post(self, path: str, data: Any, method: str = "POST") -> Reply:
        return self.send(method, path, json.dumps(data, separators=(",", ":")).encode())

    def send(
        self, method: str, path: str, body: bytes | None = None, kind: str = "application/json"
    ) -> Reply:
        headers = self.headers | {"Cookie": "; ".join(map("=".join, self.cookies.items()))}
        if body is not None:
            headers["Content-Type"] = kind
        if self.connection.sock and select.select([self.connection.sock], [], [], 0)[0]:
            # The server has closed an idle connection.
            self.close()
        try:
            self.connection.request(method, path, body, headers)
            response = self.connection.getresponse()
            reply = Reply(response.headers, response.read())
        except BaseException:
            self.close()
            raise
        for cookie in reply.headers.get_all("Set-Cookie", []):
            name, _, value = cookie.partition(";")[0].partition("=")
            self.cookies[name] = value
        if response.status >= 400:
            raise RequestFailed(f"{method} {path}: {response.status} {reply.body[:200]!r}", response.status)
        return reply

    def close(self) -> None:
        self.connection.close()
