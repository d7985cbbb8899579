"""An OpenAI-compatible server on loopback. Import the `model_server` fixture.

endpoint = model_server.endpoint(project)
model_server.script("Hello.", Fault(429, headers={"Retry-After": "2"}), Say("Half a", then="break"))
model_server.answer = lambda body: "..."    # once the script has run out
model_server.requests                       # each body received
"""

import json
import re
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_network

import pytest

KEY = "sk-stand-in-key"


@dataclass
class Say:
    """`then` is "done", "break" (hang up), "error" (an error after the 200) or "hang"."""

    text: str | None
    finish_reason: str = "stop"
    then: str = "done"
    pause: float = 0
    usage: bool = True
    gate: threading.Event | None = None  # A stream waits for it after its first word.


@dataclass
class Fault:
    status: int
    code: str = ""
    message: str = "Something went wrong."
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    body: bytes
    content_type: str = "application/json"


def _encoded(**event):
    return f"data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()


@lru_cache(maxsize=1000)
def _word_event(word):
    return _encoded(choices=[{"delta": {"content": word}}])


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.keys.append(self.headers.get("Authorization"))
        step = self.server.next_step(body) if self.path == "/v1/chat/completions" else Fault(404)
        with suppress(ConnectionError):
            if isinstance(step, Fault):
                error = {"error": {"code": step.code, "message": step.message}}
                self._send(step.status, json.dumps(error).encode(), step.headers)
            elif isinstance(step, Raw):
                self._send(200, step.body, {"Content-Type": step.content_type})
            else:
                (self._stream if body.get("stream") else self._whole)(step, body)

    def _send(self, status, body, headers=()):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _facts(self, say, body):
        sent = sum(len(message["content"].split()) for message in body["messages"])
        usage = {"prompt_tokens": sent, "completion_tokens": len((say.text or "").split())}
        return {"model": body["model"], "usage": usage if say.usage else None}

    def _whole(self, say, body):
        self.server.closing.wait(30 if say.then == "hang" else say.pause)
        choice = {"message": {"role": "assistant", "content": say.text}, "finish_reason": say.finish_reason}
        if say.then == "done":
            self._send(200, json.dumps({"choices": [choice], **self._facts(say, body)}).encode())
        elif say.then == "error":
            self._send(200, b'{"error": {"message": "Overloaded."}}')

    def _event(self, **event):
        self.wfile.write(_encoded(**event))

    def _stream(self, say, body):
        self._send(200, b": waiting\n\n", {"Content-Type": "text/event-stream"})
        self._event(choices=[{"delta": {"role": "assistant", "content": None}}])
        for word in re.findall(r"\s*\S+|\s+", say.text or ""):
            self.connection.sendall(_word_event(word))
            if say.pause and not self.server.closing.is_set():
                time.sleep(say.pause)
            if say.gate:
                say.gate.wait(30)
        if say.then == "done":
            self._event(choices=[{"delta": {}, "finish_reason": say.finish_reason}])
            self._event(choices=[], **self._facts(say, body))
            self.wfile.write(b"data: [DONE]\n\n")
        elif say.then == "error":
            self._event(error={"message": "Overloaded."})
        elif say.then == "hang":
            self.server.closing.wait(30)


class ModelStandIn(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.keys, self.steps = [], [], deque()
        self.answer = lambda body: "A reply from the stand-in."
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def script(self, *steps):
        self.steps.extend(steps)

    def next_step(self, body):
        try:
            step = self.steps.popleft()
        except IndexError:
            step = self.answer(body)
        return Say(step) if isinstance(step, str) else step

    def endpoint(self, project, **fields):
        from accounts.vault import seal
        from annotation.endpoints.models import Endpoint

        usual = {"name": "Stand-in", "model": "stand-in-1", "base_url": self.url, "sealed_key": seal(KEY)}
        return Endpoint.objects.create(project=project, **usual | fields)


@pytest.fixture
def model_server(settings):
    settings.ALLOW_PRIVATE = [ip_network("127.0.0.1/32")]
    with ModelStandIn() as server:
        yield server
