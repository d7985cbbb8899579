"""Starts the parts of a server in order, and runs them until it is told to stop."""

import gc
import os
import signal
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from turnmark.bootstrap import data_dir
from turnmark.server.child import STOP_SIGNALS, Child
from turnmark.server.locks import EVERY_ADDRESS, Port, claim_data_folder
from turnmark.server.supervisor import Supervisor
from turnmark.startup import ADDRESS_FILE, load_django, migrate, server_url

# Reading a large file, or building a release, cannot pause to let a short job through.
SPARE_BULK_WORKERS = 2


def run(parts: Collection[str], host: str, port: int, *, demo: bool, shares_folder: bool) -> None:
    for number in STOP_SIGNALS:
        # Under nohup, a closed terminal must not stop the server.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    with claim_data_folder(shared=shares_folder) as claim, suppress(KeyboardInterrupt):
        listener = Port(host, port) if "web" in parts else None
        supervisor = Supervisor(claim, listener.socket) if listener else Supervisor(claim)
        try:
            _start(supervisor, parts, listener, demo)
            heartbeat_file = os.environ.get("TURNMARK_HEARTBEAT_FILE")
            supervisor.watch(Path(heartbeat_file) if heartbeat_file else None)
        finally:
            _ignore_stop_signals()
            supervisor.stop()
    with suppress(OSError):  # The terminal may be gone.
        click.echo("Turnmark has stopped.", err=True)


def _start(supervisor: Supervisor, parts: Collection[str], listener: Port | None, demo: bool) -> None:
    click.echo(f"Starting Turnmark, with its data in {data_dir()}", err=True)
    if listener:
        os.environ["TURNMARK_STATIC"] = os.environ.get("TURNMARK_STATIC") or str(data_dir() / "static")
        os.environ["TURNMARK_HOSTS"] = f"{os.environ.get('TURNMARK_HOSTS', '')},{listener.url_host}"
    # Loading makes little garbage, so collecting would only slow it.
    gc.disable()
    load_django()
    from turnmark.server import broker, peer_check

    peer_check.name_connections()
    broker.load_transport()
    background = _background_children(parts)
    web = _web_child(listener) if listener else None
    # The collector need never walk the loaded code again: forks keep sharing it, and exit is quick.
    gc.freeze()
    gc.enable()

    links, has_users = supervisor.run_in_subprocess("set-up", partial(_set_up, listener, demo))
    for child in background:
        supervisor.start(child)
    for child in background:
        child.wait_until_ready()
    if not (listener and web):
        click.echo(f"Turnmark is running: {', '.join(parts)}.", err=True)
        return
    # Last, so that whoever gets an answer from /healthz finds everything ready and the links printed.
    listener.open()
    _announce(listener, links, has_users)
    supervisor.start(web)
    web.wait_until_ready()


def _background_children(parts: Collection[str]) -> list[Child]:
    from django.conf import settings

    from turnmark.server import beat, broker, worker

    children = [Child("beat", beat.run)] if "beat" in parts else []
    if "worker" in parts:
        children += [
            Child(f"{queue} worker {number}", partial(worker.run, queue))
            for queue in broker.JOB_QUEUES
            for number in range(1, settings.JOB_WORKERS + (SPARE_BULK_WORKERS if queue == "bulk" else 0) + 1)
        ]
    if "chat" in parts:
        children.append(Child("chat worker", worker.run_chat))
    return children


def _web_child(listener: Port) -> Child:
    from turnmark.server import web

    return Child("web", partial(web.run, listener.socket), keeps=listener.socket)


def _set_up(listener: Port | None, demo: bool) -> tuple[list[tuple[str, str]], bool]:
    """Returns the demo's links, and whether anybody can sign in."""
    from django.db import connection

    from accounts.models import User
    from datasets.stores.leftovers import clear_arrivals
    from turnmark.server import broker, peer_check, static_files

    try:
        migrate()
        peer_check.refuse_to_differ()
        clear_arrivals()
        broker.prepare()
        if listener:
            static_files.collect_if_changed()
            (data_dir() / ADDRESS_FILE).write_text(listener.url)
        return _demo_links() if demo else [], User.objects.exists()
    finally:
        connection.close()


def _demo_links() -> list[tuple[str, str]]:
    from turnmark.demo import demo_links, load_demo

    load_demo()
    return demo_links()


def _announce(listener: Port, links: list[tuple[str, str]], has_users: bool) -> None:
    from django.conf import settings

    click.echo(f"Turnmark is running at {server_url()}")
    for label, path in links:
        click.echo(f"\n{label}:\n  {server_url()}{path}")
    if not has_users:
        click.echo("\nNobody can sign in yet. Add the first lead with `user add EMAIL --lead`.", err=True)
    if listener.host in EVERY_ADDRESS and not settings.PUBLIC_URL:
        click.echo("\nSet TURNMARK_URL to the address that people on other machines will use.", err=True)
    click.echo("\nPress Ctrl-C to stop.", err=True)


def _interrupt(*_: object) -> None:
    _ignore_stop_signals()
    raise KeyboardInterrupt


def _ignore_stop_signals() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
