"""Finds Turnmark's apps, in a checkout or in a wheel, for Turnmark's own processes only."""

import os
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
IS_CHECKOUT = not (PACKAGE / "_apps").is_dir()
APPS_ROOT = PACKAGE.parent if IS_CHECKOUT else PACKAGE / "_apps"


def prepare() -> None:
    # First on the path, or Hugging Face's `datasets` would shadow ours.
    if sys.path[:1] != [str(APPS_ROOT)]:
        sys.path.insert(0, str(APPS_ROOT))
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "turnmark.settings")
    # Idle BLAS threads spin, and would take the cores from the web processes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def data_dir() -> Path:
    default = APPS_ROOT / "data" if IS_CHECKOUT else Path.home() / ".turnmark"
    return Path(os.environ.get("TURNMARK_DATA") or default).expanduser().resolve()
