import zipfile
from functools import partial
from hashlib import sha256

import httpx
import pytest
from click.testing import CliRunner

import turnmark.client
from accounts.tokens import issue_token
from tests.factories.datasets import make_dataset
from turnmark.cli import main
from turnmark.client import Gone, shapes

DATA = bytes(range(100))


class Server:
    """Release 7. `cuts` lists after how many bytes each next download breaks off."""

    def __init__(self):
        self.files = {"data/a b#.jsonl": DATA, "empty.txt": b""}
        self.release = {"id": 7, "state": "published"}
        self.cuts, self.ranges = [], []
        self.status = self.sent_instead = None
        self.takes_ranges = True

    def __call__(self, request):
        if self.status:
            return httpx.Response(self.status, json={"detail": "Refused."})
        if "/files/" not in request.url.path:
            files = [
                {"path": k, "size": len(v), "sha256": sha256(v).hexdigest()} for k, v in self.files.items()
            ]
            return httpx.Response(200, json=self.release | {"manifest": {"files": files}})
        data = self.files[request.url.path.partition("/files/")[2]]
        self.ranges.append(asked := request.headers.get("Range"))
        if asked and self.takes_ranges and request.headers["If-Range"] == f'"{sha256(data).hexdigest()}"':
            start = int(asked.removeprefix("bytes=").removesuffix("-"))
            headers = {"Content-Range": f"bytes {start}-99/100"}
            return httpx.Response(206, headers=headers, content=self.stream(data[start:]))
        return httpx.Response(200, content=self.stream(self.sent_instead or data))

    def stream(self, data):
        if self.cuts:
            yield data[: self.cuts.pop(0)]
            raise httpx.ReadError("reset")
        yield data


@pytest.fixture
def server(monkeypatch, waits):
    server = Server()
    client = partial(turnmark.client.Client, retries=1, transport=httpx.MockTransport(server))
    monkeypatch.setattr(turnmark.client, "Client", client)
    return server


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def pull(folder):
    arguments = ["pull", "http://testserver/releases/7/", "-o", str(folder)]
    return lambda: CliRunner().invoke(main, arguments, env={"TURNMARK_TOKEN": "t"}, catch_exceptions=False)


def held(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_second_pull_fetches_only_what_is_wrong(server, pull, folder):
    assert pull().stdout == f"{folder}\n"
    assert "fetched: 0" in pull().stderr
    (folder / "data/a b#.jsonl").write_bytes(DATA[::-1])
    assert "fetched: 1" in pull().stderr
    assert held(folder) == server.files


@pytest.mark.parametrize("takes_ranges", [True, False])
@pytest.mark.scenario("S18")
def test_a_broken_download_has_no_final_name_and_is_resumed(server, pull, folder, takes_ranges):
    server.cuts = [10, 20, 0]
    broken = pull()
    assert broken.exit_code == 1
    assert "again to resume" in broken.stderr
    assert list(held(folder).values()) == [DATA[:30]]
    assert not held(folder).keys() & server.files.keys()
    server.takes_ranges = takes_ranges
    assert pull().exit_code == 0
    assert server.ranges == [None, "bytes=10-", "bytes=30-", "bytes=30-"]
    assert held(folder) == server.files


def test_a_damaged_piece_is_fetched_afresh(server, pull, folder):
    server.cuts = [10, 0]
    pull()
    next(folder.rglob("*.part")).write_bytes(b"damaged")
    assert pull().exit_code == 0
    assert held(folder) == server.files


@pytest.mark.parametrize("sent", [DATA[::-1], DATA * 2], ids=["other", "longer"])
def test_a_file_with_a_wrong_sum_is_not_kept(server, pull, folder, sent):
    server.sent_instead = sent
    result = pull()
    assert result.exit_code == 1
    assert f"should be {sha256(DATA).hexdigest()}" in result.stderr
    assert not held(folder)


@pytest.mark.parametrize(
    "path", ["../x", "a/../../x", "{outside}/x", "a\\..\\x", "C:x", "", "link/x", "EMPTY.txt"]
)
def test_a_path_that_leaves_the_folder_or_comes_twice_stops_the_pull(server, pull, folder, tmp_path, path):
    folder.mkdir()
    (folder / "link").symlink_to(tmp_path)
    server.files[path.format(outside=tmp_path)] = b"x"
    assert "Nothing was fetched" in pull().stderr
    assert not server.ranges
    assert list(tmp_path.iterdir()) == [folder]


def test_refusals_are_put_in_plain_words(server, pull, folder):
    server.release |= {"state": "withdrawn", "withdrawn_reason": "A chat was erased.", "successor": 8}
    assert "withdrawn. A chat was erased. Its successor is release 8. (HTTP 410)" in pull().stderr
    server.release["state"] = "building"
    assert "still being built" in pull().stderr
    server.status = 401
    assert "did not accept the token" in pull().stderr
    assert not folder.exists()


def test_a_real_release_is_pulled_until_it_is_withdrawn(connect, project, lead, folder, tmp_path):
    client, dataset = connect(issue_token(lead, name="test")), make_dataset(project)
    release = client.create_release(
        "Pilot", "1.0", dataset=dataset.pk, authors=["The lab"], licence="CC0-1.0"
    )
    assert shapes.Release.__annotations__.keys() <= release.keys()
    client.wait(release["job"])
    last = client.pull(release["id"], folder)[-1].path
    assert last.name == "manifest.json"
    whole = last.read_bytes()
    last.unlink()
    (folder / f".manifest.json.{sha256(whole).hexdigest()[:16]}.part").write_bytes(whole[:40])
    assert [file.path for file in client.pull(release["id"], folder) if file.was_fetched] == [last]
    log = client.each(f"releases/{release['id']}/downloads/")
    assert [entry["byte_range"] for entry in log if entry["byte_range"]] == [f"40-{len(whole) - 1}"]
    with zipfile.ZipFile(client.download_release(release["id"], tmp_path)) as archive:
        assert held(folder) == {name: archive.read(name) for name in archive.namelist()}
    client.request("POST", f"releases/{release['id']}/withdraw/")
    with pytest.raises(Gone, match="withdrawn"):
        client.pull(release["id"], folder)
