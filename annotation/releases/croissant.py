"""Croissant metadata for a release's tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.conf import settings
from django.urls import reverse

from annotation.models.releases import Release
from annotation.releases.citation import author, bibtex
from annotation.releases.details import Details
from annotation.releases.tables import COLUMNS, TablePart

_TYPES = {"string": "sc:Text", "int64": "sc:Integer", "bool": "sc:Boolean"}
_TERMS = """citeAs column extract field fileObject fileProperty fileSet format includes isLiveDataset
jsonPath key md5 parentField path recordSet references regex repeated replace samplingRate separator source
subField transform equivalentProperty"""
# The whole standard context, since validators warn of any other.
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
} | {term: f"cr:{term}" for term in _TERMS.split()}


def croissant(release: Release, parts: Sequence[TablePart], sums: Mapping[str, str]) -> dict[str, Any]:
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
        "url": _url(release, details),
        "creator": [_creator(name) for name in details.authors],
        # A year is an ISO 8601 date, and the day of building would make the same data give other bytes.
        "datePublished": str(details.year),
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


def _url(release: Release, details: Details) -> str:
    """Not the public page, whose address is a secret until a lead gives it out."""
    if details.doi:
        return f"https://doi.org/{details.doi}"
    if settings.PUBLIC_URL:
        return settings.PUBLIC_URL + reverse("releases:list", args=[release.project_id])
    return "README.md"


def _creator(name: str) -> dict[str, str]:
    if "name" in (parts := author(name)):
        return {"@type": "sc:Organization", "name": name}
    return {"@type": "sc:Person", "name": f"{parts['given-names']} {parts['family-names']}"}


def _fields(part: TablePart) -> list[dict[str, Any]]:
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
