"""A marker in every field of every format and form, followed through every outlet and then erased.

An address, which masking catches, gets out nowhere. A word, which it cannot catch, goes only where its field
may. On Postgres the files lie in a bucket and search has its index.
"""

import logging
import re
import zipfile
from pathlib import Path

import pytest
from django.core.files import File
from django.db import connection
from django.urls import reverse

from annotation.models.chats import ChatSetup
from annotation.models.pairs import PairSetup
from annotation.models.studies import Platform
from annotation.studies.checks.survey import DEFAULT_SURVEY
from datasets import search_index
from datasets.formats import READERS, Found, detect, read
from datasets.importing import add_file, create_dataset
from tests.factories.collections import make_collection
from tests.factories.privacy import chat, imported, notes_batch, stored_texts, unpacked
from tests.factories.studies import make_study
from tests.samples.marked_formats import UNSEEN, planted_files, samples
from tests.stack.bucket import NAME, Bucket
from tests.support import outlets
from tests.support.markers import Markers, words_in
from tests.support.needs import missing
from tests.support.participants import Cast
from tests.support.routes import World
from turnmark.bucket_settings import bucket_options

# With real commits, since files are deleted and SQLite's log is emptied only after one.
pytestmark = pytest.mark.django_db(transaction=True)
ON_POSTGRES = connection.vendor == "postgresql"


@pytest.fixture(scope="module")
def bucket():
    if not ON_POSTGRES:
        yield None
        return
    if not Bucket.find():
        missing("SeaweedFS")
    with Bucket() as service:
        yield service


@pytest.fixture
def stored(bucket, settings, tmp_path, monkeypatch, caplog):
    """Gives all that the server holds: tables, files, and on SQLite every byte of the database."""
    caplog.set_level(logging.DEBUG)
    settings.MEDIA_ROOT, prefix = tmp_path / "files", f"{tmp_path.name}/"
    if bucket:
        for name, value in (bucket.variables | {"TURNMARK_S3_PREFIX": tmp_path.name}).items():
            monkeypatch.setenv(name, value)
        settings.BUCKET = bucket_options()
        files = {"BACKEND": "datasets.stores.bucket.BucketStore", "OPTIONS": settings.BUCKET}
        settings.STORAGES = settings.STORAGES | {"default": files}
        monkeypatch.setattr(search_index, "MAX_UNINDEXED_TURNS", 0)

    def contents():
        yield from stored_texts()
        if bucket:
            for key in bucket.keys(prefix):
                content = bucket.client.get_object(Bucket=NAME, Key=prefix + key)["Body"].read()
                yield "bucket", f"{key} {unpacked(content)}"
        else:
            database = Path(connection.settings_dict["NAME"])
            for path in database.parent.glob(f"{database.name}*"):
                yield "SQLite's files", path.read_bytes().decode("latin-1")

    yield lambda: list(contents())
    if ON_POSTGRES:
        with connection.cursor() as cursor:
            # The indexes go with it. Emptying the tables would leave them to later tests.
            cursor.execute("DROP EXTENSION IF EXISTS pg_trgm CASCADE")


@pytest.fixture
def markers():
    return Markers()


@pytest.fixture
def model(model_server):
    return model_server


def searched(dataset, word, api, run_jobs):
    search_index.update_search_index()
    run_jobs()
    assert bool(search_index.segments()) == ON_POSTGRES
    return api.get(f"/api/v1/datasets/{dataset.pk}/conversations/", {"q": word}).json()["results"]


def only(seen, outlet):
    return [(name, text) for name, text in seen if name == outlet]


def plant_formats(shared, markers, folder):
    """Gives a zip of each sample twice, with words and with addresses, and the records read from it."""
    records = []
    with zipfile.ZipFile(folder / "all.zip", "w") as archive:
        for sample in samples(shared):
            for plant in (markers.word, markers.address):
                own = folder / plant.__name__ / sample.reader
                own.mkdir(parents=True)
                for name, content in planted_files(sample, plant):
                    (own / name).write_bytes(content)
                    archive.write(own / name, (own / name).relative_to(folder))
                assert detect(own) == sample.reader
                found = [each.record for each in read(own) if isinstance(each, Found)]
                assert words_in([record["turns"] for record in found]), sample.reader
                records += found
    return folder / "all.zip", records


def test_each_reader_has_a_sample(shared):
    assert {sample.reader for sample in samples(shared)} == set(READERS)


