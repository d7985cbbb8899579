import csv
import io
import json
from pathlib import Path

import pyarrow.parquet
import pytest

from annotation.exports.contents import Contents
from annotation.exports.release_withdrawal import withdraw_release
from annotation.labelling.batches.creation import create_batch
from annotation.models.answers import Annotation, Label, Resolution
from annotation.models.releases import Release
from annotation.privacy.erasure.conversations import erase_conversation
from annotation.releases.field_summary import count_people, survey_fields
from annotation.releases.fields import LEFT_OUT, AllowList
from annotation.releases.generalisation import age_band, month_of
from annotation.releases.lifecycle import start_successor
from datasets.formats.corpora.dissatisfaction import CHAT, PERSON
from datasets.masking.fields import pseudonym
from datasets.models import Turn
from datasets.records import load_records
from jobs.runner import run_job
from tests.factories.datasets import import_bytes, make_dataset
from tests.factories.exports import archive, ask_for, make_release
from tests.factories.labelling import fresh, make_batch

NEW = {"name": "Chats", "authors": ["Example Lab"], "licence": "CC0-1.0"}
FORM = NEW | {"version": "1", "labels": "both", "seed": 0}
# Each opt-in field, with the word that is planted in it.
PLANTED = {
    "id": "zzsourceid",
    "contributor.id": "zzperson",
    "annotations.annotator": "zzrater",
    "turns.speaker": "zzaccount",
    "turns.edits": "zzedited",
    "turns.memory": "zzmemory",
    "person.job": "zzjob",
    "person.first_language": "zzlanguage",
    "person.hobby": "zzhobby",
    "contributor.postcode": "zzpostcode",
    "answers.chat_date": "1999-03-04",
    "answers.chat_purpose": "zzpurpose",
    "meta.title": "zztitle",
    "turns.meta.attachments": "zzattached",
    "alternatives.meta.later": "zzbranch",
    "annotations.meta.batch": "zzbatch",
    "resolutions.votes": "zzvoter",
    "personas.owner": "zzowner",
    "masks.origin": "zzorigin",
}


def label(conversation, annotator, source, scheme, *answers, meta=None):
    annotation = Annotation.objects.create(
        conversation=conversation, annotator=annotator, source=source, scheme=scheme, meta=meta or {}
    )
    for turn, question, value in answers:
        Label.objects.create(annotation=annotation, turn=turn, question=question, value=json.dumps(value))


def records_of(release):
    assert (release.state, release.error, release.findings) == ("published", None, [])
    return [json.loads(line) for line in archive(release).open("data/conversations.jsonl")]


def everything_in(release):
    zipped = archive(release)
    return " ".join(
        str(pyarrow.parquet.read_table(io.BytesIO(zipped.read(name))).to_pylist())
        if Path(name).suffix == ".parquet"
        else zipped.read(name).decode()
        for name in zipped.namelist()
    )


def key_of(api, release):
    text = api.get(f"/api/v1/releases/{release.pk}/key/").content.decode("utf-8-sig")
    return {row["release_id"]: row["source_id"] for row in csv.DictReader(io.StringIO(text))}


@pytest.fixture
def planted(project):
    mask = {"start": 0, "end": 13, "token": "[MASKED: URL]", "origin": "zzorigin"}
    turns = [
        {
            "role": "user",
            "text": "[MASKED: URL] asks",
            "masks": [mask],
            "speaker": "zzaccount",
            "alternatives": [{"text": "zzedited", "meta": {"time": 1}}],
            "meta": {"attachments": [{"text": "zzattached"}]},
        },
        {"role": "tool", "text": "zzmemory", "meta": {"tool": "bio"}},
        {
            "role": "assistant",
            "text": "First reply",
            "speaker": "Wizard",
            "alternatives": [{"text": "Second reply", "meta": {"later": [{"text": "zzbranch"}]}}],
        },
    ]
    dataset = make_dataset(project, 1, turns, meta=lambda number: {"title": "zztitle"})
    answers = [{"question": "job", "value": "zzjob"}]
    dataset.conversations.update(
        name="zzsourceid",
        contributor={"id": "zzperson", "postcode": "zzpostcode", "answers": answers},
        personas=[{"speaker": "Wizard", "kind": "character", "lines": ["Wise"], "owner": "zzowner"}],
    )
    chat = dataset.conversations.get()
    about = {"job": "zzjob", "first_language": "zzlanguage", "hobby": "zzhobby"}
    about |= {"chat_date": "1999-03-04", "chat_purpose": "zzpurpose", "memory_level": 3}
    own = [(None, question, value) for question, value in about.items()]
    label(chat, "zzperson", "self_report", "self-report", *own, (2, "reason", "Too short"))
    label(chat, "zzrater", "imported", "own", (2, "tone", "calm"), meta={"batch": "zzbatch"})
    extra = json.dumps({"votes": {"zzvoter": "calm"}})
    Resolution.objects.create(conversation=chat, turn=2, question="tone", value='"calm"', extra=extra)
    Resolution.objects.create(conversation=chat, scheme="self-report", question="job", value='"zzjob"')
    return dataset


