"""What scripts/test runs: every test on SQLite, and beside that the database tests again on Postgres."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.stack.server import ROOT
from tests.stack.services import Postgres, Redis, find_chromium

NO_TESTS = 5
# These run no test, or need the terminal to themselves.
ONE_PASS = {
    "-h",
    "--help",
    "-V",
    "--version",
    "--co",
    "--collect-only",
    "--fixtures",
    "--markers",
    "--pdb",
    "--trace",
}


def main(arguments):
    arguments = enter_checkout(arguments)
    own_postgres = os.environ.pop("TEST_DATABASE_URL", "")
    missing = missing_services(has_postgres=bool(own_postgres))
    if missing and os.environ.get("CI"):
        say(f"Error: CI must not skip, and this is not installed: {', '.join(missing)}.")
        return 1
    with ExitStack() as stack:
        second = None
        if "Postgres" not in missing and not ONE_PASS.intersection(arguments):
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="turnmark-pass-")))
            url = own_postgres or stack.enter_context(Postgres()).url
            second = start_postgres_pass(stack, arguments, url, scratch)
        first_env = os.environ | {"TEST_PASS": "first" if second else ""}
        codes = {"SQLite": start_pytest(stack, arguments, env=first_env).wait()}
        if second:
            if second.poll() is None:
                say("Waiting for the database tests on Postgres.")
            if second.wait() != NO_TESTS:
                codes["Postgres"] = second.returncode
                print(
                    f"\nOn Postgres, and with whole servers:\n{(scratch / 'output').read_text()}",
                    flush=True,
                )
                if codes["SQLite"] == NO_TESTS:
                    del codes["SQLite"]
    for name in missing:
        say(f"Skipped the tests that need {name}, which is not installed.")
    say(", ".join(f"{name}: {verdict(code)}" for name, code in codes.items()) + ".")
    failure = next(filter(None, codes.values()), 0)
    return 128 - failure if failure < 0 else failure


def verdict(code):
    return {0: "passed", NO_TESTS: "no tests ran"}.get(code, "FAILED")


def say(message):
    print(message, file=sys.stderr, flush=True)


def missing_services(has_postgres):
    found = {"Postgres": has_postgres or Postgres.find(), "Redis": Redis.find(), "Chromium": find_chromium()}
    return [name for name, path in found.items() if not path]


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


def start_postgres_pass(stack, arguments, url, scratch):
    own_files = ["-o", "cache_dir=.pytest_cache/postgres", f"--basetemp={scratch / 'tmp'}", "--junitxml="]
    env = os.environ | {"TEST_DATABASE_URL": url, "TEST_PASS": "second"}
    with (scratch / "output").open("w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        return start_pytest(stack, [*arguments, *own_files], env=env, **streams)


def start_pytest(stack, arguments, **options):
    process = subprocess.Popen([sys.executable, "-P", "-m", "pytest", *arguments], **options)
    stack.callback(end, process)
    return process


def end(process):
    """After Ctrl-C pytest is stopping its servers already, and a second interrupt would cut that short."""
    for patience, then in ((5, signal.SIGINT), (30, signal.SIGKILL)):
        try:
            process.wait(patience)
        except subprocess.TimeoutExpired:
            process.send_signal(then)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