def test_each_field_of_each_format_goes_only_where_it_may(
    shared, markers, stored, model, project, lead, page_as, api_as, run_jobs, tmp_path, caplog
):
    world, page, api = World(project, lead), page_as(lead), api_as(lead)
    path, records = plant_formats(shared, markers, tmp_path)
    turns = [turn for record in records for turn in record["turns"]]
    unseen = markers.at(UNSEEN)
    shown, labels = (
        set().union(
            *(markers.words(rf"^{each.reader}/[^=]*({getattr(each, kind)})") for each in samples(shared))
        )
        for kind in ("shown", "labels")
    )
    # Of the right fields, only those on the branch that was taken, or beside it.
    texts = shown & words_in([turn["text"] for turn in turns])
    others = [(turn["role"], other["text"]) for turn in turns for other in turn["alternatives"]]
    edits = shown & words_in([text for role, text in others if role != "assistant"])
    personas = [persona for record in records for persona in record["personas"]]
    shown &= texts | words_in([others, personas, [turn["speaker"] for turn in turns]])
    characters = [persona["speaker"] for persona in personas if persona["kind"] == "character"]
    speakers = words_in([each["speaker"] for each in turns + personas]) - words_in(characters)
    tools = words_in([turn["text"] for turn in turns if turn["role"] == "tool"])
    own_tools = tools & markers.words("^(chatgpt|claude|open_webui)/")
    assert all([unseen, edits, speakers, labels, own_tools])

    dataset = create_dataset(project=project, name="Formats", masking="patterns", actor=lead)
    with path.open("rb") as file:
        upload = add_file(dataset, File(file, name=path.name), actor=lead)
    run_jobs()
    assert dataset.conversations.ready().count() == len(records)
    assert markers.strays(stored(), markers.places.keys() - unseen) == {}
    assert searched(dataset, min(texts), api, run_jobs)
    assert not searched(
        dataset, min(words_in([turn["text"] for turn in turns]) & markers.addresses), api, run_jobs
    )

    batch = notes_batch(dataset, raters=2)
    seen = list(outlets.labelling(batch, lead, api_as))
    seen += outlets.model_requests(
        batch, model, label=markers.both("model's label"), reply=markers.both("probe's reply")
    )
    assert markers.strays(seen, shown) == {}
    for outlet in ("worker's page", "script's claim", "model labels"):
        assert markers.missing(only(seen, outlet), texts) == []

    public = shown - edits - speakers - own_tools
    released = public | labels | markers.words("^(model's label|probe's reply)")
    seen = list(outlets.default_release(api, lead, dataset=dataset.pk))
    assert markers.strays(seen, released) == {}
    assert markers.missing(only(seen, "release"), public) == []
    assert markers.missing(only(seen, "public page"), texts - own_tools) == []

    seen = list(outlets.exports(dataset=dataset))
    kept = markers.words() - unseen - markers.at("PROLIFIC_PID")
    assert markers.missing(only(seen, "jsonl export"), kept & words_in(records)) == []
    # So that what is not found later has gone, and was not merely out of sight.
    assert markers.missing(only(stored(), "bucket" if ON_POSTGRES else "SQLite's files"), texts) == []
    world.ids |= {
        "datasets": dataset.pk,
        "conversations": dataset.conversations.earliest("pk").pk,
        "batches": batch.pk,
        "uploads": upload.pk,
        "jobs": upload.job_id,
        "workers": batch.enrolments.first().pk,
        "probes": dataset.probes.get().pk,
        "model-runs": batch.model_runs.get().pk,
        "releases": dataset.releases.get().pk,
    }
    seen += [*outlets.walk(world, page, api), *outlets.conversation_pages(dataset, page, api)]
    assert markers.strays(seen, kept) == {}

    for person in {record["contributor"]["id"] for record in records if "contributor" in record}:
        erasure = {"contributor": person, "confirm": True}
        assert api.post(f"/api/v1/projects/{project.pk}/erase/", erasure).json()["conversations"]
    for pk in dataset.conversations.ready().values_list("pk", flat=True):
        assert api.post(f"/api/v1/conversations/{pk}/erase/", {"confirm": True}).status_code < 300
    assert not searched(dataset, min(texts), api, run_jobs)
    assert markers.strays([*stored(), *outlets.records_kept(caplog)]) == {}


