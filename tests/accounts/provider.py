"""A small OpenID Connect provider on loopback. It signs in whoever `person` says, with no page of its own."""

import base64
import hashlib
import json
import secrets
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

CLIENT_ID, CLIENT_SECRET = "turnmark", "a-client-secret"


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = self.signing_key = new_key()
        self.person, self.token_changes, self.grants = {}, {}, {}
        self.is_down = False
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def discovery(self):
        endpoints = {
            f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "userinfo")
        }
        algorithms = {"id_token_signing_alg_values_supported": ["ES256"]}
        return {"issuer": self.url, "jwks_uri": f"{self.url}/keys", **endpoints, **algorithms}

    def keys(self):
        return {
            "keys": [jwt.algorithms.ECAlgorithm.to_jwk(self.key.public_key(), as_dict=True) | {"kid": "1"}]
        }

    def authorize(self, asked):
        code = secrets.token_hex(8)
        self.grants[code] = asked
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def token(self, sent, authorization):
        """None unless the client, the code, its address and its PKCE verifier are all right."""
        asked = self.grants.pop(sent.get("code"), {})
        digest = hashlib.sha256(sent.get("code_verifier", "").encode()).digest()
        if (
            authorization != "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
            or asked.get("code_challenge") != base64.urlsafe_b64encode(digest).decode().rstrip("=")
            or asked["redirect_uri"] != sent["redirect_uri"]
        ):
            return None
        now = int(time.time())
        claims = {"iss": self.url, "aud": CLIENT_ID, "iat": now, "exp": now + 60, "nonce": asked["nonce"]}
        claims = {k: v for k, v in (claims | self.person | self.token_changes).items() if v is not None}
        signed = jwt.encode(claims, self.signing_key, "ES256", headers={"kid": "1"})
        return {"access_token": "access", "token_type": "Bearer", "id_token": signed}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, address = self.server, urlsplit(self.path)
        if provider.is_down:
            self.reply(503, {})
        elif address.path == "/authorization":
            self.reply(302, {}, Location=provider.authorize(dict(parse_qsl(address.query))))
        elif address.path == "/userinfo":
            self.reply(200, provider.person)
        else:
            self.reply(200, provider.keys() if address.path == "/keys" else provider.discovery())

    def do_POST(self):
        sent = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        token = self.server.token(sent, self.headers["Authorization"])
        self.reply(200 if token else 400, token or {"error": "invalid_grant"})

    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *args):
        pass
