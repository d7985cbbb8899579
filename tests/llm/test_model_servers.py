"""The client against servers that refuse, think, filter and count as the real services do."""

import json
import logging
import re
import unicodedata
from decimal import Decimal
from pathlib import Path

import pytest

from annotation.llm.endpoints.capabilities import fits_strict
from annotation.llm.endpoints.client import (
    ModelFailure,
    Retraction,
    Usage,
    complete,
    most_cost,
    most_usage,
    remember,
    stream,
)
from annotation.llm.endpoints.connection_test import try_endpoint
from annotation.llm.endpoints.services import change_endpoint
from annotation.models.llm import Endpoint
from common import outbound
from tests.stand_ins.models import (
    AZURE_FILTER,
    BAD_KEY,
    NO_CREDIT,
    OPENROUTER_FLAGGED,
    REFUSAL,
    Fault,
    ModelStandIn,
    Raw,
    Say,
)

ASK = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "my secret"}]
AS_A_RUN = {"temperature": 0, "seed": 1, "schema": {"type": "object"}}
TONE = '{"tone": "friendly"}'


@pytest.fixture
def server(model_server):
    return model_server


def streamed(*args, **options):
    return list(stream(*args, **options))[-1]


either_way = pytest.mark.parametrize("call", [complete, streamed])


def failure_from(call, *args, **options):
    with pytest.raises(ModelFailure) as caught:
        call(*args, **options)
    return caught.value


@either_way
@pytest.mark.parametrize(
    ("service", "refusals", "left_out", "limit"),
    [
        ("openai", 0, (), "max_tokens"),
        ("ollama", 0, (), "max_tokens"),
        ("gemini", 1, ("seed",), "max_tokens"),
        ("openai_reasoning", 2, ("temperature",), "max_completion_tokens"),
    ],
)
def test_what_a_server_refuses_is_learnt_once(server, project, call, service, refusals, left_out, limit):
    server.behave(service)
    endpoint = server.endpoint(project)
    assert call(endpoint, ASK, **AS_A_RUN).left_out == left_out
    remember(endpoint)
    assert call(Endpoint.objects.get(), ASK, max_tokens=77, **AS_A_RUN).left_out == left_out
    assert len(server.requests) == refusals + 2
    assert {name: value for name, value in server.requests[-1].items() if "max" in name} == {limit: 77}


@pytest.mark.parametrize(
    "words",
    [
        "max_tokens is too large: 9000. This model supports at most 8192 completion tokens.",
        "max_tokens: 9000 > 8192, which is the maximum allowed number of output tokens",
        "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than "
        "the `context_window` for this model",
    ],
)
def test_the_longest_reply_is_learnt(server, project, words):
    endpoint = server.endpoint(project)
    server.script(Fault(400, message=words))
    complete(endpoint, ASK, max_tokens=9000)
    assert server.requests[-1]["max_tokens"] == most_usage(endpoint, ASK, 9000).completion_tokens == 8192


@pytest.mark.parametrize(
    "fault",
    [
        Fault(400, message="Developer instruction is not enabled for models/gemma-3-27b-it"),
        Fault(
            400, message="Unsupported value: 'messages[0].role' does not support 'system' with this model."
        ),
        Fault(500, message="System role not supported"),
    ],
)
def test_a_system_message_is_never_dropped(server, project, fault):
    server.script(fault)
    complete(server.endpoint(project), ASK)
    assert server.requests[-1]["messages"] == [{"role": "user", "content": "Be brief.\n\nmy secret"}]


def test_a_schema_that_is_refused_goes_in_the_prompt(server, project):
    server.script(Fault(400, message="This response_format type is unavailable now"))
    complete(server.endpoint(project), ASK, **AS_A_RUN)
    assert server.requests[-1]["response_format"] == {"type": "json_object"}
    assert server.requests[-1]["messages"][0]["content"].endswith('{"type": "object"}')


