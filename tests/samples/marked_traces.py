"""Small traces, for the samples of format_samples.py."""

_ASKED = [{"role": "user", "content": "Is it far?"}]
_SAID = {"role": "assistant", "content": "A mile."}


def _attributes(**fields):
    return [{"key": key.replace("_", "."), "value": {"stringValue": text}} for key, text in fields.items()]


_SPAN = {
    "traceId": "t1",
    "spanId": "a1",
    "attributes": _attributes(input_value="Is it far?", output_value="A mile.", user_id="walker"),
}
OTLP = {"resourceSpans": [{"scopeSpans": [{"spans": [_SPAN]}]}]}
LANGFUSE = {
    "id": "t1",
    "sessionId": "s1",
    "userId": "walker",
    "bookmarked": False,
    "metadata": {"plan": "Free"},
    "input": _ASKED,
    "output": _SAID,
    "scores": [{"name": "tone", "stringValue": "Curt", "authorUserId": "rater"}],
}
LANGSMITH = {
    "id": "r1",
    "run_type": "llm",
    "extra": {"metadata": {"thread_id": "s1", "user_id": "walker"}},
    "inputs": {"messages": _ASKED},
    "outputs": _SAID,
}
CALL = {"id": "c1", "session_id": "s1", "user_id": "walker", "input": _ASKED, "output": _SAID}
