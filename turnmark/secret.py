"""Random values that a data folder keeps, such as the secret key of a server that was given none."""

import os
import secrets
import tempfile
from pathlib import Path


def stored_secret(path: Path) -> str:
    if not path.exists():
        descriptor, draft = tempfile.mkstemp(dir=path.parent)
        with os.fdopen(descriptor, "w") as file:
            file.write(secrets.token_urlsafe(50))
        try:
            # A link fails if the name is taken, so processes that start together agree on one key.
            os.link(draft, path)
        except FileExistsError:
            pass
        finally:
            os.unlink(draft)
    return path.read_text().strip()
