"""Croissant metadata for a release's tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from annotation.releases.citing import bibtex
from annotation.releases.details import Details
from annotation.releases.models import Release
from annotation.releases.tables import COLUMNS, Part

_TYPES = {"string": "sc:Text", "int64": "sc:Integer", "bool": "sc:Boolean"}
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
} | {term: f"cr:{term}" for term in "recordSet field source fileObject extract column citeAs".split()}  # noqa: SIM905


def croissant(release: Release, parts: Sequence[Part], sums: Mapping[str, str]) -> dict[str, Any]:
    details = Details(**release.details)
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": release.stem,
        "alternateName": release.name,
        "description": details.description or release.name,
        "version": release.version,
        "license": details.licence_url or "LICENSE.txt",
        "citeAs": bibtex(release),
        "distribution": [
            {
                "@type": "cr:FileObject",
                "@id": f"{part.name}-file",
                "contentUrl": part.path,
                "encodingFormat": "application/x-parquet",
                "sha256": sums[part.path],
            }
            for part in parts
        ],
        "recordSet": [{"@type": "cr:RecordSet", "@id": part.name, "field": _fields(part)} for part in parts],
    }


def _fields(part: Part) -> list[dict[str, Any]]:
    return [
        {
            "@type": "cr:Field",
            "@id": f"{part.name}/{name}",
            "description": meaning,
            "dataType": _TYPES[kind],
            "source": {"fileObject": {"@id": f"{part.name}-file"}, "extract": {"column": name}},
        }
        for name, kind, meaning in COLUMNS[part.table]
    ]
