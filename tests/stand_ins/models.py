"""An OpenAI-compatible server on loopback. Import the `model_server` fixture.

endpoint = model_server.endpoint(project)
model_server.script("Hello.", Fault(429, headers={"Retry-After": "2"}), Say("Half a", then="break"))
model_server.answer = lambda body: "..."    # once the script has run out
model_server.requests                       # each body received
model_server.behave("gemini")               # refuse and count as that service does
model_server.thinking = 500                 # tokens thought before each reply, out of its limit
model_server.delay, model_server.capacity   # seconds a reply; requests at once before a 429
model_server.count = len                    # the tokens of a text, which are its words by default
"""

import json
import re
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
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
    refusal: str | None = None
    thought: int = 0


@dataclass
class Fault:
    status: int
    code: str = ""
    message: str = "Something went wrong."
    headers: dict = field(default_factory=dict)
    more: dict = field(default_factory=dict)  # Further keys of the error.


@dataclass
class Raw:
    body: bytes
    content_type: str = "application/json"


AZURE_FILTER = Fault(
    400,
    "content_filter",
    "The response was filtered due to the prompt triggering Azure OpenAI's content management policy.",
    more={"param": "prompt", "innererror": {"code": "ResponsibleAIPolicyViolation"}},
)
OPENROUTER_FLAGGED = Fault(
    403,
    403,
    'stand-in-1 requires moderation on OpenAI. Your input was flagged for "harassment"',
    more={"metadata": {"reasons": ["harassment"], "flagged_input": "my secret, in the context window"}},
)
REFUSAL = Say(None, refusal="I cannot help with that.")
BAD_KEY = Fault(401, "invalid_api_key", "Incorrect API key provided.")
NO_CREDIT = Fault(429, "insufficient_quota", "You exceeded your current quota.")


def rate_limit(seconds):
    return Fault(429, "rate_limit_exceeded", "Rate limit reached.", {"Retry-After": str(seconds)})


def _limit(body):
    return body.get("max_completion_tokens") or body.get("max_tokens")


def _count_in(schema, keyword):
    if isinstance(schema, dict):
        return len(schema.get(keyword, ())) + _count_in(list(schema.values()), keyword)
    return sum(_count_in(each, keyword) for each in schema) if isinstance(schema, list) else 0


def _openai(body, sent):
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    for keyword, name, most in [("enum", "enum values", 1000), ("properties", "object properties", 5000)]:
        if (count := _count_in(schema, keyword)) > most:
            words = f"Invalid schema for response_format 'labels': Expected at most {most} {name} in total "
            return Fault(400, None, f"{words}but received {count}.", more={"param": "response_format"})
    if (_limit(body) or 0) > 16_384:
        words = f"max_tokens is too large: {_limit(body)}. This model supports at most 16384 completion "
        return Fault(400, None, f"{words}tokens.", more={"param": "max_tokens"})
    if sent > 128_000:
        return Fault(400, "context_length_exceeded", "This model's maximum context length is 128000 tokens.")
    return None


def _openai_reasoning(body, sent):
    if "max_tokens" in body:
        words = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
        return Fault(400, "unsupported_parameter", words, more={"param": "max_tokens"})
    if body.get("temperature", 1) != 1:
        words = f"'temperature' does not support {body['temperature']} with this model."
        return Fault(400, "unsupported_value", words, more={"param": "temperature"})
    return _openai(body, sent)


def _gemini(body, sent):
    if "seed" in body:
        words = 'Invalid JSON payload received. Unknown name "seed": Cannot find field.'
    elif sent > 32_768:
        words = f"The input token count ({sent}) exceeds the maximum number of tokens allowed (32768)."
    else:
        return None
    return Fault(400, 400, words, more={"status": "INVALID_ARGUMENT"})


