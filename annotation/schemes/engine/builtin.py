"""The schemes that ship with Turnmark."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from annotation.schemes.engine.definition import Scheme

FOLDER = Path(__file__).resolve().parents[1] / "builtin"


def _load(path: Path) -> dict[str, Any]:
    data = yaml.load(path.read_bytes(), Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    # `include` puts other built-in schemes' questions first, so that each is worded in one place.
    for name in reversed(data.pop("include", [])):
        included = _load(next(FOLDER.glob(f"[0-9]-{name}.yaml")))
        data["questions"] = included["questions"] + data.get("questions", [])
        data["options"] = included.get("options", {}) | data.get("options", {})
    return data


@cache
def builtin_schemes() -> dict[str, Scheme]:
    """By key, in the order of the files' numbers. The first is the default."""
    schemes = (Scheme.model_validate(_load(path)) for path in sorted(FOLDER.glob("*.yaml")))
    return {scheme.key: scheme for scheme in schemes}
