"""`turnmark serve`: the site and its background jobs."""

import click

from turnmark.startup import require_posix

PARTS = ("web", "worker", "chat", "beat")


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free one."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--demo", is_flag=True, help="Load a demo project the first time, and print links to it.")
@click.option("--only", type=click.Choice(PARTS), multiple=True, help="Run this part alone. Repeat for more.")
def serve(port: int, host: str, demo: bool, only: tuple[str, ...]) -> None:
    """Run the site and its background jobs until Ctrl-C."""
    parts = [part for part in PARTS if part in only or not only]
    if demo and "web" not in parts:
        raise click.UsageError("--demo needs the web part.")
    require_posix()
    # Not at the top: `--help` loads this module on Windows too.
    from turnmark.server import macos, startup

    macos.make_forks_safe()
    startup.run(parts, host, port, demo=demo, shares_folder=bool(only))
