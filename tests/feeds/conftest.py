import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_network

import pytest


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.received.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        if self.path == "/slow":
            server.go_on.wait(60)
        status, headers = server.replies.pop(0) if server.replies else (204, {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def receiver(settings):
    """A server on loopback, which the operator has allowed."""
    settings.ALLOW_PRIVATE = [ip_network("127.0.0.1")]
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.received, server.replies, server.go_on = [], [], threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.go_on.set()
    server.shutdown()
    server.server_close()
