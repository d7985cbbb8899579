"""Secrets that are shown once and stored as a hash."""

import hashlib
import secrets


def new_secret() -> str:
    # Hex, so that a double click selects all of it and no command line takes it for a flag.
    return secrets.token_hex(20)


def hash_secret(secret: str) -> str:
    # A fast hash is enough: 160 random bits cannot be guessed.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
