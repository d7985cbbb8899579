"""The `turnmark` command. Subcommands load on use, so that those without a database start fast."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from turnmark import __version__
from turnmark.bootstrap import prepare
from turnmark.startup import database_failure

# In the order of `--help`. Each is a module in turnmark.commands, and a name in it.
COMMANDS = {
    "serve": ("serve", "serve"),
    "user": ("users", "user"),
    "token": ("users", "token"),
    "import": ("import_files", "import_files"),
    "export": ("export", "export"),
    "report": ("report", "report"),
    "pull": ("pull", "pull"),
    "convert": ("convert", "convert"),
    "mask": ("mask", "mask"),
    "consensus": ("consensus", "consensus"),
    "agreement": ("agreement", "agreement"),
    "backup": ("backup", "backup"),
    "restore": ("restore", "restore"),
    "doctor": ("doctor", "doctor"),
}


class Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            # Windows gives a pipe or a file a code page, which cannot hold most of the world's labels.
            if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
                stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        prepare()
        module, name = COMMANDS[cmd_name]
        return getattr(import_module(f"turnmark.commands.{module}"), name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects.
        except Exception as error:
            if message := _plain_message(error):
                raise click.ClickException(message) from None
            raise
        return result


def _plain_message(error: Exception) -> str | None:
    """What to tell the user about a failure that is not a fault in Turnmark."""
    from common.refusal import Refusal
    from datasets.formats.records import UnreadableFile

    if isinstance(error, Refusal | UnreadableFile):
        return str(error)
    if isinstance(error, OSError):
        cause = error.strerror or str(error)
        return f"{error.filename}: {cause}." if error.filename else f"{cause}."
    if (db := sys.modules.get("django.db")) and isinstance(error, db.OperationalError | db.InterfaceError):
        return database_failure(error)
    return None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="turnmark", message="%(prog)s %(version)s")
def main() -> None:
    """Mask, label and publish conversations between people and AI."""
