"""`turnmark serve`: the site and its background jobs."""

import gc
import os
import signal
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import click

from turnmark.bootstrap import data_dir
from turnmark.commands.setup import ADDRESS_FILE, load_django, migrate, server_url
from turnmark.server.claims import EVERY_ADDRESS, Port, claim_data_folder
from turnmark.server.supervisor import Child, Supervisor

PARTS = ("web", "worker", "beat")
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free one."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--demo", is_flag=True, help="Load a demo project the first time, and print links to it.")
@click.option("--only", type=click.Choice(PARTS), help="Run one part, as each container does.")
def serve(port: int, host: str, demo: bool, only: str | None) -> None:
    """Run the site and its background jobs until Ctrl-C."""
    parts = [only] if only else PARTS
    if demo and "web" not in parts:
        raise click.UsageError("--demo needs the web part.")
    for number in STOP_SIGNALS:
        # Under nohup, a closed terminal must not stop the server.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    supervisor = Supervisor()
    with claim_data_folder(shared=bool(only)), suppress(KeyboardInterrupt):
        listener = Port(host, port) if "web" in parts else None
        try:
            _start(supervisor, parts, listener, demo)
            gc.freeze()  # Or the last collection would hold up the exit.
            heartbeat_file = os.environ.get("TURNMARK_HEARTBEAT_FILE")
            supervisor.watch(Path(heartbeat_file) if heartbeat_file else None)
        finally:
            _ignore_stop_signals()
            supervisor.stop()
    with suppress(OSError):  # The terminal may be gone.
        click.echo("Turnmark has stopped.", err=True)


def _start(supervisor: Supervisor, parts: Collection[str], listener: Port | None, demo: bool) -> None:
    click.echo(f"Starting Turnmark, with its data in {data_dir()}", err=True)
    pool_size = os.environ.pop("TURNMARK_DB_POOL", "")
    if listener:
        os.environ["TURNMARK_STATIC"] = os.environ.get("TURNMARK_STATIC") or str(data_dir() / "static")
        os.environ["TURNMARK_HOSTS"] = f"{os.environ.get('TURNMARK_HOSTS', '')},{listener.url_host}"
    load_django()
    migrate()

    from django.db import connection

    from turnmark.server import broker, static_files

    # The children load their code while this process does the rest, and wait to be released.
    background = _background_children(parts)
    web = _web_child(listener, pool_size) if listener else None
    for child in [*background, web] if web else background:
        supervisor.start(child)
    broker.prepare()
    if listener:
        static_files.collect_if_changed()
        (data_dir() / ADDRESS_FILE).write_text(listener.url)
    links = _demo_links() if demo else []

    for child in background:
        child.release()
    for child in background:
        child.wait_until_ready()
    if not (listener and web):
        connection.close()
        click.echo(f"Turnmark's {', '.join(parts)} is running.", err=True)
        return
    # Last, so that whoever gets an answer from /healthz finds everything ready and the links printed.
    listener.open()
    _announce(listener, links)
    connection.close()
    web.release()
    web.wait_until_ready()


def _background_children(parts: Collection[str]) -> list[Child]:
    from django.conf import settings

    from turnmark.server.broker import QUEUES

    children = [Child("beat", ["beat"])] if "beat" in parts else []
    if "worker" in parts:
        numbers = range(1, settings.JOB_WORKERS + 1)
        children += [Child(f"{queue} worker {n}", ["worker", queue]) for queue in QUEUES for n in numbers]
    return children


def _web_child(listener: Port, pool_size: str) -> Child:
    from django.conf import settings

    descriptor = listener.socket.fileno()
    env = {"TURNMARK_DB_POOL": pool_size or str(settings.WEB_THREADS)}
    return Child("web", ["web", str(descriptor)], env, pass_fds=[descriptor])


def _demo_links() -> list[tuple[str, str]]:
    from turnmark.demo import demo_links, load_demo

    load_demo()
    return demo_links()


def _announce(listener: Port, links: list[tuple[str, str]]) -> None:
    from django.conf import settings

    from accounts.models import User

    click.echo(f"Turnmark is running at {server_url()}")
    for label, path in links:
        click.echo(f"\n{label}:\n  {server_url()}{path}")
    if not User.objects.exists():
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