@pytest.fixture
def people(project):
    """Six of 31 to 34 who are teachers, and a pilot of 62. The first has two chats."""
    dataset = make_dataset(project, 8, meta=lambda number: {"time": f"2024-03-0{number + 1}T10:00:00Z"})
    ages = [31, 31, 31, 32, 33, 33, 34, 62]
    for number, (chat, age) in enumerate(zip(dataset.conversations.order_by("pk"), ages, strict=True)):
        given = {"age": age, "job": "pilot" if age > 60 else "teacher"}
        answers = [{"question": question, "value": value} for question, value in given.items()]
        chat.contributor = {"id": f"p{max(number, 1)}", "answers": answers}
        chat.save()
    return dataset


def test_a_default_release_holds_the_chat_and_its_labels_and_nothing_else(planted, lead, client):
    release = make_release(planted, fields=[])
    (record,) = records_of(release)
    ask_for(release, lead, sample=["zzsourceid"])
    public = client.get(release.public_path).text
    assert "First reply" in public
    seen = everything_in(release) + public
    assert [word for word in PLANTED.values() if word in seen] == []

    assert [(turn["speaker"], turn["text"]) for turn in record["turns"]] == [
        ("speaker-1", "[MASKED: URL] asks"),
        (None, ""),
        ("Wizard", "First reply"),
    ]
    assert [turn["alternatives"] for turn in record["turns"]] == [
        [],
        [],
        [{"text": "Second reply", "meta": {}}],
    ]
    assert record["personas"] == [{"speaker": "Wizard", "kind": "character", "lines": ["Wise"]}]
    assert [[each["value"] for each in item["answers"]] for item in record["annotations"]] == [
        [3, "Too short"],
        ["calm"],
    ]
    assert record["annotations"][0]["annotator"] == record["contributor"]["id"]
    counts = release.manifest["counts"]
    assert (counts["answers"], counts["resolved_labels"], release.manifest["fields"]) == (3, 1, [])
    assert "No other field is included." in seen


@pytest.mark.parametrize("name", PLANTED)
def test_a_field_leaves_when_it_is_chosen_and_brings_no_other(planted, name):
    release = make_release(planted, fields=[name])
    seen = everything_in(release)
    assert {field for field, word in PLANTED.items() if word in seen} == {name}
    assert f"- `{name}`" in archive(release).read("DATASHEET.md").decode()
    assert release.manifest["fields"] == [name]


def test_a_key_that_records_gain_later_stays_behind(planted):
    ((pk, record),) = load_records(planted.conversations.all())
    record["annotations"] = [{"scheme": "s", "annotator": "a", "source": "worker", "answers": []}]
    record["annotations"][0]["answers"].append({"turn": 0, "question": "q", "value": 1})

    def plant(part):
        for inner in part.values() if isinstance(part, dict) else part:
            if isinstance(inner, dict | list):
                plant(inner)
        if isinstance(part, dict):
            part["added"] = "zzlater"

    plant(record)
    assert "zzlater" not in str(AllowList(planted).apply(pk, record, lambda *asked: LEFT_OUT))


def test_labels_still_point_at_the_reply_that_was_chosen(project):
    others = [{"text": "zzcall", "meta": {"role": "tool"}}, {"text": "Better", "meta": {}}]
    turns = [
        {"role": "user", "text": "Hello", "alternatives": [{"text": "zzedited", "meta": {}}]},
        {"role": "assistant", "text": "Worse", "alternatives": others},
    ]
    dataset = make_dataset(project, 1, turns)
    label(dataset.conversations.get(), "r", "imported", "own", (0, "best", 1), (1, "best", 2))
    (record,) = records_of(make_release(dataset))
    texts = [[other["text"] for other in turn["alternatives"]] for turn in record["turns"]]
    assert texts == [[""], ["", "Better"]]


