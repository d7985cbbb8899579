"""What scripts/test runs: three passes of pytest side by side. `sharing` says which tests each takes."""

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
TITLES = {"sqlite": "SQLite", "postgres": "Postgres", "servers": "Browser and servers"}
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
        if ONE_PASS.intersection(arguments):
            return start_pytest(stack, arguments).wait()
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="turnmark-pass-")))
        os.environ["TEST_HAS_POSTGRES"] = "" if "Postgres" in missing else "1"
        first = start_pytest(stack, arguments, env=pass_env("sqlite", scratch))
        others = {"servers": start_in_background(stack, arguments, "servers", scratch)}
        if "Postgres" not in missing:
            url = own_postgres or stack.enter_context(Postgres()).url
            others["postgres"] = start_in_background(
                stack, arguments, "postgres", scratch, TEST_DATABASE_URL=url
            )
        codes = {"sqlite": first.wait()}
        for name, process in others.items():
            print(f"\n{TITLES[name]}:", flush=True)
            codes[name] = process.wait()
            print((scratch / f"{name}.txt").read_text(), end="", flush=True)
    for name in missing:
        say(f"Skipped the tests that need {name}, which is not installed.")
    say(", ".join(f"{TITLES[name]}: {verdict(code)}" for name, code in codes.items()) + ".")
    ran = [code for code in codes.values() if code != NO_TESTS] or [NO_TESTS]
    failure = next(filter(None, ran), 0)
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


def pass_env(name, scratch, **variables):
    return os.environ | {"TEST_PASS": name, "TEST_CLAIMS": str(scratch), **variables}


def start_in_background(stack, arguments, name, scratch, **variables):
    own_files = ["-o", f"cache_dir=.pytest_cache/{name}", f"--basetemp={scratch / name}", "--junitxml="]
    env = pass_env(name, scratch, **variables)
    with (scratch / f"{name}.txt").open("w") as output:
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
