"""OpenTelemetry's spans and logs, as OTLP JSON or as its console exporter prints them."""

from collections.abc import Iterable, Iterator
from typing import Any

from datasets.formats.content_blocks import first_of
from datasets.formats.files.source import Source
from datasets.formats.records import Candidate, Note, Part
from datasets.formats.structured import Object, as_key, as_object, filled, objects, records, sample
from datasets.formats.traces.exports import number
from datasets.formats.traces.payloads import decoded
from datasets.formats.traces.sessions import read_sessions
from datasets.formats.traces.spans import Kind, Score, Span, seconds

_RESOURCES = ("resourceSpans", "resource_spans", "batches", "resourceLogs", "resource_logs")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "scopeLogs", "scope_logs")
# The GenAI conventions first, and then the names that instrumentation libraries gave before those.
_SESSION = [
    "gen_ai.conversation.id",
    "session.id",
    "langfuse.session.id",
    "gen_ai.session.id",
    "gcp.vertex.agent.session_id",
    "traceloop.association.properties.session_id",
    "ai.telemetry.metadata.sessionId",
]
_PERSON = ["user.id", "enduser.id", "langfuse.user.id", "ai.telemetry.metadata.userId"]
_INPUT = [
    "gen_ai.input.messages",
    "gen_ai.tool.call.arguments",
    "gen_ai.prompt",
    "ai.prompt.messages",
    "ai.prompt",
    "ai.toolCall.args",
    "langfuse.observation.input",
    "gcp.vertex.agent.tool_call_args",
    "gcp.vertex.agent.llm_request",
    "traceloop.entity.input",
    "input.value",
]
_OUTPUT = [
    "gen_ai.output.messages",
    "gen_ai.tool.call.result",
    "gen_ai.completion",
    "ai.response.text",
    "ai.response.toolCalls",
    "ai.toolCall.result",
    "langfuse.observation.output",
    "gcp.vertex.agent.tool_response",
    "gcp.vertex.agent.llm_response",
    "traceloop.entity.output",
    "output.value",
]
_MODEL = ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "ai.model.id")
_KIND_KEYS = ("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "llm.request.type")
_KINDS: dict[str, Kind] = {
    "execute_tool": "tool",
    "tool": "tool",
    "invoke_agent": "agent",
    "agent": "agent",
    "embeddings": "other",
    "embedding": "other",
}
_EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}


def recognises(source: Source) -> bool:
    return any(_is_otlp(record) or _is_printed(record) for record in sample(source))


def read(source: Source) -> Iterator[Candidate | Note]:
    return records(source)


def join(parts: Iterable[Part]) -> Iterator[Candidate | Note]:
    return read_sessions(parts, _parse, "opentelemetry")


def _is_otlp(record: Object) -> bool:
    found = first_of(record, *_RESOURCES)
    return isinstance(found, list) and any(as_object(each).keys() & {"resource", *_SCOPES} for each in found)


def _is_printed(record: Object) -> bool:
    return "attributes" in record and "trace_id" in as_object(record.get("context"))


def _parse(record: Object, place: str) -> Iterator[Span | Score]:
    if _is_printed(record):
        yield from _span(record | record["context"], {}, place)
    for resource in objects(first_of(record, *_RESOURCES), "resourceSpans"):
        shared = _attributes(as_object(resource.get("resource")).get("attributes"))
        for scope in objects(first_of(resource, *_SCOPES), "scopeSpans"):
            for span in objects(scope.get("spans"), "spans"):
                yield from _span(span, shared, place)
            for log in objects(first_of(scope, "logRecords", "log_records"), "logRecords"):
                yield from _event(log, *_ids(log, place))


def _ids(item: Object, place: str) -> tuple[str, str]:
    trace = as_key(first_of(item, "traceId", "trace_id")) or place
    return as_key(first_of(item, "spanId", "span_id")) or f"{place}.{id(item)}", trace


def _span(span: Object, shared: Object, place: str) -> Iterator[Span | Score]:
    own_id, trace = _ids(span, place)
    fields = shared | _attributes(span.get("attributes"))
    found = _from_attributes(fields, own_id, trace)
    found.parent = as_key(first_of(span, "parentSpanId", "parent_span_id", "parent_id"))
    found.name = as_key(
        first_of(fields, "gen_ai.tool.name", "ai.toolCall.name", "tool.name") or span.get("name")
    )
    found.time = seconds(first_of(span, "startTimeUnixNano", "start_time_unix_nano", "start_time"))
    error = as_object(span.get("status")).get("message")
    found.meta = filled({"service": fields.get("service.name"), "error": error})
    yield found
    # Some libraries write the messages both as attributes and as events.
    for event in objects(span.get("events"), "events"):
        for part in _event(event, own_id, trace):
            if isinstance(part, Score) or not (
                (part.input and found.input) or (part.output and found.output)
            ):
                yield part


