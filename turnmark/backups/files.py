"""The stored files that rows point to, and putting a backup's in their place."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from zipfile import ZipFile

from django.conf import settings
from django.core.files import File
from django.db.models import FileField

from datasets.storage import folder_of
from datasets.stores import store
from datasets.stores.deletion import delete_on_commit
from turnmark.backups.archive import Manifest, file_entry, refuse_outside, sha256_of
from turnmark.backups.schema import Models


def stored_names(models: Models) -> set[str]:
    names: set[str] = set()
    for model in models.values():
        for field in model._meta.local_concrete_fields:
            if isinstance(field, FileField) or field.name == "stored_name":
                names.update(model._base_manager.values_list(field.name, flat=True))
    if uploads := models.get("datasets_upload"):
        for sidecars in uploads._base_manager.exclude(file="").values_list("companions", flat=True):
            names.update(stored_name for stored_name, _name in sidecars)
    return names - {""}


def owed_deletions(models: Models) -> set[str]:
    owed = models.get("datasets_oweddeletion")
    return set(owed._base_manager.values_list("name", flat=True)) if owed else set()


def delete_all_but(kept: Collection[str], names: set[str]) -> None:
    """Once the transaction commits. A name that ends in a slash is a folder's."""
    spared = {*kept, *(f"{folder_of(name)}/" for name in kept)}
    delete_on_commit(sorted(names - spared))


def refuse_rows_that_point_outside(models: Models) -> None:
    """The server would later read or delete what they name."""
    folders = models["datasets_draft"]._base_manager.exclude(folder="").values_list("folder", flat=True)
    owed = (name.removesuffix("/") for name in owed_deletions(models))
    for name in {*stored_names(models), *folders, *owed}:
        refuse_outside(name)


@contextmanager
def files_put_back(archive: ZipFile, manifest: Manifest) -> Iterator[None]:
    """If the block fails, the storage is left as it was."""
    with TemporaryDirectory(dir=settings.DATA_DIR, prefix="replaced-") as aside, ExitStack() as undo:
        for number, (name, sha256) in enumerate(manifest.files.items()):
            if store.exists(name):
                with store.open(name) as present:
                    if sha256_of(present) == sha256:
                        continue
                    present.seek(0)
                    kept = Path(aside, str(number))
                    with kept.open("wb") as copy:
                        shutil.copyfileobj(present, copy)
                undo.callback(_bring_back, name, kept)
            else:
                undo.callback(store.delete, name)
            with archive.open(file_entry(name)) as entry:
                _store(name, entry)
        yield
        undo.pop_all()


def _bring_back(name: str, kept: Path) -> None:
    with kept.open("rb") as file:
        _store(name, file)


def _store(name: str, content: IO[bytes]) -> None:
    store.delete(name)
    store.save(name, File(content))
