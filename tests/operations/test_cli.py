import errno
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from common.refusal import Refusal
from datasets.formats.records import UnreadableFile
from tests.stack import free_port
from tests.stack.server import TURNMARK, clean_env
from turnmark import __version__
from turnmark.cli import COMMANDS, Commands, main
from turnmark.demo import CHATS
from turnmark.startup import server_url


def turnmark(folder, *arguments, **variables):
    env = clean_env(TURNMARK_DATA=folder / "data", **variables)
    return subprocess.run([*TURNMARK, *arguments], env=env, cwd=folder, capture_output=True, text=True)


def test_help_lists_every_command_and_version_answers():
    assert all(f"\n  {name} " in CliRunner().invoke(main, ["--help"]).output for name in COMMANDS)
    assert CliRunner().invoke(main, ["--version"]).output == f"turnmark {__version__}\n"


@pytest.mark.parametrize("command", ["convert", "mask"])
def test_file_commands_load_no_django_and_make_no_data_folder(tmp_path, command):
    result = turnmark(tmp_path, command, CHATS, PYTHONPROFILEIMPORTTIME=1)
    assert result.returncode == 0
    assert " click" in result.stderr
    assert " django" not in result.stderr
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (Refusal("The batch is closed."), "The batch is closed."),
        (UnreadableFile("a.csv: It is empty."), "a.csv: It is empty."),
        (OSError(errno.EACCES, "Permission denied", "out.csv"), "out.csv: Permission denied."),
    ],
)
def test_an_expected_failure_is_one_plain_line(monkeypatch, error, message):
    @click.command()
    def fail():
        raise error

    monkeypatch.setattr(Commands, "get_command", lambda *arguments: fail)
    result = CliRunner().invoke(main, ["fail"])
    assert (result.exit_code, result.stderr) == (1, f"Error: {message}\n")


def test_a_closed_pipe_ends_a_command_quietly():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*TURNMARK, "convert", CHATS], env=clean_env(), **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_database_that_is_away_is_one_line_without_the_password(tmp_path):
    url = f"postgres://turnmark:hunter2@127.0.0.1:{free_port()}/turnmark"
    result = turnmark(tmp_path, "token", "a@example.org", DATABASE_URL=url)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert line.startswith("Error: The database at DATABASE_URL cannot be used")
    assert "hunter2" not in line


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TURNMARK_URL", "example.org"),
        ("DATABASE_URL", "db"),
        ("REDIS_URL", "x"),
        ("TURNMARK_TIME_ZONE", "Europe/Londn"),
        ("TURNMARK_JOB_WORKERS", "0"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, name, value):
    result = turnmark(tmp_path, "token", "a@example.org", **{name: value})
    assert result.stderr.startswith(f"Error: A setting is wrong: {name} must be")


def test_commands_that_start_together_on_no_database_all_succeed(tmp_path):
    env = clean_env(TURNMARK_DATA=tmp_path)
    commands = [[*TURNMARK, "user", "add", f"{name}@example.org"] for name in "abc"]
    assert [process.wait() for process in [subprocess.Popen(each, env=env) for each in commands]] == [0, 0, 0]


def test_a_python_file_in_the_working_directory_shadows_nothing(tmp_path):
    (tmp_path / "colorsys.py").write_text("raise SystemExit('shadowed')")
    code = "from turnmark.startup import load_django; load_django(); import colorsys"
    env = clean_env(TURNMARK_DATA=tmp_path / "data")
    assert subprocess.run([sys.executable, "-P", "-c", code], env=env, cwd=tmp_path).returncode == 0


def test_links_point_to_the_public_address_or_else_the_last_server(tmp_path, monkeypatch):
    monkeypatch.setenv("TURNMARK_DATA", str(tmp_path))
    assert server_url() == "http://127.0.0.1:8000"
    (tmp_path / "address").write_text("http://127.0.0.1:8123")
    assert server_url() == "http://127.0.0.1:8123"
    monkeypatch.setenv("TURNMARK_URL", "https://turnmark.example.org/")
    assert server_url() == "https://turnmark.example.org"
