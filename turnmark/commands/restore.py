"""`turnmark restore`."""

import signal

import click

from turnmark.commands.files import regular_file
from turnmark.startup import database_title, load_django


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--replace", is_flag=True, help="Delete every project and account that the database holds now.")
def restore(file: str, replace: bool) -> None:
    """Load the backup FILE (- for standard input) into this server's database, be it SQLite or Postgres."""
    load_django()
    from annotation.models.studies import Participation
    from common.refusal import Refusal
    from turnmark import encrypted_keys
    from turnmark.backups.restore import restore_backup

    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with regular_file(file) as path:
            manifest = restore_backup(path, replace=replace)
    except Refusal as refusal:
        words = str(refusal).replace(str(path), "Standard input" if file == "-" else file)
        raise click.ClickException(f"{words} Nothing was changed.") from None
    finally:
        signal.signal(signal.SIGTERM, usual)
    made_at = f"{manifest.created_at:%Y-%m-%d %H:%M} UTC"
    click.echo(f"Restored the backup of {made_at} into {database_title()}: {manifest.summary()}")
    warnings = ["It may hold text that was erased or purged since. Repeat those erasures and purges."]
    if Participation.objects.exists():
        warnings.append(
            "The ledger does not know of payments made since. Record them before you pay anyone. "
            "No bonus can be sent for an hour."
        )
    if manifest.missing_files:
        warnings.append(f"Stored files that were gone when it was made: {len(manifest.missing_files):,}.")
    if unopened := encrypted_keys.unopened_keys():
        warnings.append(f"Stored keys that cannot be opened: {unopened}. {encrypted_keys.ADVICE}")
    for warning in warnings:
        click.echo(warning, err=True)
