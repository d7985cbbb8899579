import json
import subprocess
import sys

import pytest

from tests.stack import Postgres, Redis
from tests.stack.server import ROOT, clean_env
from tests.support.needs import missing


@pytest.mark.stack
def test_nothing_is_lost_under_any_fault():
    if sys.platform != "linux":
        pytest.skip("The drill finds the server's processes by their Linux names.")
    for service in (Postgres, Redis):
        if not service.find():
            missing(service.__name__)
    command = [sys.executable, "-m", "bench.drill", "--short"]
    drill = subprocess.run(command, cwd=ROOT, env=clean_env(), capture_output=True, text=True)
    assert drill.returncode == 0, drill.stdout + drill.stderr
    result = json.loads(drill.stdout.splitlines()[-1])
    assert result["passed"]
    assert len(result["faults"]) == 9
