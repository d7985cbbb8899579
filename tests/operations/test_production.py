"""The parts of docker-compose.yml, run as plain processes on Postgres and Redis."""

import json
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import psutil
import psycopg
import pytest
import yaml
from celery import Celery

from tests.stack import Redis, Server, wait_until
from tests.stack.server import ROOT
from tests.support.needs import missing
from turnmark.commands.serve import PARTS

pytestmark = pytest.mark.stack

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
OURS = [name for name, service in SERVICES.items() if "build" in service]
WATCHED = {
    "TURNMARK_LOG_FORMAT": "json",
    "TURNMARK_LOG_LEVEL": "INFO",
    "TURNMARK_METRICS_TOKEN": "a-token-for-these-tests",
    "TURNMARK_WEB_WORKERS": 2,
}


def compose_arguments(service):
    """The service's own, less the address: tests stay on loopback."""
    command = SERVICES[service]["command"]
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
        shared |= WATCHED
        parts = {}
        for name in OURS:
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


def logged(part):
    return [json.loads(line) for line in part.log.splitlines() if line.startswith("{")]


def has_faults(part):
    return "Traceback" in part.log or any("exception" in line for line in logged(part))


def readiness(stack):
    answer = stack.api.get(f"{stack.web.url}/readyz").raise_for_status().json()
    return answer["status"], answer["checks"]["broker"]


def test_parts_that_start_together_on_an_empty_database_do_a_job(stack):
    wait_for(stack, upload(stack, "First"), "done")
    for name in OURS:
        assert not has_faults(getattr(stack, name))


def test_compose_runs_every_part_and_each_passes_its_health_check(stack):
    assert sorted(compose_arguments(name)[1] for name in OURS) == sorted(PARTS)
    assert readiness(stack) == ("ok", "ok")
    for name in set(OURS) - {"web"}:
        _, check = SERVICES[name]["healthcheck"]["test"]
        heartbeat = getattr(stack, name).env["TURNMARK_HEARTBEAT_FILE"]
        subprocess.run(["sh", "-c", check.replace("/tmp/heartbeat", heartbeat)], check=True)


def test_postgres_accepts_composes_options(postgres):
    program, *options = SERVICES["postgres"]["command"]
    command = [postgres.find() / program, "-C", "log_error_verbosity", "-D", postgres.folder / "data"]
    assert subprocess.check_output([*command, *options], text=True) == "terse\n"


def test_the_chat_part_takes_replies(stack):
    with Celery(broker=stack.redis.url, set_as_current=False) as sender:
        task = sender.send_task("chat.reply", [0, 1], queue="chat")
    wait_until(lambda: f"{task.id}] succeeded" in stack.chat.log, "the chat worker has run the task")
    assert not has_faults(stack.chat)


def test_metrics_add_up_across_web_processes_and_outlive_them(stack):
    def answered_by():
        lines = [line for line in logged(stack.web) if line.get("route") == "unmatched"]
        return [line["process"] for line in lines]

    def ask():
        assert stack.api.get("nothing/", headers={"Connection": "close"}).status_code == 404

    ask()
    (first,) = answered_by()
    process = next(each for each in psutil.Process(stack.web.process.pid).children(True) if each.pid == first)
    process.kill()
    process.wait(60)
    ask()
    assert len(set(answered_by())) == 2
    headers = {"Authorization": f"Bearer {WATCHED['TURNMARK_METRICS_TOKEN']}"}
    text = stack.api.get(f"{stack.web.url}/metrics", headers=headers).text
    assert 'turnmark_requests_total{method="GET",route="unmatched",status="404"} 2.0' in text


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
    assert not has_faults(stack.worker)


def test_a_job_started_while_redis_is_down_runs_once_it_is_back(stack):
    stack.redis.stop()
    started = upload(stack, "During the outage")
    assert state(stack, started) == "queued"
    assert stack.web.answers()
    assert readiness(stack) == ("degraded", "cannot be reached")
    stack.redis.start()
    wait_for(stack, started, "done")
    assert readiness(stack) == ("ok", "ok")
