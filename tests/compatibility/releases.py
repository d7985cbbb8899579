"""What is kept of each release. `python -m tests.compatibility.releases` adds the present version's."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.compatibility import breaks, stored_study
from tests.stack.server import clean_env
from turnmark import __version__

KEPT = Path(__file__).with_name("kept")
TEN_YEARS = 3650


def kept_folders():
    return sorted(KEPT.iterdir())


def load(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


def run_stored_study(*arguments, **variables):
    command = [sys.executable, "-m", stored_study.__name__, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as data:
        env = clean_env(TURNMARK_DATA=data, SECRET_KEY=stored_study.SECRET_KEY, **variables)
        result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout or "null")


def _lasting(now, later):
    """The part of a reading that does not change with the clock."""
    if isinstance(now, list):
        return [_lasting(*pair) for pair in zip(now, later, strict=True)]
    if not isinstance(now, dict):
        return now
    both = ((key, value, later[key]) for key, value in now.items() if key in later)
    return {key: _lasting(a, b) for key, a, b in both if _have_one_shape(a, b)}


def _have_one_shape(now, later):
    if isinstance(now, list) and isinstance(later, list):
        return len(now) == len(later) and all(map(_have_one_shape, now, later))
    return (isinstance(now, dict) and isinstance(later, dict)) or now == later


def keep():
    folder = KEPT / __version__
    if folder.exists():
        sys.exit(f"{__version__} is kept already, and must stay as it is. Raise the version first.")
    folder.mkdir(parents=True)
    run_stored_study("make", folder)
    now, later = (run_stored_study("read", folder, days) for days in (0, TEN_YEARS))
    reading = _lasting(now, later)
    assert not list(breaks.in_data(reading, now))
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    import django

    django.setup()
    from tests.compatibility import surface

    contents = {"reading": reading, "openapi": surface.openapi(), "calls": surface.calls()}
    for name, content in (contents | {"migrations": surface.migration_sums()}).items():
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    keep()
