"""Finds the stored keys that this server's secrets do not open."""

from collections import Counter

from django.apps import apps
from django.db.models import CharField, TextField

from common.encryption import CannotDecrypt, decrypt

ADVICE = (
    "Set SECRET_KEY and TURNMARK_VAULT_KEY as they were when these were saved (the default SECRET_KEY is "
    "the file secret-key in the data folder), or enter the keys again."
)


def unopened_keys() -> str:
    """How many of each kind, or nothing. A column that holds one is named `encrypted...`."""
    counts: Counter[str] = Counter()
    for model in apps.get_models():
        for field in model._meta.fields:
            if field.name.startswith("sealed") and isinstance(field, CharField | TextField):
                for sealed in filter(None, model._base_manager.values_list(field.name, flat=True)):
                    try:
                        decrypt(sealed)
                    except CannotDecrypt:
                        counts[str(model._meta.verbose_name_plural)] += 1
    return ", ".join(f"{kind} {count}" for kind, count in sorted(counts.items()))
