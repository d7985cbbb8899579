"""Collects hashed, compressed static files, when they have changed."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

import brotli
from django.conf import settings
from django.contrib.staticfiles.finders import get_finders
from django.core.management import call_command
from whitenoise.compress import Compressor

from turnmark.startup import setup_lock
from turnmark.static_storage import HashedStaticStorage

# Megabytes that come with libraries, and that no page links to.
UNUSED = ["rest_framework", "redoc", "swagger-ui-es-*", "django_htmx/ext/*"]
# Pages link only to the names that hold a hash.
HASHED = re.compile(r"\.[0-9a-f]{12}\.(?!map$)\w+$")


class QuickCompressor(Compressor):
    def should_compress(self, filename: str) -> bool:
        return bool(HASHED.search(filename)) and super().should_compress(filename)

    @staticmethod
    def compress_brotli(data: bytes) -> bytes:
        # The best quality takes seconds on the API reader's script, and the first start would wait for it.
        return brotli.compress(data, quality=11 if len(data) < 100_000 else 5)


class QuicklyCompressedStorage(HashedStaticStorage):
    def create_compressor(self, **kwargs: Any) -> Compressor:
        return QuickCompressor(**kwargs)


def collect_if_changed() -> None:
    stamp = Path(str(settings.STATIC_ROOT), ".fingerprint")
    fingerprint = _fingerprint()
    with setup_lock():
        if stamp.exists() and stamp.read_text() == fingerprint:
            return
        # Earlier hashed files stay: a page that was open through an upgrade may still ask for them.
        call_command("collectstatic", interactive=False, verbosity=0, ignore_patterns=UNUSED)
        stamp.write_text(fingerprint)


def _fingerprint() -> str:
    files = []
    for finder in get_finders():
        for name, storage in finder.list(UNUSED):
            status = os.stat(storage.path(name))
            files.append((name, status.st_size, status.st_mtime_ns))
    return hashlib.sha256(repr(sorted(files)).encode()).hexdigest()
