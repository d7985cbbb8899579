"""What an import does with conversations and people that were erased."""

import io
import zipfile

import pytest

from annotation.privacy.erasure.conversations import erase_conversation
from annotation.privacy.originals import purge_originals
from annotation.workflows.contributor_erasure import erase_contributor
from datasets.hashes import is_unique_id, is_unique_person
from datasets.importing import create_dataset, job, summarise
from datasets.models import ErasedFingerprint
from tests.factories.datasets import chat, finish, import_bytes, jsonl, queue, records
from tests.factories.exports import exported
from tests.factories.privacy import places_holding, text_of
from tests.samples.released_chats import AS_RELEASED, CHAT_ID, STORY, chatgpt, one_line

IDA = {"id": "ida@example.org"}
CY = {"id": "cy@example.org"}


@pytest.fixture(autouse=True)
def own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"


@pytest.fixture
def dataset(project):
    return create_dataset(project=project, name="Chats", masking="patterns", actor=None)


@pytest.fixture
def other(project):
    return create_dataset(project=project, name="More", masking="patterns", actor=None)


def erase_first(dataset, data, name="chats.jsonl"):
    upload = import_bytes(dataset, data, name)
    purge_originals(dataset, actor=None)
    erase_conversation(upload.conversations.earliest("pk"), actor=None)
    upload.refresh_from_db()
    return upload


def reasons(upload):
    return " ".join(upload.notes.filter(kind="skipped").values_list("message", flat=True))


@pytest.mark.parametrize(
    ("later", "reason"),
    [
        (chatgpt(STORY, "Since when?"), "The conversation was erased"),
        (chatgpt(STORY, "Since when?", updated=1_800_000_000), "with the same id"),
        (chatgpt("Edited", "Since when?"), "with the same id"),
        (chatgpt(STORY, "Since  when?\n", id="7"), "with the same text"),
        (chatgpt(STORY, "Since when?", "May.", "I see.", id=None), "It continues"),
    ],
)
def test_a_later_export_does_not_bring_an_erased_chat_back(dataset, other, later, reason):
    erase_first(dataset, one_line(chatgpt(STORY, "Since when?")), "conversations.json")
    upload = import_bytes(other, one_line(chatgpt("Tea?", "Yes.", id="8"), later), "conversations.json")
    assert summarise(upload) == "Added 1 conversation with 2 turns. 1 was skipped because of an erasure."
    assert reason in reasons(upload)
    assert "It is conversation 2 of those" in reasons(upload)
    assert places_holding("harbour", CHAT_ID) == set()


def test_a_masked_export_does_not_bring_it_back(dataset, other):
    import_bytes(dataset, jsonl(chat(f"{STORY} Write to ida@example.org", "No.", id="c1")))
    copy = text_of(exported(dataset=dataset)).encode()
    erase_conversation(dataset.conversations.get(), actor=None)
    upload = import_bytes(other, copy, "ida.jsonl")
    assert summarise(upload) == "Nothing was added. 1 was skipped because of an erasure."
    assert upload.name == "Erased file"


@pytest.mark.parametrize(
    ("erased", "later", "is_kept_out"),
    [
        (chat("Hi", "Hello!", id="1"), chat("Tea?", "Yes.", id="1"), False),
        (chat("Hi", "Hello!", id="conversation-000012"), chat("Tea?", id="conversation-000012"), False),
        (chat("Hi", "Hello!", id="1"), chat("Hi", "Hello!", id="2"), False),
        (chat("Hi", "Hello!"), chat("Hi", "Hello!", "Tea?"), False),
        (chat("Hi", "Hello!", contributor=IDA), chat("Hi", "Hello!", "Tea?", contributor=IDA), False),
        (chat("Hi", "Hello!", id="1"), chat("Hi", "Hello!", "Tea?", id="1"), False),
        (
            chat("Hi", "Hello!", id="1", contributor=IDA),
            chat("Hi", "Hello!", "Tea?", id="1", contributor=IDA),
            True,
        ),
        (
            chat("Hi", "Hello!", id="1", contributor=IDA),
            chat("Hi", "Hello!", "Tea?", id="1", contributor=CY),
            False,
        ),
        (chat("Hi", "Hello!", id="1", contributor=IDA), chat("Hi", "Hello!", id="1", contributor=CY), False),
        (chat(STORY, "Sure!", contributor=IDA), chat(STORY, "Sure!", "Tea?", contributor=CY), False),
        (chat(STORY, "Sure!", contributor=IDA), chat(STORY, "Sure!", contributor=CY), False),
        (chat(STORY, "Sure!", contributor=IDA), chat(STORY, "Sure!", "Tea?"), True),
        (chat(STORY, *"abcd", contributor=IDA), chat(STORY, *"abcd", contributor=CY), True),
        (chat(STORY, *"abcdef", id="1"), chat(f"{STORY}!", *"abcdef", id="1"), True),
        (chat(STORY, "Sure!", "a", id="1"), chat(STORY, "Sure!", "b", id="1"), False),
        (chat("Hi", "Hello!", contributor=IDA), chat("Hi", "Hello!", contributor=IDA, meta={"a": 1}), True),
    ],
)
def test_a_short_id_or_a_common_opening_never_matches_alone(dataset, erased, later, is_kept_out):
    erase_first(dataset, jsonl(erased))
    upload = import_bytes(dataset, jsonl(later))
    assert (upload.kept_out_count, upload.conversation_count) == (is_kept_out, not is_kept_out)