_REFUSALS = {"openai": _openai, "openai_reasoning": _openai_reasoning, "gemini": _gemini}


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
        self.server.headers.append(dict(self.headers))
        self.server.keys.append(self.headers.get("Authorization"))
        with self.server.serving() as has_room:
            if self.path != "/v1/chat/completions":
                step = Fault(404)
            elif has_room:
                step = self.server.next_step(body)
                self.server.closing.wait(self.server.delay)
            else:
                step = rate_limit(self.server.retry_after)
        with suppress(ConnectionError):
            if isinstance(step, Fault):
                error = {"error": {"code": step.code, "message": step.message, **step.more}}
                said = [error] if self.server.service == "gemini" else error
                self._send(step.status, json.dumps(said).encode(), step.headers)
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
        sent, written = self.server.tokens_in(body), self.server.count(say.text or say.refusal or "")
        usage = {"prompt_tokens": sent, "completion_tokens": written + say.thought}
        usage["total_tokens"] = sent + written + say.thought
        if self.server.service == "gemini":
            usage["completion_tokens"] = written
        elif self.server.service == "openai_reasoning":
            usage["completion_tokens_details"] = {"reasoning_tokens": say.thought}
        return {"model": body["model"], "usage": usage if say.usage else None}

    def _asides(self, say):
        shows_thinking = say.thought and self.server.service not in ("gemini", "openai_reasoning")
        return {"refusal": say.refusal} | ({"reasoning": "Hmm. " * say.thought} if shows_thinking else {})

    def _whole(self, say, body):
        self.server.closing.wait(30 if say.then == "hang" else say.pause)
        message = {"role": "assistant", "content": say.text, **self._asides(say)}
        choice = {"message": message, "finish_reason": say.finish_reason}
        if say.then == "done":
            self._send(200, json.dumps({"choices": [choice], **self._facts(say, body)}).encode())
        elif say.then == "error":
            self._send(200, b'{"error": {"message": "Overloaded."}}')

    def _event(self, **event):
        self.wfile.write(_encoded(**event))

    def _stream(self, say, body):
        self._send(200, b": waiting\n\n", {"Content-Type": "text/event-stream"})
        self._event(choices=[{"delta": {"role": "assistant", "content": None, **self._asides(say)}}])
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
        self.headers, self.service, self.thinking = [], "", 0
        self.count = lambda text: len(text.split())
        self.delay, self.capacity, self.retry_after = 0, None, 1
        self.at_once = self.most_at_once = 0
        self._counting = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def script(self, *steps):
        self.steps.extend(steps)

    def behave(self, service):
        assert service in (*_REFUSALS, "ollama")
        self.service = service

    def tokens_in(self, body):
        return sum(self.count(message["content"]) for message in body["messages"])

    @contextmanager
    def serving(self):
        with self._counting:
            has_room = self.capacity is None or self.at_once < self.capacity
            self.at_once += has_room
            self.most_at_once = max(self.most_at_once, self.at_once)
        try:
            yield has_room
        finally:
            with self._counting:
                self.at_once -= has_room

    def _after_thinking(self, say, body):
        limit = body.get("max_tokens") if self.service == "ollama" else _limit(body)
        if limit and self.thinking >= limit:
            return Say("", "length", thought=limit)
        return replace(say, thought=self.thinking)

    def next_step(self, body):
        if self.service in _REFUSALS and (fault := _REFUSALS[self.service](body, self.tokens_in(body))):
            return fault
        try:
            step = self.steps.popleft()
        except IndexError:
            step = self.answer(body)
        step = Say(step) if isinstance(step, str) else step
        return self._after_thinking(step, body) if self.thinking and isinstance(step, Say) else step

    def endpoint(self, project, **fields):
        from annotation.models.llm import Endpoint
        from common.encryption import encrypt

        usual = {"name": "Stand-in", "model": "stand-in-1", "base_url": self.url, "sealed_key": encrypt(KEY)}
        usual["learnt"] = {"starts_in_thought": False}
        usual["is_free"] = not (fields.get("input_price") or fields.get("output_price"))
        return Endpoint.objects.create(project=project, **usual | fields)


@pytest.fixture
def model_server(settings):
    settings.ALLOW_PRIVATE = [ip_network("127.0.0.1/32")]
    with ModelStandIn() as server:
        yield server
