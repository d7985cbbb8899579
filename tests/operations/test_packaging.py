import re
import sysconfig
import tomllib
import venv
import zipfile
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bench.installing import build_wheel, check_main_job, run_outside
from tests.stack.server import ROOT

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
    with zipfile.ZipFile(build_wheel(folder)) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_installs_no_package_but_turnmark(installed):
    assert [path.name for path in installed.iterdir() if path.suffix != ".dist-info"] == ["turnmark"]


@pytest.mark.parametrize(
    "pattern",
    [
        "templates/**/*.html",
        "static/**/*.*",
        "annotation/**/*.yaml",
        "annotation/**/*.txt",
        "turnmark/*.jsonl",
    ],
)
def test_the_wheel_holds_the_files_that_are_not_code(installed, pattern):
    top = installed if pattern.startswith("turnmark") else installed / "turnmark" / "_apps"
    in_checkout = {path.relative_to(ROOT) for path in ROOT.glob(pattern)}
    assert in_checkout
    assert {path.relative_to(top) for path in top.glob(pattern)} == in_checkout


def files_of(package):
    return {path.relative_to(package): path.read_bytes() for path in package.rglob("*") if path.is_file()}


@pytest.mark.stack
def test_git_installs_the_wheels_files_and_they_run_a_study_beside_hugging_face(
    installed, consumer_python, tmp_path
):
    """The dependencies are borrowed, which `bench.installing` does not do."""
    # A repository of its own, so that what is tested is the tree as it stands, committed or not.
    repository, environment = tmp_path / "repository", tmp_path / "environment"
    git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}", "-c", "core.compression=0"]
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    run_outside("git", "init", "--bare", repository, folder=tmp_path)
    run_outside(*git, "add", ".", folder=ROOT)
    run_outside(*git, *author, "commit", "--no-verify", "-m", "The tree", folder=ROOT)

    venv.create(environment, symlinks=True)
    [site] = environment.glob("lib/*/site-packages")
    [theirs] = consumer_python.parents[1].glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(f"{sysconfig.get_path('purelib')}\n{theirs}\n")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--ignore-installed"]
    pip = [environment / "bin" / "python", "-I", "-m", "pip"]
    run_outside(*pip, "install", *offline, f"git+{repository.as_uri()}", folder=tmp_path)

    assert files_of(site / "turnmark") == files_of(installed / "turnmark")
    check_main_job(environment, tmp_path, "patterns")