def test_a_long_opening_that_others_share_is_a_common_one(dataset):
    opening = (STORY, "I cannot help with that.")
    erase_first(dataset, jsonl(chat(*opening), chat(*opening, "Why?"), chat(*opening, "Please.")))
    assert import_bytes(dataset, jsonl(chat(*opening, "Try again."))).conversation_count == 1


def test_an_edited_turn_does_not_bring_an_erased_persons_chat_back(project, dataset, other):
    about = {"id": "BOSS116", "contributor": {"id": "BOSS116"}}
    import_bytes(dataset, jsonl(chat("Be Lisa", "Yes.", "A raise?", "No.", **about)))
    purge_originals(dataset, actor=None)
    erase_contributor(project, "BOSS116", actor=None)
    edited, new = chat("Be Lise", "Yes.", "A raise?", "No.", **about), chat("Tea?", "Yes.", **about)
    assert "Most of its turns" in reasons(import_bytes(other, jsonl(edited, new)))
    assert [each["turns"][0]["text"] for each in records(other)] == ["Tea?"]


def test_an_emptied_datasets_page_says_why(dataset, other, lead, page_as):
    erase_first(dataset, jsonl(chat(STORY)))
    import_bytes(other, jsonl(chat(STORY)))
    for each, words in ((dataset, "conversations were erased"), (other, "were skipped because of an")):
        page = page_as(lead).get(each.get_absolute_url()).text
        assert (words in page, "Correct the file" in page, "conversations yet" in page) == (
            True,
            False,
            False,
        )


def test_which_ids_are_enough_by_themselves():
    ids = [
        "7",
        "chat-12",
        "2024-05-01-120000",
        "first_conversation",
        CHAT_ID,
        "c9ec5b440fbdd2a269333dd241f32f64",
    ]
    assert [each for each in ids if is_unique_id(each)] == ids[-2:]
    short = ["17", "P017", "Anna", "participant_003", "Participant 12", "study2-17", "anonymous", "100234"]
    long = ["a@b.no", "+47 412 34 567", "ilse.brandvold", "5f3a9c1e7b2d4e6f8a0b1c23", "A2QX7Z9K1LM3P8"]
    assert [each for each in short + long if is_unique_person(each)] == long


def test_an_erased_person_stays_out_with_other_chats_and_in_any_case(project, dataset, other):
    import_bytes(dataset, jsonl(chat("Hi", contributor=IDA)))
    erase_contributor(project, "IDA@example.org", actor=None)
    upload = import_bytes(
        other, b"email,prompt,response\nIda@Example.org,heron,A\nbo@example.org,otter,B\n", "a.csv"
    )
    assert "Its contributor was erased" in reasons(upload)
    assert [each["turns"][0]["text"] for each in records(other)] == ["otter"]


def test_a_short_person_id_keeps_out_their_own_chats_and_is_remarked_on_in_others(project, dataset):
    theirs = chat("Hi", contributor={"id": "p-4"})
    import_bytes(dataset, jsonl(theirs))
    erase_contributor(project, "p-4", actor=None)
    upload = import_bytes(
        dataset, jsonl(theirs | {"meta": {"wave": 2}}, chat("Tea?", contributor={"id": "p-4"}))
    )
    assert (upload.kept_out_count, upload.conversation_count) == (1, 1)
    assert "may be another person's" in upload.notes.get(line=2, message__contains="erased").message


