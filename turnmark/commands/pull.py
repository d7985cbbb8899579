"""`turnmark pull`: a release from a server into a folder, checked against its manifest. No database."""

import re
import sys
from pathlib import Path

import click

_ADDRESS = re.compile(r"(https?://.+?)(?:/api/v1)?/releases/([0-9]{1,18})/?")


@click.command()
@click.argument("release")
@click.option("--url", envvar="TURNMARK_URL", show_envvar=True, help="The server, if RELEASE is an id.")
@click.option(
    "--token",
    envvar="TURNMARK_TOKEN",
    show_envvar=True,
    required=True,
    help="An API token. Prefer the variable, since others on this machine can see a command's options.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder. By default release-ID.",
)
def pull(release: str, url: str | None, token: str, output: Path | None) -> None:
    """Fetch a release, by its id or address, and check its sums. Run it again to resume."""
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    from turnmark.client import Client, NotFound, TurnmarkError, Unauthorised, Unreachable

    if address := _ADDRESS.fullmatch(release):
        url, release = address.groups()
    if not re.fullmatch(r"[0-9]{1,18}", release):
        raise click.UsageError(
            "RELEASE is an id, or an address like https://turnmark.example.org/releases/7/."
        )
    if not url:
        raise click.UsageError("Name the server with --url, or give the release's whole address.")
    folder = output or Path(f"release-{release}")
    columns = (BarColumn(), DownloadColumn(), TimeRemainingColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    try:
        with Client(url, token) as client, bar:
            task = bar.add_task("", total=None)
            files = client.pull(
                int(release), folder, on_progress=lambda done, of: bar.update(task, completed=done, total=of)
            )
    except TurnmarkError as error:
        advice = {
            Unauthorised: " The server did not accept the token. Make a new one on your Account page.",
            NotFound: f" Check that {url} has a release {release}, and that you are in its project.",
            Unreachable: "\nRun the same command again to resume.",
        }
        raise click.ClickException(f"{error}{advice.get(type(error), '')}") from None
    fetched = sum(file.was_fetched for file in files)
    click.echo(
        f"Every SHA-256 is right. Files fetched: {fetched}. Already there: {len(files) - fetched}.", err=True
    )
    click.echo(folder)
