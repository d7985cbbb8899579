"""Real nginx with a self-signed certificate, configured from the example in docs/guides/operators.md."""

import os
import re
import shutil
import socket
import ssl
import subprocess
from urllib.parse import urlsplit

from tests.stack.server import ROOT
from tests.stack.services import Service, free_port

TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


class Nginx(Service):
    """Shares requests between `upstreams`, which are URLs. They need its `url` as their TURNMARK_URL,
    so they may also be added after it is made and before it starts."""

    def __init__(self, *upstreams):
        super().__init__()
        self.upstreams = list(upstreams)
        self.plain_port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.plain_url = f"http://127.0.0.1:{self.plain_port}"
        self.certificate = self.folder / "fullchain.pem"

    @staticmethod
    def find():
        return shutil.which("openssl") and (shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin"))

    @property
    def trust(self):
        """For a client's `verify`."""
        return ssl.create_default_context(cafile=self.certificate)

    def site(self):
        guide = (ROOT / "docs/guides/operators.md").read_text()
        (text,) = re.findall(r"```nginx\n(.*?)```", guide, re.DOTALL)
        for documented, here in {
            "server 127.0.0.1:8000;": " ".join(f"server {urlsplit(url).netloc};" for url in self.upstreams),
            "listen 80;": f"listen 127.0.0.1:{self.plain_port};",
            "listen 443 ": f"listen 127.0.0.1:{self.port} ",
            "https://turnmark.example.org": self.url,
            "/etc/ssl/turnmark": str(self.folder),
        }.items():
            assert documented in text, documented
            text = text.replace(documented, here)
        return text

    def start(self):
        if not self.certificate.exists():
            self._make_certificate()
        # As root, nginx would hand its work to a user who cannot enter this folder.
        user = "user root;" if os.geteuid() == 0 else ""
        folders = " ".join(f"{kind}_temp_path {self.folder / kind};" for kind in TEMPORARY)
        (self.folder / "nginx.conf").write_text(
            f"{user} daemon off; pid nginx.pid; error_log stderr; events {{ worker_connections 1000; }}\n"
            f"http {{ {folders}\n{self.site()} }}"
        )
        self._launch([self.find(), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"])
        return self.wait_until_ready()

    def answers(self):
        try:
            socket.create_connection(("127.0.0.1", self.port), timeout=2).close()
        except OSError:
            return False
        return True

    def _make_certificate(self):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=t "
            "-addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
        )
        subprocess.run(command.split(), cwd=self.folder, check=True, capture_output=True)
