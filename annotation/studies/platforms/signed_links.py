"""Prolific's secure study links, which carry a token that lasts two minutes."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from annotation.studies.platforms.prolific import Client, ProlificError

ISSUER = "https://www.prolific.com"
CLOCK_LEEWAY = 30
KEYS_LAST = 12 * 3600
# Neither an outage nor a made-up key id may cost a request for each arrival.
REFETCH_AFTER = 30


class BadLink(Exception):
    pass


class ExpiredLink(BadLink):
    pass


class OtherStudy(BadLink):
    """Its words are that study's id."""


class NoKeys(BadLink):
    pass


@dataclass
class KeySet:
    keys: dict[str, Any] = field(default_factory=dict)
    fresh_until: float = 0
    quiet_until: float = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def get(self, key_id: str) -> Any:
        is_known = key_id in self.keys
        # Whoever has an old key to go on with does not wait for another's fetch.
        if (not is_known or time.monotonic() > self.fresh_until) and self.lock.acquire(blocking=not is_known):
            try:
                if time.monotonic() > self.quiet_until:
                    self._fetch()
            finally:
                self.lock.release()
        if key_id not in self.keys:
            raise BadLink if self.keys else NoKeys
        return self.keys[key_id]

    def _fetch(self) -> None:
        import jwt

        with suppress(ProlificError, jwt.PyJWTError, AttributeError, TypeError):
            found = jwt.PyJWKSet.from_dict(Client(timeout=4, tries=1).signing_keys())
            self.keys = {str(key.key_id): key.key for key in found.keys if key.key_type == "RSA"}
            self.fresh_until = time.monotonic() + KEYS_LAST
        self.quiet_until = time.monotonic() + REFETCH_AFTER


KEY_SETS: dict[str, KeySet] = {}


def _origin(url: object) -> tuple[str, str | None, int]:
    parts = urlsplit(str(url))
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def verified_claims(token: str, our_url: str) -> dict[str, Any]:
    import jwt

    try:
        key_id = str(jwt.get_unverified_header(token).get("kid"))
        claims = jwt.decode(
            token,
            KEY_SETS.setdefault(settings.PROLIFIC_URL, KeySet()).get(key_id),
            algorithms=["RS256"],
            issuer=ISSUER,
            leeway=CLOCK_LEEWAY,
            options={"require": ["exp", "aud", "sub"], "verify_aud": False},
        )
        audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
        if _origin(our_url) not in map(_origin, audiences) or not isinstance(claims.get("prolific"), dict):
            raise BadLink
    except jwt.ExpiredSignatureError:
        raise ExpiredLink from None
    except (jwt.PyJWTError, ValueError):
        raise BadLink from None
    return claims
