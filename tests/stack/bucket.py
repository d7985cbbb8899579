"""A throw-away S3 server on loopback: SeaweedFS, which conda-forge has as `seaweedfs`."""

import json
import os
import random
import secrets
import shutil
import signal
import socket
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from tests.stack.services import Service

NAME = "turnmark"
PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


class Bucket(Service):
    """`variables` point a Turnmark at its one bucket, and `client` is boto3's."""

    # It would otherwise wait many seconds for its clients to leave.
    stop_signal = signal.SIGKILL

    def __init__(self):
        super().__init__()
        self._ports = dict(zip(PORTS, _free_ports(len(PORTS)), strict=True))
        self.port = self._ports["s3.port"]
        self.url = f"http://127.0.0.1:{self.port}"
        self.variables = {
            "TURNMARK_S3_BUCKET": NAME,
            "TURNMARK_S3_URL": self.url,
            "TURNMARK_S3_ACCESS_KEY": secrets.token_hex(8),
            "TURNMARK_S3_SECRET_KEY": secrets.token_hex(16),
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    @staticmethod
    def find():
        return shutil.which("weed")

    @cached_property
    def client(self):
        import boto3
        from botocore.config import Config

        return boto3.Session(*self._keys, region_name="us-east-1").client(
            "s3",
            endpoint_url=self.url,
            config=Config(retries={"total_max_attempts": 1}, proxies={}, defaults_mode="standard"),
        )

    def keys(self, prefix=""):
        """Of every object, with one entry for each version of it."""
        versions = self.client.list_object_versions(Bucket=NAME, Prefix=prefix).get("Versions", [])
        return sorted(each["Key"].removeprefix(prefix) for each in versions if not each["Key"].endswith("/"))

    def launch(self):
        """Starts it without waiting for it."""
        credentials = [dict(zip(("accessKey", "secretKey"), self._keys, strict=True))]
        identity = {"name": NAME, "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = {
            **{"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.ip.bind": "127.0.0.1"},
            **{"master.telemetry": "false", "s3.port.iceberg": 0},
            **self._ports,
            **{"dir": self.folder, "s3": "true", "s3.config": self.folder / "s3.json"},
            **{f"{part}.localSocket": self.folder / f"{part}.sock" for part in ("filer", "s3")},
            **{"master.volumeSizeLimitMB": 256, "volume.max": 100, "volume.minFreeSpace": 0},
            "master.peers": "none",
        }
        command = [self.find(), "server", *(f"-{name}={value}" for name, value in options.items())]
        # No settings of the user's, from the environment or from their home.
        self._launch(command, env={"HOME": str(self.folder), "PATH": os.defpath})
        return self

    def start(self):
        return self.launch().wait_until_ready()

    def stop(self):
        code = super().stop()
        # No option moves these.
        for name, port in self._ports.items():
            Path(f"/tmp/seaweedfs-{name.partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)
        return code

    def answers(self):
        """Once it can store: it takes requests some time before that."""
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            if not self.client.list_buckets().get("Buckets"):
                self.client.create_bucket(Bucket=NAME)
            self.client.put_object(Bucket=NAME, Key="ready", Body=bytes(4096))
            self.client.delete_object(Bucket=NAME, Key="ready")
        except (BotoCoreError, ClientError):
            return False
        return True

    @property
    def _keys(self):
        return self.variables["TURNMARK_S3_ACCESS_KEY"], self.variables["TURNMARK_S3_SECRET_KEY"]


def _free_ports(count):
    """Below the range that the system hands out, where nothing takes one while the server starts."""
    free = []
    for port in random.SystemRandom().sample(range(10_000, 30_000), 1000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            free.append(port)
        if len(free) == count:
            break
    return free
