"""Find people's names, and places and organisations, with the model."""

from functools import cache
from pathlib import Path

from datasets.masking.model import ensure_model
from datasets.masking.names.known import KnownNames
from datasets.masking.names.reader import NameReader, Reading

__all__ = ["KnownNames", "NameReader", "Reading", "name_reader"]


def name_reader() -> NameReader:
    """Loads the model once a process. Raises `ModelUnavailable`."""
    return _load(ensure_model())


@cache
def _load(folder: Path) -> NameReader:
    from datasets.masking.model.tagger import load_tagger

    return NameReader(load_tagger(folder))