def _event(event: Object, span: str, trace: str) -> Iterator[Span | Score]:
    fields = _attributes(event.get("attributes"))
    name = str(first_of(event, "eventName", "event_name", "name") or fields.get("event.name"))
    body = as_object(decoded(_value(event.get("body")) or fields.get("gen_ai.event.content"))) or {
        key: decoded(fields[key]) for key in ("content", "message", "tool_calls") if key in fields
    }
    if name == "gen_ai.evaluation.result":
        question = as_key(fields.get("gen_ai.evaluation.name")) or "score"
        value, label = (fields.get(f"gen_ai.evaluation.score.{key}") for key in ("value", "label"))
        answers = {
            question: label if value is None else value,
            f"{question}:label": None if value is None else label,
            f"{question}:comment": fields.get("gen_ai.evaluation.explanation"),
        }
        yield from (Score(*answer, "opentelemetry", trace=trace) for answer in filled(answers).items())
        return
    part = _from_attributes(fields, span, trace)
    part.time = seconds(
        first_of(event, "timeUnixNano", "observedTimeUnixNano", "time_unix_nano", "timestamp")
    )
    if name in _EVENT_ROLES and body:
        part.input = [{"role": _EVENT_ROLES[name], "content": None} | body]
    elif name == "gen_ai.choice" and (message := body.get("message")):
        part.output = [{"role": "assistant"} | (as_object(message) or {"content": message})]
    if name in _EVENT_ROLES or name == "gen_ai.choice":
        part.kind = "model"
    if part.input or part.output:
        yield part


def _from_attributes(fields: Object, span: str, trace: str) -> Span:
    sent = _numbered(fields, "gen_ai.prompt.", "llm.input_messages.")
    received = _numbered(fields, "gen_ai.completion.", "llm.output_messages.")
    model = as_key(first_of(fields, *_MODEL))
    operation = "tool" if "ai.toolCall.name" in fields else str(first_of(fields, *_KIND_KEYS)).lower()
    is_model = model or sent or "gen_ai.input.messages" in fields or operation in ("chat", "llm")
    given = {key: value for key, value in fields.items() if value not in ("", "{}")}
    return Span(
        span,
        trace,
        session=as_key(first_of(fields, *_SESSION)),
        kind=_KINDS.get(operation, "model" if is_model else "other"),
        input=fields.get(_INPUT[0]) or [{"role": "user"} | each for each in sent] or first_of(given, *_INPUT),
        output=fields.get(_OUTPUT[0])
        or [{"role": "assistant"} | each for each in received]
        or first_of(given, *_OUTPUT),
        system=first_of(fields, "gen_ai.system_instructions", "gen_ai.system.instructions"),
        model=model,
        person=as_key(first_of(fields, *_PERSON)),
    )


def _numbered(fields: Object, *prefixes: str) -> list[Object]:
    """Messages from attributes such as gen_ai.prompt.0.content."""
    tree: Object = {}
    for key, value in fields.items():
        for prefix in prefixes:
            if key.startswith(prefix) and key[len(prefix) :][:1].isdecimal():
                path = key.removeprefix(prefix).replace(".contents.", ".content.").split(".")
                *above, last = [
                    step for step in path if step not in ("message", "message_content", "tool_call")
                ]
                node = tree
                for step in above:
                    if not isinstance(node.get(step), dict):
                        node[step] = {}
                    node = node[step]
                node.setdefault(last, value)
    found = _with_lists(tree)
    return [{"content": None} | each for each in found if isinstance(each, dict)]


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if all(key.isdecimal() for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=lambda key: (len(key), key))]
    return {key: _with_lists(value) for key, value in node.items()}


def _attributes(given: Any) -> Object:
    if isinstance(given, dict):
        return given
    return {str(each.get("key")): _value(each.get("value")) for each in objects(given, "attributes")}


def _value(value: Any) -> Any:
    """OTLP wraps each value in an object whose one key is its type."""
    if not isinstance(value, dict):
        return value
    kind, inner = next(iter(value.items()), ("", None))
    if kind.startswith("kvlist"):
        return _attributes(as_object(inner).get("values"))
    if kind.startswith("array"):
        return [_value(each) for each in objects(as_object(inner).get("values"), "values")]
    return number(inner) if kind.startswith("int") else inner
