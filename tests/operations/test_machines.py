"""One study on several machines, with its files in a bucket. The tests share one stack."""

import hashlib
import io
import json
import random
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from zipfile import ZipFile

import httpx
import pytest
from celery import Celery
from django.core.files.base import ContentFile

from datasets.stores import StorageUnavailable
from tests.factories.browser import Lead, as_map, chat
from tests.stack import Redis, Server, wait_until
from tests.stack.bucket import NAME, Bucket
from tests.stack.machines import PREFIX, machines
from tests.stack.nginx import Nginx
from tests.support.needs import missing
from turnmark.bucket_settings import bucket_options
from turnmark.doctor import files as doctor

pytestmark = pytest.mark.stack

ITEMS, RATERS, CROWD = 8, 3, 6


@pytest.fixture(scope="module")
def site(migrated_postgres):
    for name, service in {"Redis": Redis, "nginx": Nginx, "SeaweedFS": Bucket}.items():
        if not service.find():
            missing(name)
    with machines(migrated_postgres("machines")) as site, ExitStack() as stack:
        site.lead = stack.enter_context(Lead(site.webs[0], "lead@example.org"))
        site.browser = stack.enter_context(visitor(site))
        site.browser.get(site.lead.sign_in_link)
        post(site.browser, site.lead.sign_in_link)
        yield site


def visitor(site):
    return httpx.Client(base_url=site.nginx.url, verify=site.nginx.trust, trust_env=False, timeout=60)


def post(browser, address, **request):
    headers = {"X-CSRFToken": browser.cookies["turnmark_csrf"], "Origin": str(browser.base_url)}
    return browser.post(address, headers=headers, **request)


def from_each(site, path, **request):
    return [site.lead.api.get(f"{web.url}/api/v1/{path}", **request) for web in site.webs]


def stored(site, folder=""):
    return site.bucket.keys(f"{PREFIX}/{folder}")


def chats(count):
    return [chat(2) | {"id": f"chat-{number}"} for number in range(count)]


def made(site, kind, **fields):
    row = site.lead.post(f"{kind}/", json=fields)
    site.lead.wait_for(row["job"])
    return f"{kind}/{row['id']}/"


def exported(site):
    dataset = site.lead.import_chats(chats(2))
    return dataset, made(site, "exports", dataset=dataset, format="jsonl")


def erase_one(site, dataset):
    page = site.browser.get(f"/datasets/{dataset}/").text
    site.lead.post(re.search(r"conversations/\d+/", page)[0] + "erase/", json={"confirm": True})


def label_all(site, join_url):
    """Each request goes to the other server, so what one saved the other must know."""
    answers = [
        {"turn": 0, "question": "motive", "value": "convo"},
        {"turn": 1, "question": "naturalness", "value": "nat"},
    ]
    with visitor(site) as browser:
        browser.get(join_url)
        address, count = post(browser, join_url).headers.get("Location", ""), 0
        while re.fullmatch(r"/work/[0-9a-f-]{36}/", address):
            drafts = [
                {"answers": answers[:number], "writer": "tab", "revision": number, "base": number - 1}
                for number in (1, 2, 3)
            ]
            saves = [post(browser, f"{address}draft/", json=drafts[n]).status_code for n in (0, 1, 0)]
            assert saves == [204, 204, 409]
            browser.headers["HX-Request"] = "true"
            reply = post(browser, f"{address}submit/", data={"draft": json.dumps(drafts[2])})
            address, count = reply.raise_for_status().headers.get("HX-Push-Url", ""), count + 1
    return count


def test_a_crowd_labels_through_nginx_and_each_item_gets_exactly_its_raters(site):
    batch = site.lead.open_batch(chats(ITEMS), raters=RATERS)
    with ThreadPoolExecutor(CROWD) as pool:
        counts = list(pool.map(lambda _: label_all(site, batch["join_url"]), range(CROWD)))
    assert sum(counts) == ITEMS * RATERS
    first, second = from_each(site, made(site, "exports", batch=batch["id"], format="jsonl") + "file/")
    assert first.content == second.content
    ratings = [json.loads(line)["annotations"] for line in first.text.splitlines()]
    assert [(len(own), len({each["annotator"] for each in own})) for own in ratings] == [(3, 3)] * ITEMS
    assert all(len(as_map(each["answers"])) == 2 for own in ratings for each in own)
    for web in site.webs:
        assert all(f'"route": "work:{name}"' in web.log for name in ("autosave", "submit"))