def test_fresh_ids_last_and_the_key_follows_erasure(people, lead, reader, api_as, page_as):
    first = make_release(people)
    ids = [(record["id"], record["contributor"]["id"]) for record in records_of(first)]
    assert [len(set(column)) for column in zip(*ids, strict=True)] == [8, 7]
    key = key_of(api_as(lead), first)
    assert [(key[chat], key[person]) for chat, person in ids[-2:]] == [("c6", "p6"), ("c7", "p7")]
    assert people.project.audit_events.get(action="release.key_downloaded").actor == lead
    assert ids[0][0] in page_as(lead).get(f"/releases/{first.pk}/key/").text
    assert api_as(reader).get(f"/api/v1/releases/{first.pk}/key/").status_code == 404

    # As a later mask would.
    masked = {"id": pseudonym("p1", people.salt)}
    people.conversations.filter(name="c0").update(name=pseudonym("c0", people.salt), contributor=masked)
    erase_conversation(people.conversations.get(name="c7"), actor=lead)
    assert key.keys() - key_of(api_as(lead), first).keys() == set(ids[-1])
    second = records_of(make_release(people, version="2"))
    assert [(record["id"], record["contributor"]["id"]) for record in second] == ids[:-1]

    people.salt = "another"
    people.save()
    assert not {record["id"] for record in records_of(make_release(people, version="3"))} & key.keys()


def test_a_person_is_erased_by_the_id_that_a_release_gave_them(people, lead, api_as):
    person = records_of(make_release(people))[0]["contributor"]["id"]
    api_as(lead).post(
        f"/api/v1/projects/{people.project_id}/erase/", {"contributor": person, "confirm": True}
    )
    assert {chat.name for chat in people.conversations.ready()} == {f"c{number}" for number in range(2, 8)}


@pytest.mark.parametrize(
    ("fields", "coarsen", "unique"),
    [
        (["person.age"], [], 3),
        (["person.age"], ["ages"], 1),
        (["person.age"], ["rare"], 0),
        (["person.age", "person.job"], ["ages", "rare"], 1),
        (["meta.time"], [], 7),
        (["meta.time"], ["times"], 0),
        (["contributor.id"], ["rare"], 7),
    ],
)
def test_the_count_of_unique_people_is_the_releases(people, fields, coarsen, unique):
    assert vars(count_people(people, fields, coarsen)) == {"people": 7, "unique": unique}
    release = make_release(people, fields=fields, coarsen=coarsen)
    assert release.manifest["uniqueness"] == {"people": 7, "unique": unique}


def test_coarsening_changes_what_is_written(people):
    release = make_release(
        people, fields=["meta.time", "person.age", "person.job"], coarsen=["ages", "rare", "times"]
    )
    *_others, teacher, pilot = records_of(release)
    assert [each["value"] for each in teacher["contributor"]["answers"]] == ["25-34", "teacher"]
    assert [each["value"] for each in pilot["contributor"]["answers"]] == ["other", "other"]
    assert pilot["meta"] == {"time": "2024-03"}
    assert "unique by these fields: 1 of 7" in archive(release).read("DATASHEET.md").decode()


@pytest.mark.parametrize(
    ("age", "band"),
    [
        (17, "under 18"),
        ("24", "18-24"),
        (65.0, "65+"),
        ("20-29", "20-29"),
        ("33-34", "other"),
        (1990, "other"),
    ],
)
def test_age_bands(age, band):
    assert age_band(age) == band


