"""Every release's study still opens, and every script written against one still works."""

import copy

import pytest

from tests.compatibility import breaks, surface
from tests.compatibility.releases import kept_folders, load, run_stored_study

each_release = pytest.mark.parametrize("release", kept_folders(), ids=lambda folder: folder.name)


@each_release
@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_releases_study_opens_whole(release, database, request):
    url = ""
    if database == "postgres":
        url = request.getfixturevalue("postgres").new_database(f"release_{release.name}")
    reading = run_stored_study("read", release, DATABASE_URL=url)
    assert list(breaks.in_data(load(release, "reading"), reading)) == []
    assert [name for name, found in reading.items() if not found] == []


@each_release
def test_a_releases_migrations_are_as_they_were(release):
    kept = load(release, "migrations")
    assert kept == {name: surface.migration_sums()[name] for name in kept}


@each_release
def test_a_releases_routes_commands_and_client_are_honoured(release):
    assert list(breaks.in_openapi(load(release, "openapi"), surface.openapi())) == []
    assert list(breaks.in_calls(load(release, "calls"), surface.calls())) == []


def test_breaks_of_the_schema_are_found_and_additions_are_not():
    old = load(kept_folders()[0], "openapi")
    new = copy.deepcopy(old)
    schemas = new["components"]["schemas"]
    schemas["Job"]["properties"]["added"] = {"type": "string"}
    schemas["JobState"]["enum"].append("added")
    new["paths"]["/added/"] = {}
    assert list(breaks.in_openapi(old, new)) == []

    del new["paths"]["/api/v1/projects/"]["get"], schemas["Job"]["properties"]["error"]
    schemas["Job"]["properties"]["progress"]["type"] = "string"
    schemas["JobState"]["enum"].remove("done")
    schemas["ProjectRequest"]["required"].append("owner")
    schemas["ProjectRequest"]["properties"]["name"]["maxLength"] = 5
    found = "\n".join(breaks.in_openapi(old, new))
    expected = [
        "GET /api/v1/projects/: gone",
        "error: gone",
        "is string",
        "done is gone",
        "needs owner",
        "now 5",
    ]
    assert [words for words in expected if words not in found] == []


def test_breaks_of_calls_and_of_data_are_found():
    old = {"f": {"positional": ["a", "b"], "named": ["a", "b", "c"], "required": ["a"]}, "g": {}}
    new = {"f": {"positional": ["b", "a"], "named": ["a", "b", "d"], "required": ["a", "d"]}}
    assert list(breaks.in_calls(old, new)) == [
        "f: took ['a', 'b'], takes ['b', 'a']",
        "f: c is gone",
        "f: now needs d",
        "g: gone",
    ]
    assert list(breaks.in_data({"a": [{"b": 1, "c": 2}]}, {"a": [{"b": 3}], "d": 4})) == [
        " a 0 b: was 1, is 3",
        " a 0 c: gone",
    ]
