"""The card, the datasheet and the codebook. They are in English and hold no time of building."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from annotation.models.releases import Release
from annotation.releases.citation import as_yaml, bibtex, citation
from annotation.releases.details import DATASHEET_QUESTIONS, Details
from annotation.releases.tables import COLUMNS, TablePart
from annotation.reports.methods import methods_paragraph
from annotation.schemes.descriptions import Entry, codebook_entries
from annotation.schemes.engine import Choice, Question, Scheme
from datasets.formats.files.folders import Member
from datasets.formats.writers.huggingface_card import fingerprint, hub_licence
from datasets.models import Dataset

_MASKING = {
    "off": "The text was not masked on import.",
    "patterns": "Email addresses, phone numbers and the like were masked by patterns. Names were not sought.",
    "full": "Names were masked by a model, and email addresses, phone numbers and the like by patterns.",
}


def card(release: Release, parts: Sequence[TablePart], members: Sequence[Member]) -> str:
    """README.md, whose head tells Hugging Face where the tables are."""
    details = Details(**release.details)
    configs: dict[str, dict[str, Any]] = {}
    for part in parts:
        new = {"config_name": part.table, "default": not configs, "data_files": []}
        files = configs.setdefault(part.table, new)["data_files"]
        files.append({"split": part.split or "train", "path": part.path})
    for config in configs.values():
        paths = {file["path"] for file in config["data_files"]}
        config["description"] = fingerprint(member for member in members if member.path in paths)
    head = {"pretty_name": release.name, **hub_licence(details.licence), "configs": [*configs.values()]}
    if not details.licence_url:
        head |= {"license_name": f"{release.stem.replace('_', '-')}-licence", "license_link": "LICENSE.txt"}
    columns = [
        f"### {table}\n\n" + "\n".join(f"- `{name}`: {meaning}" for name, _kind, meaning in COLUMNS[table])
        for table in configs
    ]
    return _joined(
        f"---\n{as_yaml(head)}---",
        f"# {release}",
        details.description,
        "`data/conversations.jsonl` holds everything, one conversation a line. `tables/` holds the turns and "
        'labels as flat tables: `datasets.load_dataset(FOLDER, "turns")` loads one, and `croissant.json` '
        "describes them. `CODEBOOK.md` explains the labels, and `DATASHEET.md` says how they were made. "
        "`sha256sum -c SHA256SUMS` checks the files.",
        "## Tables",
        *columns,
        "## Licence",
        f"{details.licence_title}. See `LICENSE.txt`.",
        "## Citation",
        f"```bibtex\n{bibtex(release)}```",
    )


def methods(release: Release) -> str:
    """Labels that came with the data belong to no batch, and are answers rather than resolved labels."""
    labels = Details(**release.details).labels
    holds_others = not release.batch_id and labels != "resolved"
    return methods_paragraph(
        release.subject, other_labels=holds_others, final_labels=labels != "raw", quotes_filters=False
    )


def datasheet(
    release: Release, counts: Mapping[str, int], sources: Counter[str], methods: str, fields: str
) -> str:
    details = Details(**release.details)
    rows = [(name.replace("_", " ").capitalize(), count) for name, count in counts.items()]
    rows += [(f"Answers with the source `{source}`", count) for source, count in sorted(sources.items())]
    splits = details.splits and (
        "The aim was {}% train, {}% validation and {}% test, with the seed {}. ".format(
            *details.splits, details.seed
        )
        + "No conversation or contributor is in two splits."
    )
    answers = [
        f"## {question}\n\n{details.datasheet.get(key) or 'The authors gave no answer.'}"
        for key, question in DATASHEET_QUESTIONS.items()
    ]
    return _joined(
        f"# Datasheet for {release}",
        details.description,
        "## What does it hold?",
        "| | Count |\n|---|---:|\n" + "\n".join(f"| {name} | {count:,} |" for name, count in rows),
        splits or "",
        "## How was it gathered and labelled?",
        methods,
        "## What was done about personal data?",
        f"{_masking(release.source_dataset)} Workers appear as pseudonyms. Automatic masking misses things, "
        "and what people say can identify them without a name.",
        fields,
        *answers,
        "## How is it distributed?",
        f"Licence: {details.licence_title}. {details.licence_url}".strip(),
        f"Cite it as: {citation(release)}",
        details.contact and f"Contact: {details.contact}",
    )


def codebook(schemes: Sequence[Scheme], unknown: Sequence[str]) -> str:
    blocks = ["# Codebook"]
    for scheme in schemes:
        blocks += [f"## {scheme.title} (`{scheme.key}`, version {scheme.version})", scheme.summary]
        blocks += [scheme.citation, *_entries(codebook_entries(scheme), "###")]
    blocks += [f"Labels of the scheme `{key}` were imported without their definitions." for key in unknown]
    return _joined(*blocks, "" if schemes or unknown else "This release holds no labels.")


def _entries(entries: Sequence[Entry], heading: str) -> Iterator[str]:
    for entry in entries:
        question = entry.question
        yield f"{heading} {question.title} (`{question.key}`)"
        yield from (" · ".join(entry.rules), f"{question.prompt} {entry.how}".strip())
        yield f"{question.help}{_examples(question)}".strip()
        yield "\n".join(
            [f"- **{c.name}** (`{c.key}`): {c.definition}{_examples(c)}" for c in question.choices]
            + [f"- **{point}**: {meaning}" for point, meaning in sorted(question.points.items())]
            + [f"- {answer}: `{value}`" for answer, value in entry.values]
        )
        yield from _entries(entry.parts, heading + "#")


def _examples(about: Choice | Question) -> str:
    given = (("Example", about.example), ("Near miss", about.near_miss))
    return "".join(f" *{label}:* {text}" for label, text in given if text)


def _joined(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def _masking(dataset: Dataset) -> str:
    keeps_public = dataset.masking == "full" and not dataset.masks_public_names
    return _MASKING[dataset.masking] + (
        " The model was set to keep public figures' names." if keeps_public else ""
    )
