"""DATABASE_URL and REDIS_URL. A parser's own error would quote a part of the password."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

_ESCAPING = " In a password, write / as %2F, ? as %3F and # as %23."


def database_options(url: str) -> dict[str, Any]:
    if url.startswith("sqlite://"):
        return dict(environ.Env.db_url_config(url))
    # An @ after the first slash means that the slash was in the password.
    if re.match(r"postgres(ql)?://(?![^/]*/[^?]*@)", url):
        with suppress(ValueError):
            options = dict(environ.Env.db_url_config(url))
            if options["NAME"] or options.get("OPTIONS", {}).get("service"):
                return options
    raise _refusal("DATABASE_URL", url, "postgres://USER:PASSWORD@HOST/NAME")


def checked_redis_url(url: str) -> str:
    if not url or url.startswith("redis+socket://"):
        return url
    with suppress(ValueError):
        if re.fullmatch(r"rediss?://[^/?#]*(/\d*)?(\?[^@]*)?", url) and urlsplit(url).port != 0:
            return url
    raise _refusal("REDIS_URL", url, "redis://HOST:6379/0")


def _refusal(name: str, url: str, example: str) -> ImproperlyConfigured:
    has_password = re.search(r"://[^/]*:.*@", url)
    return ImproperlyConfigured(f"{name} must be like {example}.{_ESCAPING if has_password else ''}")
