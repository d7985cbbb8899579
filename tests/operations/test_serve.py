"""`turnmark serve` as a process: what it prints, what it starts, and how it ends."""

import re
import signal
import socket
import sqlite3
from contextlib import closing

import httpx
import psutil
import pytest

from tests.stack import Server, wait_until

pytestmark = pytest.mark.stack


@pytest.fixture(scope="module")
def demo_server():
    with Server("--demo") as server:
        yield server


@pytest.fixture
def server(demo_server):
    """Running, whatever the test before did to it."""
    return demo_server if demo_server.process.poll() is None else demo_server.start()


def get(url, **options):
    return httpx.get(url, trust_env=False, follow_redirects=True, timeout=60, **options)


def links(server):
    return re.findall(r"^  (http\S+)$", server.output, re.MULTILINE)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def family(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def test_the_first_start_prints_two_links_that_work_and_little_else(server):
    sign_in, join = links(server)
    with httpx.Client(trust_env=False, follow_redirects=True, timeout=60) as lead:
        page = lead.get(sign_in)
        assert page.status_code == 200
        lead.post(sign_in, data={"csrfmiddlewaretoken": lead.cookies["turnmark_csrf"]})
        assert "Demo" in lead.get(server.url).text
    assert get(join).status_code == 200
    assert server.log.split("\n") == [
        f"Starting Turnmark, with its data in {server.data.resolve()}",
        "",
        "Press Ctrl-C to stop.",
        "",
    ]


def test_it_listens_on_loopback_with_debug_off_and_private_files(server):
    listening = [each.laddr.ip for each in psutil.Process(server.process.pid).net_connections()]
    assert listening == ["127.0.0.1"]
    assert "DEBUG" not in get(f"{server.url}/no-such-page/").text
    assert server.data.stat().st_mode & 0o077 == 0
    assert (server.data / "secret-key").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("page", ["/", "/api/v1/docs/"])
def test_static_files_are_hashed_and_cached_for_good(server, page):
    paths = re.findall(r'"(/static/[^"]+)"', get(server.url + page).text)
    assert paths
    for path in paths:
        assert "immutable" in get(server.url + path).headers["Cache-Control"]


def test_a_secret_in_a_bad_request_stays_out_of_the_log(server):
    join = links(server)[1]
    assert get(join, headers={"Host": "wrong.example.org"}).status_code == 400
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(f"GET {join}\r\n\r\n".encode())
        assert b"400" in connection.recv(100)
    assert join.split("/")[-2] not in server.log


def test_a_second_server_on_the_same_data_is_refused(server):
    result = server.attempt("serve", "--port", "0")
    assert result.returncode == 1
    assert f"already running on {server.data.resolve()}, at {server.url}" in result.stderr


def test_a_port_in_use_is_one_clear_line(server):
    other = Server()
    result = other.attempt("serve", "--port", server.port)
    other.close()
    assert result.returncode == 1
    assert result.stderr == f"Error: Port {server.port} is in use. Choose another with `serve --port N`.\n"


def test_the_supervisor_has_no_thread_or_database_for_a_fork_to_inherit(server):
    supervisor = psutil.Process(server.process.pid)
    assert supervisor.num_threads() == 1
    assert [file.path for file in supervisor.open_files() if "sqlite" in file.path] == []
    children = supervisor.children()
    assert sum(bool(child.net_connections()) for child in children) == 1
    assert not any(file.path.endswith("serve.lock") for child in children for file in child.open_files())


def test_children_that_die_are_replaced_and_the_broker_keeps_no_delivered_message(server):
    before = family(server)
    for child in psutil.Process(server.process.pid).children():
        child.kill()
    wait_until(lambda: not any(map(is_alive, before)), "the old processes are gone")
    wait_until(server.answers, "the site is back")

    def sent_and_kept():
        with closing(sqlite3.connect(server.data / "broker.sqlite3")) as broker:
            sent = broker.execute("SELECT seq FROM sqlite_sequence WHERE name = 'kombu_message'").fetchone()
            return sent[0] if sent else 0, broker.execute("SELECT count(*) FROM kombu_message").fetchone()[0]

    sent_before = sent_and_kept()[0]
    wait_until(lambda: sent_and_kept()[0] > sent_before, "beat sends a sweep")
    wait_until(lambda: sent_and_kept()[1] == 0, "a worker takes it")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_a_stop_signal_leaves_no_process(server, number):
    processes = family(server)
    server.process.send_signal(number)
    assert server.process.wait(60) == 0
    assert len(processes) >= 4
    assert not any(map(is_alive, processes))
    assert server.log.endswith("Turnmark has stopped.\n")
    assert "Traceback" not in server.log


def test_nothing_outlives_a_killed_supervisor_and_the_next_start_reuses_its_work(server):
    processes, before = family(server), links(server)
    collected_at = (server.data / "static" / "staticfiles.json").stat().st_mtime_ns
    server.process.kill()
    server.process.wait()
    wait_until(lambda: not any(map(is_alive, processes)), "the children are gone")

    sign_in, join = links(server.start())
    assert sign_in != before[0]
    assert join == before[1]
    assert (server.data / "static" / "staticfiles.json").stat().st_mtime_ns == collected_at
