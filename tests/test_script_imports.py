"""A server rewrites imports to hashed names, which the browser tests do not."""

from collections import Counter
from pathlib import Path

from turnmark.static_storage import HashedStaticStorage


def test_no_import_is_hashed_twice(tmp_path):
    """Django's patterns take a name such as `readExport` for the keyword, and the module is then a 404."""
    patterns = HashedStaticStorage(location=tmp_path)._patterns["*.js"]
    rewritten = Counter(
        (str(script), match["url"], match.start("url"))
        for script in (Path(__file__).parents[1] / "static" / "js").rglob("*.js")
        for pattern, _template in patterns
        for match in pattern.finditer(script.read_text())
    )
    assert rewritten
    assert [place for place, times in rewritten.items() if times > 1] == []
