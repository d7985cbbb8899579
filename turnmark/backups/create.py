"""Making a backup. It only reads, so the server can go on working."""

from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from django.utils import timezone

from annotation.exports.snapshot import read_at_one_moment
from common.refusal import Refusal
from datasets.stores import store
from turnmark import __version__
from turnmark.backups import schema
from turnmark.backups.archive import (
    MANIFEST,
    BackupTable,
    Manifest,
    add_entry,
    file_entry,
    new_archive,
    table_entry,
)
from turnmark.backups.files import stored_names
from turnmark.backups.rows import columns_of, read_rows

# Whoever read a session's key could sign in with it.
LEFT_OUT = {"django_session"}


def back_up(path: Path) -> Manifest:
    manifest = Manifest(turnmark=__version__, created_at=timezone.now())
    with new_archive(path) as archive:
        read_at_one_moment(_save(archive, manifest), meanwhile=lambda: None)
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


def _save(archive: ZipFile, manifest: Manifest) -> Iterator[None]:
    manifest.migrations = schema.applied_migrations()
    if not manifest.migrations:
        raise Refusal("The database is empty. Check TURNMARK_DATA and DATABASE_URL.")
    if unknown := schema.unknown_among(manifest.migrations):
        raise Refusal(f"A later Turnmark has migrated this database ({unknown}). Back it up with that one.")
    models = schema.models_after(manifest.migrations)
    # Files first: the snapshot keeps rows, but not a file that the server deletes meanwhile.
    for name in sorted(stored_names(models)):
        try:
            file = store.open(name)
        except FileNotFoundError:
            manifest.missing_files.append(name)
            continue
        with file:
            manifest.files[name] = add_entry(archive, file_entry(name), file.chunks(2**20))
        yield
    for table, model in sorted(models.items()):
        if table not in LEFT_OUT:
            sha256 = add_entry(archive, table_entry(table), read_rows(model))
            count = model._base_manager.count()
            manifest.tables[table] = BackupTable(columns=columns_of(model), rows=count, sha256=sha256)
        yield
    manifest.last_ids = schema.last_ids(models)
