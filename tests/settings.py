"""Turnmark's settings on throw-away state. TEST_DATABASE_URL picks Postgres; DATABASE_URL is never used."""

import atexit
import gc
import os
import shutil
import tempfile

# Tests make short-lived objects by the million, and run side by side, where idle BLAS threads spin.
gc.set_threshold(50_000, 20, 20)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

_data = tempfile.mkdtemp(prefix="turnmark-test-")
atexit.register(shutil.rmtree, _data, ignore_errors=True)
for _name in ("REDIS_URL", "EMAIL_HOST", "TURNMARK_URL", "TURNMARK_STATIC", "TURNMARK_DB_POOL"):
    os.environ.pop(_name, None)
for _name in [name for name in os.environ if name.startswith("TURNMARK_S3_")]:
    del os.environ[_name]
# So that boto3 never asks an instance-metadata address, here or in a server that a test starts.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ.update(TURNMARK_DATA=_data, DATABASE_URL=os.environ.get("TEST_DATABASE_URL", ""))
# Nothing listens here, so no test, nor any server that one starts, can reach Prolific.
os.environ["TURNMARK_PROLIFIC_URL"] = "http://127.0.0.1:9"

from turnmark.settings import *  # noqa: E402, F403
from turnmark.settings import DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, not memory: tests of concurrency need real locks between connections.
    DATABASES["default"]["TEST"] = {"NAME": os.path.join(_data, "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
    DATABASES["default"]["CONN_MAX_AGE"] = 0
else:
    DATABASES["default"]["TEST"] = {"NAME": f"turnmark_test_{os.getpid()}"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
CELERY_BROKER_URL = "memory://"
