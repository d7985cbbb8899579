"""The parts of docker-compose.yml, run as plain processes on Postgres and Redis."""

import json
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import psycopg
import pytest
import yaml

from tests.needs import missing
from tests.stack import Redis, Server, wait_until
from tests.stack.server import ROOT

pytestmark = pytest.mark.stack


def compose_arguments(service):
    """The service's own, less the address: tests stay on loopback."""
    command = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"][service]["command"]
    assert command[:2] == ["turnmark", "serve"]
    return [word.replace("0.0.0.0", "127.0.0.1") for word in command[2:]]


@pytest.fixture(scope="module")
def stack(postgres, tmp_path_factory):
    if not Redis.find():
        missing("Redis")
    folder = tmp_path_factory.mktemp("compose")
    with ExitStack() as cleanup:
        redis = cleanup.enter_context(Redis())
        database_url = postgres.new_database("compose")
        shared = {"DATABASE_URL": database_url, "REDIS_URL": redis.url, "TURNMARK_DATA": folder / "data"}
        parts = {}
        for name in ("web", "worker", "beat"):
            parts[name] = Server(*compose_arguments(name), TURNMARK_HEARTBEAT_FILE=folder / name, **shared)
            cleanup.callback(parts[name].launch().close)
        for name, part in parts.items():
            wait_until(lambda: (folder / name).exists() or part.process.poll(), f"{name} is healthy")  # noqa: B023
            assert part.process.poll() is None, part.log
        web = parts["web"]
        web.run("user", "add", "lead@example.org", "--lead")
        headers = {"Authorization": f"Bearer {web.run('token', 'lead@example.org').strip()}"}
        api = httpx.Client(base_url=f"{web.url}/api/v1/", headers=headers, trust_env=False, timeout=30)
        cleanup.enter_context(api)
        project = api.post("projects/", json={"name": "Study"}).json()["id"]
        yield SimpleNamespace(**parts, redis=redis, api=api, project=project, database_url=database_url)


def upload(stack, name, conversations=1):
    lines = (json.dumps({"turns": [{"role": "user", "text": f"Chat {n}"}]}) for n in range(conversations))
    fields = {"project": stack.project, "name": name, "masking": "patterns"}
    response = stack.api.post("datasets/", data=fields, files={"file": ("chats.jsonl", "\n".join(lines))})
    return response.raise_for_status().json()


def state(stack, started):
    return stack.api.get(f"jobs/{started['job']}/").json()["state"]


def wait_for(stack, started, wanted):
    wait_until(lambda: state(stack, started) == wanted, f"the job is {wanted}")


def test_parts_that_start_together_on_an_empty_database_do_a_job(stack):
    wait_for(stack, upload(stack, "First"), "done")
    assert "Traceback" not in stack.web.log + stack.worker.log + stack.beat.log


def test_a_stuck_import_delays_no_export_and_survives_a_restart_of_the_worker(stack):
    finished = upload(stack, "Finished")
    wait_for(stack, finished, "done")
    with psycopg.connect(stack.database_url) as blocker:
        # Reads go on under this lock, and the import's first write waits.
        blocker.execute("LOCK TABLE datasets_conversation IN SHARE MODE")
        stuck = upload(stack, "Stuck", conversations=3)
        wait_for(stack, stuck, "running")
        export = stack.api.post("exports/", json={"dataset": finished["id"], "format": "jsonl"}).json()
        wait_for(stack, export, "done")
        assert state(stack, stuck) == "running"

        assert stack.worker.stop() == 0
        assert state(stack, stuck) == "queued"
    stack.worker.launch()
    wait_for(stack, stuck, "done")
    assert "Traceback" not in stack.worker.log


def test_a_job_started_while_redis_is_down_runs_once_it_is_back(stack):
    stack.redis.stop()
    started = upload(stack, "During the outage")
    assert state(stack, started) == "queued"
    assert stack.web.answers()
    stack.redis.start()
    wait_for(stack, started, "done")