def test_a_wrong_guess_or_a_value_out_of_range_teaches_nothing(server, project):
    endpoint = server.endpoint(project, learnt={})
    server.script(Fault(400, message="temperature must be at most 1", more={"param": "temperature"}))
    assert failure_from(complete, endpoint, ASK, temperature=2).is_fatal
    server.answer = lambda body: Fault(400, message="Unsupported: max_tokens, seed and temperature")
    assert failure_from(complete, endpoint, ASK, **AS_A_RUN).is_fatal
    assert len(server.requests) == 5
    assert endpoint.learnt == {}


def test_what_was_learnt_does_not_follow_to_another_model(server, project):
    server.behave("gemini")
    endpoint = server.endpoint(project)
    complete(endpoint, ASK, seed=1)
    change_endpoint(endpoint, actor=None, model="another")
    remember(endpoint)
    assert Endpoint.objects.get().learnt == {}


@either_way
@pytest.mark.parametrize("service", ["ollama", "gemini", "openai_reasoning"])
def test_thinking_needs_room_and_is_counted(server, project, call, service):
    server.behave(service)
    server.thinking, server.answer = 300, lambda body: "Two words"
    endpoint = server.endpoint(project)
    failure = failure_from(call, endpoint, ASK, max_tokens=100)
    assert (failure.kind, failure.usage) == ("cut_off", Usage(4, 100))
    endpoint.thinking_tokens = 300
    reply = call(endpoint, ASK, max_tokens=100)
    assert (reply.text, reply.usage, reply.has_thought) == ("Two words", Usage(4, 302), True)


def test_thinking_in_tags_is_never_shown(server, project):
    server.script("<think> They want a secret. </think>\n\nNo, sorry.")
    *pieces, reply = stream(server.endpoint(project), ASK)
    assert "".join(pieces) == reply.text == "No, sorry."


@pytest.mark.parametrize("learnt", [{}, {"starts_in_thought": True}])
@pytest.mark.parametrize("tag", ["\n</think>\n\n", "</think>", " </thinking> "])
def test_thinking_that_the_template_opened_is_held_back(server, project, learnt, tag):
    server.script(f"They want a secret.{tag}No, sorry.")
    endpoint = server.endpoint(project, learnt=learnt)
    *pieces, reply = stream(endpoint, ASK)
    assert (pieces, reply.text) == (["No,", " sorry."], "No, sorry.")
    assert endpoint.learnt == {"starts_in_thought": True}
    server.script(Say("They want a", "length"))
    assert failure_from(next, stream(endpoint, ASK)).kind == "cut_off"


def test_a_model_streams_once_a_whole_reply_has_shown_no_thinking(server, project):
    endpoint = server.endpoint(project, learnt={})
    server.script(TONE, Say("They want a", "length"), "No, sorry.", "No, sorry.")
    complete(endpoint, ASK, **AS_A_RUN)
    assert "may be only thinking" in str(failure_from(next, stream(endpoint, ASK)))
    assert list(stream(endpoint, ASK))[:-1] == ["No, sorry."]
    assert list(stream(endpoint, ASK))[:-1] == ["No,", " sorry."]


def test_a_late_tag_retracts_and_is_not_forgotten(server, project):
    endpoint, stale = server.endpoint(project), Endpoint.objects.get()
    server.script("Secret.\n</think>\n\nNo.")
    _secret, retraction, text, reply = stream(endpoint, ASK)
    assert (type(retraction), text, reply.text) == (Retraction, "No.", "No.")
    remember(endpoint)
    server.behave("gemini")
    complete(stale, ASK, seed=1)
    remember(stale)
    assert Endpoint.objects.get().learnt == {"starts_in_thought": True, "refused": ["seed"]}


@pytest.mark.parametrize(
    ("text", "options"),
    [("End with `</think>`.", {}), ("Use <think> and </think>.", {}), ('{"a": "x</think>"}', AS_A_RUN)],
)
def test_a_tag_that_is_only_quoted_stays(server, project, text, options):
    server.script(text)
    assert complete(server.endpoint(project), ASK, **options).text == text


