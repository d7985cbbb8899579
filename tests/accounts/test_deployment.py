import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CHECK_AND_ASK = """
import django
from django.core.management import call_command
from django.test import Client

django.setup()
call_command("check", "--deploy", "--fail-level", "WARNING")
page = Client(SERVER_NAME="localhost").get("/sign-in/")
assert (page.status_code, page.url) == (301, "https://turnmark.example.org/sign-in/")
assert Client(SERVER_NAME="localhost").get("/api/v1/me/").status_code == 401
"""
# Stands in for pip-audit, and writes the report that is set for the file that it is given.
AUDITOR = """#!/bin/sh
case "$2" in *known-bad.txt) report=$KNOWN_BAD ;; *) report=$PINS ;; esac
while [ "$1" != --output ]; do shift; done
printf %s "$report" >"$2"
"""
CLEAN = '{"dependencies": [{"name": "a", "version": "1", "vulns": []}]}'
FLAWED = CLEAN.replace("[]", '[{"id": "X-1", "fix_versions": ["2"]}]')


def test_the_deployment_check_is_clean_with_an_https_address(tmp_path):
    variables = {
        "DJANGO_SETTINGS_MODULE": "turnmark.settings",
        "TURNMARK_DATA": str(tmp_path),
        "TURNMARK_URL": "https://turnmark.example.org",
    }
    command = [sys.executable, "-c", CHECK_AND_ASK]
    done = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "no issues (2 silenced)" in done.stdout


@pytest.mark.parametrize(
    ("known_bad", "pins", "status", "words"),
    [
        (FLAWED, CLEAN, 0, "0 known"),
        (FLAWED, FLAWED, 1, "a 1: X-1, fixed in 2"),
        (FLAWED, "", 2, "NOT AUDITED"),
        (CLEAN, CLEAN, 2, "has no advisories"),
    ],
    ids=["clean", "flawed", "unreachable", "mirror"],
)
def test_the_audit_passes_only_when_it_really_ran(tmp_path, known_bad, pins, status, words):
    (tmp_path / "pip-audit").write_text(AUDITOR)
    (tmp_path / "pip-audit").chmod(0o755)
    variables = {"PATH": f"{tmp_path}:{os.defpath}", "PYTHON": sys.executable}
    variables |= {"KNOWN_BAD": known_bad, "PINS": pins}
    done = subprocess.run([ROOT / "scripts/audit"], env=variables, capture_output=True, text=True)
    assert done.returncode == status
    assert words in done.stdout + done.stderr
