"""`turnmark backup`."""

import os
import signal
from pathlib import Path

import click

from turnmark.startup import database_title, load_django


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, readable=False, path_type=Path))
def backup(file: Path) -> None:
    """Write the database and the stored files to FILE. The server may be running."""
    if str(file) == "-":
        raise click.UsageError("A backup is not written to standard output. Name a file.")
    # Not migrated: a backup made before an upgrade must be of the database as it was.
    load_django()
    from django.conf import settings

    from turnmark.backups.create import back_up

    file = file.resolve()
    if os.environ.get("TURNMARK_IN_CONTAINER") and not _is_on_a_volume(file):
        raise click.ClickException(
            f"{file} would be deleted with this container, at the next update. Write to /backups instead."
        )
    if file.exists() and not _is_replaceable(file):
        raise click.ClickException(f"{file} exists and is not a backup. Choose another name.")
    # So that a scheduler's time-out leaves no draft behind.
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        manifest = back_up(file)
    except OSError as error:
        raise click.ClickException(f"Could not back up to {file}: {error.strerror or error}.") from None
    finally:
        signal.signal(signal.SIGTERM, usual)
    click.echo(f"Backed up {database_title()} to {file}: {manifest.summary()}, bytes {file.stat().st_size:,}")
    for name in manifest.missing_files:
        click.echo(f"Left out, because it is no longer in the storage: {name}", err=True)
    if manifest.missing_files and not manifest.files:
        click.echo("No stored file was found. Check TURNMARK_DATA and the TURNMARK_S3_ variables.", err=True)
    keys = "SECRET_KEY" if os.environ.get("SECRET_KEY") else str(settings.DATA_DIR / "secret-key")
    keys += " and TURNMARK_VAULT_KEY" if settings.VAULT_KEY else ""
    click.echo(f"It holds unmasked text and is not encrypted. Keep {keys} too, in another place.", err=True)


def _is_on_a_volume(file: Path) -> bool:
    return any(folder.is_mount() for folder in file.parents[:-1])


def _is_replaceable(file: Path) -> bool:
    """A slip of the hand must not write over the database itself."""
    from zipfile import is_zipfile

    return file.is_file() and (not file.stat().st_size or is_zipfile(file))