def test_files_sent_together_are_previewed_and_imported_elsewhere_and_then_deleted(site):
    dataset = site.lead.import_chats(chats(1))
    header = {"user_name": "You", "character_name": "Keeper", "chat_metadata": {}}
    lines = [header, {"name": "Keeper", "is_user": False, "mes": "Welcome."}]
    card = {"spec": "chara_card_v2", "data": {"name": "Keeper", "description": "Tends the lighthouse."}}
    # The spaces make it too large for a page to wait for, so jobs make the previews.
    files = {"log.jsonl": "\n".join(map(json.dumps, lines)) + " " * 2**20, "keeper.json": json.dumps(card)}
    sent = post(
        site.browser, f"/datasets/{dataset}/files/", files=[("files", each) for each in files.items()]
    )
    draft = sent.headers["Location"]
    assert len(stored(site, "uploads/")) == 2
    wait_until(lambda: "Welcome." in site.browser.get(draft).text, "the preview is ready")
    wait_until(lambda: post(site.browser, f"{draft}import/").headers["Location"] != draft, "both are")
    listing = f"datasets/{dataset}/conversations/"
    wait_until(lambda: "Tends the lighthouse." in site.lead.api.get(listing).text, "the card is imported")
    assert stored(site, "uploads/") == []
    for server in (*site.webs, *site.workers):
        assert not any(path.is_file() for path in (server.data / "files").rglob("*"))
    assert all("Task jobs.run" in worker.log for worker in site.workers)


def test_a_release_is_served_by_range_until_an_erasure_deletes_it(site):
    before = stored(site)
    dataset, export = exported(site)
    details = {"name": "Chats", "authors": ["Example Lab"], "licence": "CC-BY-4.0"}
    release = made(site, "releases", dataset=dataset, **details)
    whole, member = site.lead.api.get(f"{release}file/"), f"{release}files/data/conversations.jsonl"
    assert whole.headers["ETag"] == f'"{hashlib.sha256(whole.content).hexdigest()}"'
    inside = ZipFile(io.BytesIO(whole.content)).read("data/conversations.jsonl")
    for path, content in {f"{release}file/": whole.content, member: inside}.items():
        for part in from_each(site, path, headers={"Range": "bytes=40-139"}):
            assert (part.status_code, part.content) == (206, content[40:140])
    assert site.browser.get(f"/{member}").content == inside
    assert site.lead.api.get(member, headers={"If-None-Match": part.headers["ETag"]}).status_code == 304
    # The sample is read from the zip, by seeking.
    page = {"is_public": True, "terms": "Research only.", "sample": ["chat-1"]}
    [fresh_id] = site.lead.api.put(f"{release}page/", json=page).raise_for_status().json()["sample"]
    assert fresh_id.encode() in inside
    assert len(stored(site)) == len(before) + 2

    erase_one(site, dataset)
    for path in (f"{export}file/", f"{release}file/", member):
        assert [response.status_code for response in from_each(site, path)] == [410, 410]
    assert stored(site) == before


def test_an_outage_of_the_bucket_is_named_and_an_erasure_during_it_is_made_afterwards(site):
    before = stored(site)
    dataset, export = exported(site)
    site.bucket.stop()
    try:
        words = "the bucket cannot be reached"
        for response in (
            site.lead.api.get(f"{export}file/"),
            site.browser.get(f"/{export}file/"),
            site.lead.api.post(f"datasets/{dataset}/files/", files={"file": ("more.jsonl", "{}")}),
        ):
            assert (response.status_code, words in response.text) == (503, True)
        ready = site.lead.get(f"{site.webs[1].url}/readyz")
        assert (ready["status"], ready["checks"]["storage"]) == ("degraded", f"cannot be used: {words}")
        job = f"jobs/{site.lead.post('exports/', json={'dataset': dataset, 'format': 'jsonl'})['job']}/"
        assert words in wait_until(lambda: site.lead.get(job)["error"], "the export has failed")
        erase_one(site, dataset)
        assert site.lead.api.get(f"{export}file/").status_code == 410
    finally:
        site.bucket.start()
    with Celery(broker=site.redis.url, set_as_current=False) as sender:
        sender.send_task("jobs.periodic", queue="quick")
    wait_until(lambda: stored(site) == before, "the export's file is deleted")


def test_a_backup_takes_the_files_from_the_bucket_and_a_restore_puts_them_back(site, tmp_path):
    """After the tests that use the lead's browser, since a restore signs it out."""
    _dataset, export = exported(site)
    names, content = stored(site), site.lead.api.get(f"{export}file/").content
    assert f"files {len(names)}," in site.workers[0].run("backup", tmp_path / "study.zip")
    for name in names:
        site.bucket.client.delete_object(Bucket=NAME, Key=f"{PREFIX}/{name}")
    assert site.lead.api.get(f"{export}file/").status_code == 410
    site.workers[1].run("restore", tmp_path / "study.zip", "--replace")
    assert [response.content for response in from_each(site, f"{export}file/")] == [content, content]
    assert stored(site) == names