@pytest.mark.parametrize(
    ("value", "is_a_time", "month"),
    [
        ("2024-03-09T10:11:12.5+00:00", False, "2024-03"),
        (1709979072, False, "2024-03"),
        ("1709979072000", False, "2024-03"),
        ("March 9, 2024 10:11am", True, "other"),
        (20240309, True, "other"),
        (2.5, True, 2.5),
        (10**400, False, 10**400),
        ("gpt-4o-2024-05-13", False, "gpt-4o-2024-05-13"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_months(value, is_a_time, month):
    assert month_of(value, is_a_time=is_a_time) == month


def test_rest_lists_the_fields_and_takes_them(planted, lead, api_as):
    api, address = api_as(lead), f"/api/v1/datasets/{planted.pk}/release-fields/"
    listed = {each["name"]: each["samples"] for each in api.get(address).json()["fields"]}
    assert listed.keys() == {*PLANTED, "turns.meta.tool", "alternatives.meta.time"}
    assert [name for name, word in PLANTED.items() if word not in listed[name][0]] == []
    counted = api.get(f"{address}?fields=person.job&fields=meta.title&coarsen=ages").json()
    assert counted["uniqueness"] == {"people": 1, "unique": 1}

    new = NEW | {"dataset": planted.pk}
    for name, words in (("title", "not the name of a field"), ("meta.titel", "no field called “meta.titel”")):
        (error,) = api.post("/api/v1/releases/", new | {"fields": [name]}).json()["errors"]
        assert (error["field"], words in str(error)) == ("fields", True)
    started = api.post("/api/v1/releases/", new | {"fields": list(listed)}).json()
    run_job(started["job"])
    shown = api.get(f"/api/v1/releases/{started['id']}/").json()
    assert (shown["manifest"]["fields"], shown["notice"]) == (sorted(listed), None)
    seen = everything_in(Release.objects.get())
    assert [word for word in PLANTED.values() if word not in seen] == []


def test_the_list_of_a_large_dataset_is_from_a_sample_and_the_count_is_not(people, monkeypatch):
    monkeypatch.setattr("datasets.stored_counts.SYNCHRONOUS_LIMIT", 30)
    Turn.objects.filter(conversation__name="c7").update(meta={"rare": 1})
    survey = survey_fields(people)
    assert (survey.conversations, survey.conversations_read, survey.is_complete) == (8, 3, False)
    assert vars(count_people(people, ["turns.meta.rare"], [])) == {"people": 7, "unique": 1}


def test_the_form_shows_the_count_before_it_publishes_details_of_people(people, lead, page_as):
    page, address = page_as(lead), f"/projects/{people.project_id}/releases/new/"
    assert "<bdi>teacher</bdi>" in page.get(address).text
    form = FORM | {"subject": f"dataset-{people.pk}", "included": ["person.age"]}
    asked = page.post(address, form)
    assert (asked.status_code, "3 of 7 people" in asked.text, Release.objects.count()) == (422, True, 0)
    form["stamp"] = asked.context["form"].stamp
    assert page.post(address, form | {"included": ["person.age", "person.job"]}).status_code == 422
    live = page.post(f"{address}fields/", form | {"coarsen": "ages"}, headers={"HX-Target": "uniqueness"})
    assert "1 of 7 people" in live.text
    assert page.post(f"{address}fields/", form | {"tick": "person."}).text.count(" checked") == 2
    assert page.post(address, form).status_code == 302
    release = Release.objects.get()
    assert release.details["fields"] == ["person.age"]
    assert page.get(f"{address}?like={release.pk}").text.count(" checked") == 1


def test_a_successor_keeps_the_choices(people):
    release = make_release(people, fields=["person.age"], coarsen=["ages"])
    withdraw_release(release, actor=None)
    successor = start_successor(release, actor=None)
    run_job(successor.job_id)
    assert records_of(fresh(successor))[0]["contributor"]["answers"] == [
        {"question": "age", "value": "25-34"}
    ]


def test_a_successor_of_a_release_from_0_1_0_takes_the_default_and_says_so(people, lead, api_as, page_as):
    old, api = make_release(people), api_as(lead)
    for stored in (old.details, old.manifest):
        del stored["fields"], stored["coarsen"]
    old.save()
    shown = api.get(f"/api/v1/releases/{old.pk}/").json()
    assert (shown["manifest"], shown["notice"]) == (old.manifest, None)
    assert "has no key" in api.get(f"/api/v1/releases/{old.pk}/key/").text
    assert "fresh ids" not in page_as(lead).get(old.get_absolute_url()).text

    withdraw_release(old, actor=None)
    started = api.post(f"/api/v1/releases/{old.pk}/successor/").json()
    run_job(started["job"])
    successor = Release.objects.get(pk=started["id"])
    assert "teacher" not in everything_in(successor)
    page = page_as(lead).get(successor.get_absolute_url()).text
    for place in (started["notice"], page, archive(successor).read("DATASHEET.md").decode()):
        assert "takes the default" in place


def test_batches_with_one_name_are_told_apart(project, lead, page_as):
    first = make_batch(project)
    second = create_batch(dataset=first.dataset, name="Batch", scheme="crd", actor=None)
    page = page_as(lead).get(f"/projects/{project.pk}/releases/new/").text
    for batch in (first, second):
        assert f">Batch · #{batch.pk} · {first.dataset.name} · " in page


def test_kim_et_als_full_shape_leaves_only_on_purpose(project, shared):
    dataset = make_dataset(project, 0)
    import_bytes(dataset, (shared / "data/dissatisfaction/sample.json").read_bytes(), "sample.json")
    usual = records_of(make_release(dataset))
    questions = {each["question"] for chat in usual for each in chat["annotations"][0]["answers"]}
    assert "overall" in questions
    assert questions & {*PERSON, *CHAT} == {"memory_level"}
    assert not any(chat["contributor"]["answers"] for chat in usual)

    every = [each.name for each in survey_fields(dataset).fields]
    assert records_of(make_release(dataset, version="2", fields=every)) == list(Contents(dataset))
