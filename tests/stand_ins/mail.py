"""A mail server on loopback that holds a real SMTP conversation, and fails where it is told to."""

from email import message_from_bytes, policy
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread

import pytest

HANG_UP = "hang up"
REPLIES = {
    "greeting": "220 Ready",
    "EHLO": "250-Hello\r\n250 AUTH PLAIN",
    "AUTH": "235 2.7.0 Accepted",
    "DATA": "354 Go on",
    "QUIT": "221 Bye",
}


class MailServer(ThreadingTCPServer):
    """`faults` gives a reply by stage, or by stage and recipient. The stage after the last dot is `end`."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Conversation)
        self.faults, self.taken, self.connections = {}, [], 0
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def recipients(self):
        return [message["To"] for message in self.taken]


@pytest.fixture
def mail_server(settings):
    with MailServer() as server:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = server.server_address
        settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = "turnmark", "a-password"
        settings.EMAIL_USE_TLS = settings.EMAIL_USE_SSL = False
        yield server
        server.shutdown()


class Conversation(StreamRequestHandler):
    disable_nagle_algorithm = True
    recipient = ""

    def handle(self):
        self.server.connections += 1
        self.say(reply := self.reply_to("greeting"))
        while not reply.startswith((HANG_UP, "421", "221")) and (line := self.rfile.readline().decode()):
            stage = line[:4].upper()
            if stage == "RCPT":
                self.recipient = line.partition("<")[2].partition(">")[0]
            self.say(reply := self.reply_to(stage))
            if reply.startswith("354"):
                content = b"".join(iter(self.rfile.readline, b".\r\n"))
                reply = self.reply_to("end")
                # A server that hangs up here has often queued the message already.
                if reply.startswith(("250", HANG_UP)):
                    self.server.taken.append(message_from_bytes(content, policy=policy.default))
                self.say(reply)

    def reply_to(self, stage):
        faults = self.server.faults
        return faults.get((stage, self.recipient)) or faults.get(stage) or REPLIES.get(stage, "250 OK")

    def say(self, reply):
        if reply != HANG_UP:
            self.wfile.write(f"{reply}\r\n".encode())
