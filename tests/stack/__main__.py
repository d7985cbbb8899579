"""What scripts/test runs: pytest on Postgres, then on SQLite. `selection` says which tests each takes."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.stack.server import ROOT
from tests.stack.services import Postgres, Redis, find_chromium

# These run no test, run few, or need the terminal to themselves.
ONE_RUN = {"-h", "--help", "-V", "--version", "--co", "--collect-only", "--fixtures", "--markers"}
ONE_RUN |= {"--pdb", "--trace", "--quick"}
VERDICTS = {pytest.ExitCode.OK: "passed", pytest.ExitCode.NO_TESTS_COLLECTED: "no tests ran"}


def main(arguments):
    arguments = enter_checkout(arguments)
    own_postgres = os.environ.pop("TEST_DATABASE_URL", "")
    found = {"Postgres": own_postgres or Postgres.find(), "Redis": Redis.find(), "Chromium": find_chromium()}
    missing = [name for name, path in found.items() if not path]
    if missing and os.environ.get("CI"):
        sys.exit(f"Error: CI must not skip, and this is not installed: {', '.join(missing)}.")
    for name in missing:
        print(f"Skipping the tests that need {name}, which is not installed.", file=sys.stderr)
    if ONE_RUN.intersection(arguments) or "Postgres" in missing:
        return run_pytest(arguments)
    with ExitStack() as stack:
        os.environ["TEST_POSTGRES_SERVER"] = url = own_postgres or stack.enter_context(Postgres()).url
        # A cache of its own, or a test that passes on SQLite would be forgotten by --last-failed.
        on_postgres = ["--both-databases", "-o", "cache_dir=.pytest_cache/postgres", *arguments]
        codes = {
            "Postgres": run_pytest(on_postgres, TEST_DATABASE_URL=url),
            "SQLite": run_pytest(["--both-databases", *arguments]),
        }
    print(", ".join(f"{name}: {VERDICTS.get(code, 'FAILED')}" for name, code in codes.items()) + ".")
    if failures := [code for code in codes.values() if code not in VERDICTS]:
        return failures[0]
    return min(codes.values())


def enter_checkout(arguments):
    """From outside the checkout, pytest would collect the caller's folder. Paths still mean what they did."""
    if Path.cwd().is_relative_to(ROOT):
        return arguments
    arguments = [
        os.path.abspath(word) if "/" in word and os.path.exists(word.partition("::")[0]) else word
        for word in arguments
    ]
    os.chdir(ROOT)
    return arguments


def run_pytest(arguments, **variables):
    command = [sys.executable, "-P", "-m", "pytest", "-n", "auto", *arguments]
    with subprocess.Popen(command, env=os.environ | variables) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:
            # After Ctrl-C pytest is stopping its servers already, and a second interrupt would end that.
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                process.send_signal(signal.SIGINT)
                process.wait()
            raise


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
