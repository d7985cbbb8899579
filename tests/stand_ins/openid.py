"""A small OpenID Connect provider on loopback. It signs in whoever `person` says, with no page of its own."""

import base64
import hashlib
import json
import secrets
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

CLIENT_ID, CLIENT_SECRET = "turnmark", "a-client-secret"


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


class Provider(ThreadingHTTPServer):
    algorithm = "ES256"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.key = self.signing_key = new_key()
        self.person, self.token_changes, self.grants = {}, {}, {}
        self.is_down = False
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def discovery(self):
        endpoints = {
            f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "userinfo")
        }
        algorithms = {"id_token_signing_alg_values_supported": [self.algorithm]}
        return {"issuer": self.issuer, "jwks_uri": f"{self.url}/keys", **endpoints, **algorithms}

    def keys(self):
        return {
            "keys": [jwt.algorithms.ECAlgorithm.to_jwk(self.key.public_key(), as_dict=True) | {"kid": "1"}]
        }

    def released(self, scope):
        return self.person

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
        claims = {"iss": self.issuer, "aud": CLIENT_ID, "iat": now, "exp": now + 60, "nonce": asked["nonce"]}
        claims = {
            k: v
            for k, v in (claims | self.released(asked["scope"]) | self.token_changes).items()
            if v is not None
        }
        signed = jwt.encode(claims, self.signing_key, self.algorithm, headers={"kid": "1"})
        return {"access_token": "access", "token_type": "Bearer", "id_token": signed}


@cache
def rsa_key():
    return rsa.generate_private_key(65537, 2048)


class Entra(Provider):
    """As Microsoft's references for ID token claims and optional claims describe it.

    It never sends `email_verified`. `email` is whatever the directory holds, or absent, and `xms_edov` comes
    only beside it. The issuer names the tenant by its id, whatever the address that was asked.
    """

    algorithm, tenant = "RS256", "aaaabbbb-0000-cccc-1111-dddd2222eeee"

    def __init__(self):
        super().__init__()
        self.issuer = f"{self.url}/{self.tenant}/v2.0"
        self.key = self.signing_key = rsa_key()

    def keys(self):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
        return {
            "keys": [
                {"kty": "RSA", "use": "sig", "kid": "1", "n": key["n"], "e": key["e"], "issuer": self.issuer}
            ]
        }

    def released(self, scope):
        withheld = {"email_verified"}
        withheld |= set() if "profile" in scope.split() else {"name", "preferred_username"}
        withheld |= set() if "email" in self.person else {"xms_edov"}
        return {"tid": self.tenant, "ver": "2.0"} | {
            k: v for k, v in self.person.items() if k not in withheld
        }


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
