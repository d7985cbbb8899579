import json
import os
import subprocess

import pytest

OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


@pytest.fixture(scope="session")
def consumer(consumer_python, tmp_path_factory):
    """`consumer(script, *args)` runs a script's path or source, and gives its last printed line as JSON."""

    def run(script, *args):
        # ConvoKit and the others write settings and caches under the home folder.
        home = tmp_path_factory.mktemp("consumer")
        env = {"HOME": str(home), "PATH": os.defpath, "OPENBLAS_NUM_THREADS": "1", **OFFLINE}
        program = ["-c", script] if isinstance(script, str) else [script]
        command = [consumer_python, "-I", *program, *map(str, args)]
        done = subprocess.run(command, cwd=home, env=env, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads(done.stdout.splitlines()[-1])

    return run