def test_a_lead_lets_in_what_is_someone_elses(project, dataset, lead, reviewer, page_as, api_as):
    import_bytes(dataset, jsonl(chat("Hi", contributor=IDA)))
    erase_contributor(project, IDA["id"], actor=None)
    later = jsonl(*(chat(word, contributor=IDA) for word in ("heron", "otter", "stoat")))
    upload, page, api = import_bytes(dataset, later), page_as(lead), api_as(lead)
    assert page.get(upload.get_absolute_url()).text.count("This is someone else") == 3
    assert "This is someone else" not in page_as(reviewer).get(upload.get_absolute_url()).text
    lines = api.get(f"/api/v1/uploads/{upload.pk}/report/").json()["results"]
    first, second, _third = (line["id"] for line in lines if line["can_allow"])

    address = f"/uploads/{upload.pk}/allow/"
    assert "Choose lines" in page.post(address, {"note": "x"}, follow=True).text
    assert api.post(f"/api/v1{address}", {"notes": [first, 10**9]}, format="json").status_code == 409
    assert "Add the file again" in page.post(address, {"note": first}, follow=True).text
    assert api.post(f"/api/v1{address}", {"notes": [second]}, format="json").json() == {"conversations": 1}
    assert import_bytes(dataset, later).kept_out_count == 1
    assert [each["turns"][0]["text"] for each in records(dataset)] == ["heron", "otter"]

    erase_conversation(dataset.conversations.filter(is_ready=True).earliest("pk"), actor=None)
    again = import_bytes(dataset, later)
    assert (again.conversation_count, again.duplicate_count, again.kept_out_count) == (0, 1, 2)


@pytest.mark.parametrize("masking", ["patterns", "off"])
@pytest.mark.parametrize("who", ["p-4", "ida@example.org"])
@pytest.mark.parametrize("moment", ["waiting", "_read_and_mask", "_drop_erased"])
def test_erasing_a_person_reaches_an_unfinished_import(project, monkeypatch, masking, who, moment):
    dataset = create_dataset(project=project, name="Chats", masking=masking, actor=None)
    theirs = [chat(text, id="pinemarten", contributor={"id": who}) for text in ("heron", "stoat")]
    upload = queue(dataset, jsonl(*theirs, chat("otter", contributor={"id": "p-5"})))
    if moment == "waiting":
        assert erase_contributor(project, who, actor=None) == 0
    else:
        stage = getattr(job, moment)

        def then_erase(*arguments):
            stage(*arguments)
            monkeypatch.setattr(job, moment, stage)
            erase_contributor(project, who, actor=None)

        monkeypatch.setattr(job, moment, then_erase)
    assert (
        summarise(finish(upload)) == "Added 1 conversation with 1 turn. 2 were skipped because of an erasure."
    )
    assert places_holding("heron", "stoat", "pinemarten", who) == set()


def test_the_page_accepts_an_erasure_while_an_import_waits(project, dataset, lead, page_as):
    queue(dataset, jsonl(chat("heron", contributor=IDA)))
    page, address, who = page_as(lead), f"/projects/{project.pk}/erase/", {"contributor": IDA["id"]}
    assert "No stored conversation is by" in page.post(address, who).text
    done = page.post(address, who | {"erase": "", "confirm": "on"}, follow=True).text
    assert ("will skip any conversation of theirs" in done, "were erased" in done) == (True, False)


def test_erasing_one_chat_of_a_one_line_file_leaves_its_report(dataset, lead, page_as):
    chats = [chatgpt(STORY, "Since when?"), {"mapping": 7}, chatgpt("Tea?", "Yes.", id="8")]
    upload = erase_first(dataset, one_line(*chats), "conversations.json")
    report = page_as(lead).get(upload.get_absolute_url()).text
    assert "mapping must be an object" in report
    assert "1 more was added and has been erased." in report

    erase_conversation(dataset.conversations.get(name="8"), actor=None)
    report = page_as(lead).get(upload.get_absolute_url()).text
    assert "All that it added has been erased" in report
    assert ("No row was skipped" in report, "already in the dataset" in report) == (False, False)


def test_the_report_forgets_an_erased_chats_file_in_an_archive(dataset):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("zentrova.jsonl", jsonl(chat("heron", mood="calm")))
        files.writestr("other.jsonl", jsonl(chat("otter")))
    upload = import_bytes(dataset, archive.getvalue(), "chats.zip")
    assert "zentrova" in upload.notes.get(message__contains="mood").message
    erase_conversation(dataset.conversations.get(turns__text="heron"), actor=None)
    assert places_holding("zentrova") == set()
    assert upload.notes.filter(message__contains="mood").exists()


@pytest.mark.parametrize("name", AS_RELEASED)
def test_the_first_releases_fingerprints_still_tell_duplicates_and_the_erased(project, dataset, other, name):
    data, fingerprint = AS_RELEASED[name]
    dataset.salt = "salt"
    dataset.save()
    stored = dataset.conversations.create(name="old", fingerprint=fingerprint, is_ready=True)
    upload = import_bytes(dataset, data, name)
    assert (upload.conversation_count, upload.duplicate_count) == (0, 1)
    stored.refresh_from_db()
    assert stored.person_hash

    ErasedFingerprint.objects.create(project=project, salt="salt", fingerprint=fingerprint)
    upload = import_bytes(other, data, name)
    assert (upload.conversation_count, upload.kept_out_count) == (0, 1)