def test_a_test_finds_thinking_that_the_template_opens(server, project):
    server.script(TONE, "Hmm.\n</think>\n\nGood morning!")
    try_endpoint(server.endpoint(project), actor=None)
    endpoint = Endpoint.objects.get()
    assert (endpoint.learnt["starts_in_thought"], endpoint.thinking_tokens) == (True, 4096)


@pytest.mark.parametrize(
    ("service", "thinking", "room"),
    [("openai", 0, 0), ("gemini", 500, 4096), ("ollama", 20, 4096), ("openai_reasoning", 0, 4096)],
)
def test_after_a_test_no_request_is_refused(server, project, service, thinking, room):
    server.behave(service)
    server.thinking, server.answer = thinking, lambda body: TONE
    notes = try_endpoint(server.endpoint(project), actor=None).notes
    assert bool(notes) == bool(room)
    endpoint = Endpoint.objects.get()
    assert endpoint.thinking_tokens == room
    server.requests.clear()
    complete(endpoint, ASK, **AS_A_RUN)
    streamed(endpoint, ASK, temperature=0.5)
    assert len(server.requests) == 2


def test_a_test_asks_again_where_thinking_left_half_a_reply(server, project):
    server.script(Say('{"to', "length", thought=126), TONE)
    (note,) = try_endpoint(server.endpoint(project, context_size=4000), actor=None).notes
    assert "now 1000 tokens" in note


def test_a_test_gives_room_to_a_model_that_thinks_only_in_chats(server, project):
    server.script(TONE, Say("", "length", thought=32), "Good morning!")
    (note,) = try_endpoint(server.endpoint(project), actor=None).notes
    assert "now 4096 tokens" in note


def test_a_test_says_what_would_go_wrong_later(server, project):
    server.script(Say("Friendly, I think.", usage=False), Say("Good", then="break"))
    trial = try_endpoint(server.endpoint(project), actor=None)
    assert trial.has_faults
    for words in ["live chat sends. The model's reply broke off", "keep to the schema", "counts no tokens"]:
        assert words in " ".join(trial.notes)


@either_way
def test_a_failure_concerns_one_request_or_the_run(server, project, call):
    endpoint = server.endpoint(project)
    overflow = "The input token count (9) exceeds the maximum number of tokens allowed (8)."
    for step, kind, is_fatal, is_billed in [
        (AZURE_FILTER, "filtered", False, False),
        (OPENROUTER_FLAGGED, "filtered", False, False),
        (Fault(400, message="Content Exists Risk"), "filtered", False, False),
        (Say("Half a", "content_filter"), "filtered", False, True),
        (REFUSAL, "declined", False, True),
        (Fault(400, message=overflow), "too_long", False, False),
        (Fault(500, message="Conversation roles must alternate user/assistant"), "turn_order", False, False),
        (BAD_KEY, "key", True, False),
        (Fault(400, message="API key not valid. Please pass a valid API key."), "key", True, False),
        (NO_CREDIT, "quota", True, False),
        (Fault(402), "quota", True, False),
    ]:
        server.requests.clear()
        server.script(step)
        failure = failure_from(call, endpoint, ASK)
        assert (failure.kind, failure.is_fatal, failure.is_about_request) == (kind, is_fatal, not is_fatal)
        assert bool(failure.usage.total_tokens) == is_billed
        assert len(server.requests) == 1


@pytest.mark.parametrize(("values", "fits"), [(1000, True), (1001, False)])
def test_a_schema_fits_where_openai_takes_it(server, project, values, fits):
    server.behave("openai")
    schema = {"type": "object", "properties": {"a": {"enum": list(range(values))}}}
    assert fits_strict(schema) == fits
    if fits:
        assert complete(server.endpoint(project), ASK, schema=schema).text
    else:
        assert failure_from(complete, server.endpoint(project), ASK, schema=schema).kind == "schema"


