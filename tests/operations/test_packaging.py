import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.stack.server import ROOT, clean_env

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def pins(name):
    requirements = map(Requirement, (ROOT / name).read_text().splitlines())
    return {canonicalize_name(each.name): next(iter(each.specifier)).version for each in requirements}


@pytest.mark.parametrize(
    ("file", "wanted"),
    [
        ("requirements.txt", PROJECT["dependencies"]),
        ("requirements-dev.txt", PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"]),
    ],
)
def test_the_pins_cover_every_dependency_and_theirs(file, wanted):
    pinned, waiting, seen = pins(file), [Requirement(each) for each in wanted], set()
    while waiting:
        needed = waiting.pop()
        version = pinned.get(canonicalize_name(needed.name))
        assert version, f"{needed.name} is not in {file}: run scripts/pin"
        assert needed.specifier.contains(version, prereleases=True)
        for inner in map(Requirement, requires(needed.name) or []):
            applies = not inner.marker or any(
                inner.marker.evaluate({"extra": x}) for x in {"", *needed.extras}
            )
            if applies and inner not in seen:
                seen.add(inner)
                waiting.append(inner)


def test_tests_run_on_the_versions_that_users_get():
    assert pins("requirements.txt").items() <= pins("requirements-dev.txt").items()


@pytest.mark.parametrize("file", ["requirements.txt", "requirements-dev.txt"])
def test_pins_hold_names_and_versions_only(file):
    for line in (ROOT / file).read_text().splitlines():
        assert re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/]+)?", line)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with what the wheel would put in site-packages."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_installs_no_package_but_turnmark(installed):
    assert [path.name for path in installed.iterdir() if path.suffix != ".dist-info"] == ["turnmark"]


@pytest.mark.parametrize("pattern", ["templates/**/*.html", "static/**/*.*", "annotation/**/*.yaml"])
def test_the_wheel_holds_the_files_that_are_not_code(installed, pattern):
    apps = installed / "turnmark" / "_apps"
    in_checkout = {path.relative_to(ROOT) for path in ROOT.glob(pattern)}
    assert in_checkout
    assert {path.relative_to(apps) for path in apps.glob(pattern)} == in_checkout


def test_the_wheel_loads_its_demo_beside_another_package_called_datasets(installed, tmp_path):
    (tmp_path / "datasets").mkdir()
    (tmp_path / "datasets" / "__init__.py").write_text("raise SystemExit('The wrong datasets')")
    code = (
        "from turnmark.commands.setup import start_django; start_django();"
        "from turnmark import demo; demo.load_demo(); import datasets; print(demo.CHATS, datasets.__file__)"
    )
    env = clean_env(PYTHONPATH=f"{tmp_path}:{installed}", TURNMARK_DATA=tmp_path / "data")
    result = subprocess.run([sys.executable, "-P", "-c", code], env=env, capture_output=True, text=True)
    assert result.stdout.count(str(installed.resolve())) == 2, result.stderr
