"""A release's citation and licence."""

import re
from typing import Any

import yaml

from annotation.models.releases import Release
from annotation.releases.details import LICENCES, Details

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"{": r"\textbraceleft{}", "}": r"\textbraceright{}"} | {sign: f"\\{sign}" for sign in "&%$#_"}


def citation(release: Release) -> str:
    details = Details(**release.details)
    link = f" https://doi.org/{details.doi}" if details.doi else ""
    authors = "; ".join(details.authors)
    return f"{authors} ({details.year}). {release.name} (version {release.version}) [Data set].{link}"


def bibtex(release: Release) -> str:
    details = Details(**release.details)
    # Braces keep a group's name from being split into given and family names.
    authors = [_latex(name) if name.count(",") == 1 else f"{{{_latex(name)}}}" for name in details.authors]
    fields = {
        "author": " and ".join(authors),
        "title": f"{{{_latex(release.name)}}}",
        "year": details.year,
        "note": f"Data set, version {_latex(release.version)}",
        "doi": details.doi,
    }
    key = re.sub(r"\W", "_", f"{release.stem}_{release.version}")
    lines = ",\n".join(f"  {name} = {{{value}}}" for name, value in fields.items() if value)
    return f"@misc{{{key},\n{lines}\n}}\n"


def citation_file(release: Release) -> str:
    details = Details(**release.details)
    fields = {
        "cff-version": "1.2.0",
        "message": "If you use this dataset, please cite it as below.",
        "type": "dataset",
        "title": release.name,
        "version": release.version,
        "abstract": details.description,
        "authors": [author(name) for name in details.authors],
        "license": details.licence if details.licence in LICENCES else "",
        "doi": details.doi,
    }
    return as_yaml({key: value for key, value in fields.items() if value})


def licence_file(release: Release) -> str:
    details = Details(**release.details)
    if not details.licence_url:
        return details.licence_text + "\n"
    return f"{release} is licensed under {details.licence_title}.\nIts terms are at {details.licence_url}\n"


def as_yaml(data: dict[str, Any]) -> str:
    return yaml.safe_dump(data, allow_unicode=True, sort_keys=False)


def author(name: str) -> dict[str, str]:
    """A person or a group, as the Citation File Format has them."""
    family, _comma, given = (part.strip() for part in name.partition(","))
    is_person = family and given and "," not in given
    return {"family-names": family, "given-names": given} if is_person else {"name": name}


def _latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))