def test_a_server_with_other_keys_or_files_is_refused(site):
    odd = {
        "set SECRET_KEY, to the same value": {"SECRET_KEY": ""},
        "with a different SECRET_KEY": {"SECRET_KEY": "another"},
        "keeps its files in another place": {"TURNMARK_S3_PREFIX": "another"},
    }
    for words, variables in odd.items():
        with closing(Server("--only", "beat", **site.shared | variables).launch()) as server:
            assert (server.process.wait(120), words in server.log) == (1, True), server.log


@pytest.fixture
def open_store(site, monkeypatch, settings):
    from datasets.stores.bucket import BucketStore

    def opened(**variables):
        for name, value in (site.bucket.variables | variables).items():
            monkeypatch.setenv(name, value)
        settings.BUCKET = bucket_options()
        monkeypatch.setattr(doctor, "store", BucketStore(**settings.BUCKET))
        return doctor.store

    return opened


def test_a_large_file_is_read_from_any_offset_in_little_memory(open_store):
    store, content = open_store(), random.Random(0).randbytes(12 * 2**20)
    store.save("large", ContentFile(content))
    digest = hashlib.sha256()
    with store.open("large") as file:
        file.seek(-100, io.SEEK_END)
        assert file.read() == content[-100:]
        tracemalloc.start()
        for chunk in file.chunks():
            digest.update(chunk)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert (digest.digest(), peak < 2 * 2**20) == (hashlib.sha256(content).digest(), True)
    with pytest.raises(NotImplementedError):
        store.url("large")


def test_deleting_takes_earlier_versions_and_unfinished_uploads_and_nothing_else(site, open_store):
    def as_minio(parsed, context, **_):
        """It takes a prefix for a whole key."""
        if prefix := context["prefix"]:
            parsed["Uploads"] = [each for each in parsed.get("Uploads", []) if each["Key"] == prefix]

    client, bucket = site.bucket.client, {"Bucket": "versioned"}
    client.create_bucket(**bucket)
    client.put_bucket_versioning(**bucket, VersioningConfiguration={"Status": "Enabled"})
    store = open_store(TURNMARK_S3_BUCKET="versioned")
    hook = store.bucket.meta.client.meta.events.register
    hook(
        "provide-client-params.s3.ListMultipartUploads",
        lambda params, context, **_: context.update(prefix=params.get("Prefix")),
    )
    hook("after-call.s3.ListMultipartUploads", as_minio)
    for name in ("exports/1-1", "exports/1-1", "exports/1-10", "uploads/a/0", "uploads/ab/0"):
        store.save(name, ContentFile(b"text"))
    for key in ("uploads/half/0", "exports/1-1", "other/half/0"):
        client.create_multipart_upload(**bucket, Key=key)
    assert not store.exists("uploads/half/0")
    changes = store.last_changes("uploads")
    assert changes.keys() == {"uploads/a", "uploads/ab", "uploads/half"}
    assert changes["uploads/a"] > datetime.now(UTC) - timedelta(hours=1)

    store.delete("exports/1-1")
    store.delete_folder("uploads/a")
    store.delete_folder("uploads/half")
    left = [each["Key"] for each in client.list_object_versions(**bucket)["Versions"]]
    assert [key for key in left if not key.endswith("/")] == ["exports/1-10", "uploads/ab/0"]
    assert [each["Key"] for each in client.list_multipart_uploads(**bucket)["Uploads"]] == ["other/half/0"]


@pytest.mark.parametrize(
    ("variable", "words"), [("SECRET_KEY", "refuses the server's keys"), ("BUCKET", "does not exist")]
)
def test_a_wrong_setting_is_not_taken_for_a_lost_file(open_store, variable, words):
    store = open_store(**{f"TURNMARK_S3_{variable}": "wrong"})
    with pytest.raises(StorageUnavailable, match=words):
        store.open("exports/1-1")
    assert [(finding.level, words in finding.words) for finding in doctor.bucket()] == [("fault", True)]


def test_doctor_tries_the_bucket_and_leaves_nothing_there(site, open_store):
    open_store()
    assert ([finding.level for finding in doctor.bucket()], site.bucket.keys("checks/")) == (["ok"], [])
