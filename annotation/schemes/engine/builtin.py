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
    # `always` turns included options into ordinary questions, and `overrides` rewords questions by key.
    always, overrides = data.pop("always", []), data.pop("overrides", {})
    for option in always:
        del data["options"][option]
    data["questions"] = [_adapted(question, always, overrides) for question in data["questions"]]
    if overrides:
        raise ValueError(f"{path.name} overrides questions that it does not have: {', '.join(overrides)}")
    return data


def _adapted(question: dict[str, Any], always: list[str], overrides: dict[str, Any]) -> dict[str, Any]:
    """Takes the override that it uses out of `overrides`."""
    changes = overrides.pop(question["key"], {})
    adapted = question | changes
    if adapted.get("option") in always:
        del adapted["option"]
    if "choices" in changes:
        choices = {choice["key"]: choice for choice in question["choices"]}
        reworded = {key: choices[key] | words for key, words in changes["choices"].items()}
        adapted["choices"] = list((choices | reworded).values())
    if "questions" in question:
        adapted["questions"] = [_adapted(part, always, overrides) for part in question["questions"]]
    return adapted


@cache
def builtin_schemes() -> dict[str, Scheme]:
    """By key, in the order of the files' numbers. The first is the default."""
    schemes = (Scheme.model_validate(_load(path)) for path in sorted(FOLDER.glob("*.yaml")))
    return {scheme.key: scheme for scheme in schemes}