def test_each_field_of_each_form_goes_only_where_it_may(
    markers, stored, model, project, lead, page_as, api_as, run_jobs, caplog
):
    world, page, api = World(project, lead), page_as(lead), api_as(lead)
    dataset = imported(project, [chat(f"c{number}", f"Hello {number}.") for number in range(4)])
    steps = {"consent": "Do you agree?", "survey": DEFAULT_SURVEY}
    study = make_study(
        project, batch=notes_batch(dataset), quota_turns=2, platform=Platform.PROLIFIC, **steps
    )
    donation, live, pairs = (
        make_collection(project, lead, way, dataset=dataset, **steps) for way in ("donation", "chat", "pairs")
    )
    live.chat_setup.conditions.update(endpoint=model.endpoint(project))
    for setups in (ChatSetup, PairSetup):
        setups.objects.update(least_turns=1)

    casts = leaving, erased = [Cast(name, markers, run_jobs) for name in ("withdraws", "is erased")]
    for cast in casts:
        cast.label(study)
        cast.donate(donation.study)
        # The model that they talk to gets their own chat as it was typed.
        sent, own = cast.role_play(ChatSetup.objects.get(pk=live.pk), model), rf"^shown: live .*\({cast.name}"
        assert markers.strays(sent, markers.at(own)) == {}
        assert markers.missing(sent, markers.words(own)) == []
        sent, own = cast.talk(pairs.study), rf"^shown: pair.*\({cast.name}"
        assert markers.strays(sent, markers.words(own)) == {}
        assert markers.missing(sent, markers.words(own)) == []
    run_jobs()
    shown, labels, fields = (markers.words(f"^{reach}:") for reach in ("shown", "label", "field"))
    assert markers.strays(stored(), markers.places.keys() - markers.at("^nowhere")) == {}
    assert searched(dataset, min(shown), api, run_jobs)

    batch = notes_batch(dataset, name="Collected", raters=2)
    seen = list(outlets.labelling(batch, lead, api_as))
    seen += outlets.model_requests(batch, model, label="Fine.", reply="Yes.")
    assert markers.strays(seen, shown) == {}
    for outlet in ("worker's page", "script's claim", "model labels"):
        assert markers.missing(only(seen, outlet), shown) == []

    vouching = {"action": "vouch", "confirm": "on"}
    page.post(reverse("platforms:confirm", args=[study.pk]), vouching)
    seen = list(outlets.default_release(api, lead, dataset=dataset.pk))
    assert markers.strays(seen, shown | labels) == {}
    assert markers.missing(only(seen, "release"), shown | labels) == []

    seen = [*outlets.exports(dataset=dataset), *outlets.exports(batch=study.batch)]
    assert markers.strays(seen, shown | labels | fields) == {}
    assert markers.missing(only(seen, "jsonl export"), shown | labels | fields) == []

    seen = list(outlets.conversation_pages(dataset, page, api))
    for worker in [person for cast in casts for person in cast.people]:
        world.ids |= {
            "datasets": dataset.pk,
            "batches": worker.study.pk,
            "workers": worker.participation.enrolment_id,
            "participations": worker.pk,
        }
        # Their own pages, and once all the others.
        about = "" if worker is leaving.people[0] else "(workers|participations)/<|/(survey|questions)/"
        seen += outlets.walk(world, page, api, about)
    for_leads = shown | labels | fields | markers.words("^(leads|pay):")
    # Messages are for leads alone, and are not masked.
    messages = [
        (name, text) for name, text in seen if re.search("checks:(inbox|thread)|api:.*messages", name)
    ]
    assert markers.strays(messages, for_leads | markers.at("^leads: message")) == {}
    assert markers.strays([each for each in seen if each not in messages], for_leads) == {}
    assert markers.missing(seen, for_leads) == []

    leaving.withdraw()
    run_jobs()
    assert markers.strays(stored(), markers.at(r"^pay:|\(is erased\)")) == {}
    labeller, *givers = (worker.participation.enrolment for worker in erased.people)
    assert api.post(f"/api/v1/workers/{labeller.pk}/erase/", {"confirm": True}).status_code < 300
    for enrolment in givers:
        erasure = {"contributor": enrolment.annotator.pseudonym, "confirm": True}
        assert api.post(f"/api/v1/projects/{project.pk}/erase/", erasure).status_code == 200
    assert not searched(dataset, max(shown), api, run_jobs)
    assert markers.strays(stored(), markers.at("^pay:")) == {}
    assert markers.strays(outlets.records_kept(caplog)) == {}