@pytest.mark.parametrize("text", ["|1|2|\n" * 200, "龘靐齉" * 200, "🧑‍🔬" * 200, "㍿ﷺ" * 200, ""], ids=len)
def test_the_bound_holds_at_a_token_a_byte(server, project, text):
    server.count = lambda text: len(unicodedata.normalize("NFKC", text).encode())
    server.thinking, server.answer = 90, lambda body: "ten bytes."
    endpoint = server.endpoint(project, input_price=2, output_price=10, thinking_tokens=90)
    messages = [{"role": "user", "content": text or "?"}]
    usage = complete(endpoint, messages, max_tokens=10).usage
    assert usage.completion_tokens == 100
    billed = Decimal(2 * usage.prompt_tokens + 10 * 100) / 10**6
    assert billed <= most_cost(endpoint, messages, 10) <= billed + Decimal("0.0001")


def test_a_table_of_numbers_is_not_sent_past_the_context(server, project):
    table = [{"role": "user", "content": "|12|0.5|\n" * 100}]
    endpoint = server.endpoint(project, context_size=500)
    assert failure_from(complete, endpoint, table, max_tokens=10).kind == "too_long"
    assert not server.requests


def test_a_call_that_may_have_run_unseen_costs_its_bound(server, project):
    endpoint = server.endpoint(project, thinking_tokens=50)
    server.script(Say("Half a", then="break"), Say("Hi", usage=False))
    assert failure_from(streamed, endpoint, ASK).usage == most_usage(endpoint, ASK, 512)
    assert complete(endpoint, ASK).usage == most_usage(endpoint, ASK, 512)


def test_a_server_that_passes_the_bound_widens_it(server, project):
    endpoint = server.endpoint(project)
    usage = {"prompt_tokens": 700, "completion_tokens": 5, "total_tokens": 1000}
    server.script(Raw(json.dumps({"choices": [{"message": {"content": "Hi"}}], "usage": usage}).encode()))
    complete(endpoint, ASK, max_tokens=10)
    most = most_usage(endpoint, ASK, 10)
    assert most.prompt_tokens >= 700
    assert most.completion_tokens >= 300
    complete(endpoint, ASK, max_tokens=10)
    assert server.requests[-1]["max_tokens"] == 10


def test_nothing_comes_from_the_environment_or_goes_to_the_log(server, project, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    with ModelStandIn() as other:
        for name in ["OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY"]:
            monkeypatch.setenv(name, other.url)
        for name in ["NO_PROXY", "no_proxy"]:
            monkeypatch.setenv(name, "")
        for name in ["OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"]:
            monkeypatch.setenv(name, "the-operators")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: the-operators")
        complete(server.endpoint(project, sealed_key=""), ASK)
    assert not other.requests
    assert server.keys == [None]
    assert "the-operators" not in str(server.headers)
    assert "secret" not in caplog.text


def test_neither_a_redirect_nor_a_name_leads_past_the_guard(server, project, settings, monkeypatch):
    with ModelStandIn() as other:
        server.script(Fault(307, headers={"Location": f"{other.url}/chat/completions"}))
        assert "another address" in str(failure_from(complete, server.endpoint(project), ASK))
        settings.ALLOW_PRIVATE = []
        monkeypatch.setattr(outbound, "resolve", lambda host, port: ["127.0.0.1"])
        named = server.endpoint(project, name="Named", base_url=f"http://model.invalid:{other.server_port}")
        assert "private address" in str(failure_from(complete, named, ASK))
    assert not other.requests


def test_starting_up_does_not_import_openai():
    root = Path(__file__).parents[2]
    packages = ("turnmark", "annotation", "datasets", "jobs", "accounts", "common")
    sources = [path.read_text() for each in packages for path in (root / each).rglob("*.py")]
    indents = re.findall(r"^( *)(?:import|from) openai\b", "\n".join(sources), re.MULTILINE)
    assert indents
    assert all(indents)
