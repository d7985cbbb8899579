"""The manual's links lead somewhere, and so do the source's pointers to it."""

import os
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCE_FOLDERS = (
    "accounts annotation bench common datasets deploy jobs scripts static templates tests turnmark .ci"
)
FENCED_CODE = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)


def prose_of(page):
    return FENCED_CODE.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.+)$", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Each relative link, as a path and an anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = link.partition("#")
            yield Path(os.path.normpath(page.parent / path)) if path else page, anchor


def resolves(path, anchor):
    return path.exists() and (not anchor or anchor in anchors_of(path))


def source_files():
    yield from (
        ROOT / name for name in (".env.example", "docker-compose.yml", "Dockerfile", "pyproject.toml")
    )
    for folder in SOURCE_FOLDERS.split():
        yield from (path for path in (ROOT / folder).rglob("*") if path.is_file() and path.suffix != ".pyc")


def test_every_link_and_anchor_resolves():
    links = [(page, path, anchor) for page in PAGES for path, anchor in links_of(page)]
    assert links
    assert [f"{page}: {path}#{anchor}" for page, path, anchor in links if not resolves(path, anchor)] == []


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) - {path for path, _ in links_of(PAGES[0])} == set()


def test_every_page_that_the_source_names_exists():
    named = [
        (file, ROOT / path.decode(), anchor.decode())
        for file in source_files()
        for path, anchor in re.findall(rb"(docs/[\w/-]+\.md)(?:#([\w-]+))?", file.read_bytes())
    ]
    assert named
    assert [f"{file}: {path}#{anchor}" for file, path, anchor in named if not resolves(path, anchor)] == []
