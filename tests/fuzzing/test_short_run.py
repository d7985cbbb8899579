"""The short form of `bench.fuzz`."""

import json
import subprocess
import sys
from random import Random

import pytest

from bench.fuzz.mutations import mutate
from bench.fuzz.targets import TARGETS
from tests.stack.server import clean_env

# After the real readers come three that fail, each in a way that only a cap or the parent can see.
PROGRAM = """
import os, re, sys
from bench.fuzz.__main__ import main
main()
from bench.fuzz import running, targets
running.CPU_SECONDS, running.ADDRESS_SPACE = 0.1, 2**26
faults = [lambda _: re.match("(a+)+b", "a" * 99), lambda _: bytearray(2**27), lambda _: os.abort()]
targets.TARGETS = {str(n): targets.Target(fault, lambda: [b"x"]) for n, fault in enumerate(faults)}
sys.argv[1:] = ["--cases", "1", "--keep", "planted"]
sys.exit(main())
"""


def test_no_reader_fails_under_the_caps_and_planted_faults_do(shared, tmp_path):
    names = [name for name, target in TARGETS.items() if not target.stores]
    command = [sys.executable, "-c", PROGRAM, "--cases", "12", "--no-traps", "--keep", ".", "--only", *names]
    done = subprocess.run(command, cwd=tmp_path, env=clean_env(), capture_output=True, text=True)
    assert done.stderr == ""
    real, _planted = (json.loads(line) for line in done.stdout.splitlines() if line.startswith("{"))
    assert [path.read_text() for path in tmp_path.glob("*.txt")] == []
    assert list(real) == names
    assert sum(tally["taken"] for tally in real.values()) > 100

    found = [path.read_text().split()[0] for path in sorted(tmp_path.glob("planted/*.txt"))]
    assert (found, done.returncode) == (["TooSlow", "MemoryError", "The"], 1)


@pytest.mark.django_db
def test_what_a_damaged_file_gives_is_stored_and_exported(shared, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    target, dice = TARGETS["import"], Random(1)
    samples = target.samples()
    assert sum(target.check(mutate(dice.choice(samples), dice)) for _ in range(8)) >= 2
