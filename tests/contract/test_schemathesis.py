"""schemathesis tries every operation of the OpenAPI schema, in this process, on a real project.

CONTRACT_EXAMPLES and CONTRACT_SEED make the long form, and CONTRACT_PATHS narrows it by a regular expression.
"""

import os
import re
import socket
import sys
import traceback
from collections import Counter
from contextlib import closing

import pytest
from django.core import signals
from django.core.handlers.wsgi import WSGIHandler
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable

from accounts.tokens import issue_token
from tests.support.routes import World, all_routes

EXAMPLES = int(os.environ.get("CONTRACT_EXAMPLES", 3))
SEED = int(os.environ.get("CONTRACT_SEED", 1))
PATHS = os.environ.get("CONTRACT_PATHS", "")
# Fields and filters that name an object, and its kind in `World.ids`.
REFERENCES = {
    "project": "projects",
    "dataset": "datasets",
    "batch": "batches",
    "dispute": "disputes",
    "conversation": "conversations",
    "scheme": "schemes",
    "question": "questions",
}

pytestmark = pytest.mark.one_database


@pytest.fixture
def world(project, lead):
    return World(project, lead)


@pytest.fixture
def crashes(world, monkeypatch):
    """Readies the process for calls that can reach nothing outside it. Gives the tracebacks of 500s."""

    def refuse(*args, **options):
        raise ConnectionRefusedError

    def note(**_):
        seen.append("".join(traceback.format_exception(sys.exception(), limit=-5)))

    seen = []
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    signals.got_request_exception.connect(note)
    # As Django's test client does, or each request would end the test's transaction. That client
    # connects them again, so this comes after the world is made.
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield seen
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)
    signals.got_request_exception.disconnect(note)


class Closing(WSGIHandler):
    """A server closes each response, and with it the request's files. Schemathesis does not."""

    def __call__(self, environ, start_response):
        with closing(super().__call__(environ, start_response)) as response:
            return list(response)


def real_addresses(world):
    """By the schema's paths with their parameters' names left out."""
    routes = [(name, path) for name, path in all_routes() if name.startswith("api:")]
    return {"/" + re.sub("<.*?>", "{}", path): world.address(name, path) for name, path in routes}


def aim(case, world, addresses, *, with_references):
    """Made-up ids would only ever find a 404."""
    template = case.operation.path
    address = addresses[re.sub("{.*?}", "{}", template)].partition("?")[0]
    case.path_parameters = re.fullmatch(re.sub("{(.*?)}", r"(?P<\1>.+?)", template), address).groupdict()
    for part in (case.body, case.query):
        if with_references and isinstance(part, dict):
            part.update({name: world.ids[kind] for name, kind in REFERENCES.items() if name in part})


def cases_of(operation, mode):
    found = []

    @seed(SEED)
    @settings(
        max_examples=EXAMPLES,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode))
    def draw(case):
        found.append(case)

    try:
        draw()
    except Unsatisfiable:
        return []
    return found


def takes_input(operation):
    return bool(len(operation.body) or len(operation.query) or len(operation.headers))


def test_no_call_breaks_the_server_or_strays_from_the_schema(world, lead, crashes):
    import schemathesis
    from schemathesis import GenerationMode
    from schemathesis.checks import not_a_server_error
    from schemathesis.core.failures import FailureGroup
    from schemathesis.specs.openapi import checks as openapi

    checks = [
        not_a_server_error,
        openapi.status_code_conformance,
        openapi.content_type_conformance,
        openapi.response_headers_conformance,
        openapi.response_schema_conformance,
    ]
    addresses = real_addresses(world)
    # Schemathesis does not unpack replies that it gets through WSGI.
    headers = {"Authorization": f"Bearer {issue_token(lead, name='Contract')}", "Accept-Encoding": "identity"}
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema/", Closing())
    schema.config.generation.update(with_security_parameters=False)
    faults, statuses = {}, Counter()
    operations = [each.ok() for each in schema.get_all_operations()]
    for operation in (each for each in operations if re.search(PATHS, each.path)):
        if takes_input(operation):
            cases = [case for mode in GenerationMode for case in cases_of(operation, mode)]
        else:
            cases = [operation.Case()]
        assert cases, operation.label
        for number, case in enumerate(cases):
            aim(case, world, addresses, with_references=number % 4 != 3)
            # Each call finds the same world.
            with transaction.atomic():
                response = case.call(headers=headers)
                transaction.set_rollback(True)
            statuses[response.status_code // 100] += 1
            try:
                case.validate_response(response, checks=checks)
            except FailureGroup as group:
                for failure in group.exceptions:
                    cause = crashes[-1] if response.status_code == 500 and crashes else failure.message
                    sent = f"query {case.query!r:.300}, {case.media_type} {case.body!r:.300}"
                    faults.setdefault((operation.label, failure.title), f"{sent}\n{cause[-900:]}")
    print(f"{len(operations)} operations; replies by class: {dict(statuses)}")
    if faults:
        pytest.fail("\n\n".join(f"{where}: {what}" for where, what in faults.items()), pytrace=False)
    # Or the ids were not real.
    assert PATHS or statuses[2] > len(operations)
