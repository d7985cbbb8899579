"""The languages that the interface has been translated into."""

from pathlib import Path

from django.utils.translation import to_language


def translated_languages(folder: Path) -> list[tuple[str, str]]:
    """Those with a compiled catalogue. In any other, only Django's own few messages would change."""
    codes = {to_language(path.parts[-3]) for path in folder.glob("*/LC_MESSAGES/django.mo")}
    return [(code, code) for code in sorted(codes)]
