"""The README.md of a Hugging Face folder. Its front matter tells `load_dataset` what is where."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import yaml

from datasets.formats.files.folders import Member
from datasets.formats.writer import WriteOptions
from datasets.formats.writers.arrow_tables import NUMBERS, TURN_FIELDS, stored_columns

# The Hub refuses a card whose licence is not on its list. These are its usual ones for data.
_HUB_LICENCES = re.compile(
    r"cc0-1\.0|cc-by(-nc)?(-sa|-nd)?-4\.0|cc-by(-nc)?(-sa)?-3\.0|mit|apache-2\.0|odbl|odc-by|pddl"
    r"|cdla-(permissive-[12]|sharing-1)\.0"
)
_ROWS = {
    "answers": "One annotator's answer to a question",
    "resolved": "The agreed answer to a question",
    "conversations": "A conversation with its turns",
}
_COLUMNS = """\
## Columns

- `conversation` is an `id` in the `conversations` config.
- `turn` counts from 0, and is null for an answer about the whole conversation.
- `value` is always text. Where `value_type` is not `text`, it is JSON, and `number` repeats a number.
- `meta`, `personas`, `contributor`, `alternatives`, `masks` and `votes` are JSON, or null when empty.
- Span offsets are Unicode code points, with the end excluded."""


@dataclass(frozen=True)
class CardPart:
    """One split of one config."""

    config: str
    columns: Sequence[str]
    split: str
    count: int
    file: Member


def card(parts: Sequence[CardPart], options: WriteOptions) -> str:
    title = " ".join(options.title.split()) or "Labelled conversations"
    head = {"pretty_name": title, **hub_licence(options.licence), "tags": ["conversations", "turnmark"]}
    sections = [f"# {title}", options.description.strip(), options.version and f"Version: {options.version}"]
    if parts:
        head |= _configs(parts)
        table = "".join(f"\n| `{p.config}` | {_ROWS[p.config]} | {p.split} | {p.count:,} |" for p in parts)
        sections += [
            f"## Contents\n\n| Config | One row is | Split | Rows |\n|---|---|---|---|{table}",
            "```python\nfrom datasets import load_dataset\n\n"
            f'data = load_dataset("path/to/this/folder", "{parts[0].config}")\n```',
            _COLUMNS,
        ]
    if options.schemes:
        sections.append("`schemes.json` holds the questions and their choices.")
    if options.licence:
        sections.append(f"## Licence\n\n{options.licence}")
    if options.citation:
        sections.append(
            "## Citation\n\n" + "\n".join(f"    {line}" for line in options.citation.splitlines())
        )
    front = yaml.safe_dump(head, sort_keys=False, width=10_000)
    return f"---\n{front}---\n\n" + "\n\n".join(filter(None, sections)) + "\n"


def fingerprint(files: Iterable[Member]) -> str:
    """For a config's description. `datasets` keys its cache on the config, and not on the files' bytes."""
    digest = hashlib.sha256("".join(file.sha256 for file in files).encode()).hexdigest()[:16]
    # Letters alone, since a run of digits can pass for a phone number in a scan.
    return f"Fingerprint {digest.translate(str.maketrans('0123456789', 'ghijklmnop'))}."


def hub_licence(name: str) -> dict[str, Any]:
    key = re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-")
    key = re.sub(r"^(odbl|odc-by|pddl)-1\.0$", r"\1", key)
    if not name:
        return {}
    return {"license": key if _HUB_LICENCES.fullmatch(key) else "other"}


def _configs(parts: Sequence[CardPart]) -> dict[str, Any]:
    configs: list[dict[str, Any]] = []
    infos = []
    for name, group in groupby(parts, lambda part: part.config):
        own = list(group)
        configs.append(
            {
                "config_name": name,
                "description": f"{_ROWS[name]}. {fingerprint(part.file for part in own)}",
                "data_files": [{"split": part.split, "path": part.file.path} for part in own],
            }
        )
        infos.append(
            {
                "config_name": name,
                "features": [_feature(column) for column in stored_columns(own[0].columns)],
                "splits": [{"name": part.split, "num_examples": part.count} for part in own],
            }
        )
    configs[0]["default"] = True
    return {"configs": configs, "dataset_info": infos}


def _feature(name: str) -> dict[str, Any]:
    if name == "turns":
        return {"name": name, "list": [_feature(field) for field in TURN_FIELDS]}
    return {"name": name, "dtype": NUMBERS.get(name, "string")}
