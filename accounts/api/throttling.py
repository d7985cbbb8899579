"""A limit on each token's requests a minute. It asks nothing of the database, and fails open.

DRF's SimpleRateThrottle rewrites a list of the minute's requests without a lock. On Django's file cache, four
processes let 261 requests through a limit of 200, and at half the default limit each request cost 18 ms.
"""

import fcntl
import logging
import math
import os
import struct
import time
from functools import cache
from typing import Any

from django.conf import settings
from rest_framework.exceptions import Throttled
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from accounts.models import ApiToken

logger = logging.getLogger(__name__)

WINDOW_SECONDS = 60
# After a failure, so that a dead Redis costs one short wait and not one for each request.
REST_SECONDS = 10
_RECORD = struct.Struct("dq")


class TokenThrottle(BaseThrottle):
    resting_until = 0.0

    def allow_request(self, request: Request, view: Any) -> bool:
        token, limit = request.auth, settings.RATE_LIMIT
        if not limit or not isinstance(token, ApiToken) or time.monotonic() < TokenThrottle.resting_until:
            return True
        try:
            count, seconds_left = (_count_in_redis if settings.REDIS_URL else _count_in_file)(token.pk)
        except Exception as error:
            TokenThrottle.resting_until = time.monotonic() + REST_SECONDS
            logger.warning("Rate limits are off for now: nothing can be counted (%s).", type(error).__name__)
            return True
        if count > limit:
            detail = f"This token may make {limit:,} requests a minute."
            raise Throttled(max(math.ceil(seconds_left), 1), detail)
        return True


@cache
def impatient_redis(url: str) -> Any:
    from redis import Redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    url = url.replace("redis+socket://", "unix://").replace("virtual_host=", "db=")
    return Redis.from_url(url, socket_timeout=0.25, socket_connect_timeout=0.25, retry=Retry(NoBackoff(), 0))


def _count_in_redis(token_id: int) -> tuple[int, float]:
    key = f"turnmark:rate:{token_id}"
    steps = impatient_redis(settings.REDIS_URL).pipeline()
    _, count, milliseconds = steps.set(key, 0, ex=WINDOW_SECONDS, nx=True).incr(key).pttl(key).execute()
    return count, milliseconds / 1000


def _count_in_file(token_id: int) -> tuple[int, float]:
    """One record a token, in a file that the web processes share."""
    file = os.open(settings.DATA_DIR / "rate-limits", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(file, fcntl.LOCK_EX)
        now, place = time.time(), token_id * _RECORD.size
        began, count = _RECORD.unpack(os.pread(file, _RECORD.size, place).ljust(_RECORD.size, b"\0"))
        if not 0 <= now - began < WINDOW_SECONDS:
            began, count = now, 0
        os.pwrite(file, _RECORD.pack(began, count + 1), place)
    finally:
        os.close(file)
    return count + 1, began + WINDOW_SECONDS - now
