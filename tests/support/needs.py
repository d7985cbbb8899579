import os

import pytest


def missing(what):
    """Skips a test for want of a service or a file. In CI, where everything is installed, it fails."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing, and CI must not skip")
    pytest.skip(f"{what} is not installed")
