"""Changes to a whole dataset's masks: Mask everywhere, Undo everywhere, Mask again, and requiring review."""

import json

import pytest
from django.urls import reverse

from annotation.exports.services import start_export
from annotation.models import Label
from datasets.filters import filter_conversations
from datasets.importing import create_dataset
from datasets.importing import mask as importing_mask
from datasets.masking.names import NameReader
from datasets.masking.tokens import PROPER_NOUN as NAME
from datasets.masking.tokens import USER_CONTENT
from datasets.models import Conversation, Dataset, Original, PassedTexts
from datasets.policy import change_settings
from jobs.models import Job
from jobs.runner import run_job, run_to_end
from tests.factories.datasets import chat, finish, import_bytes, jsonl, queue, records
from tests.factories.exports import make_release
from tests.factories.labelling import fresh
from tests.factories.privacy import Desk


@pytest.fixture
def desk_at(project, lead, api_as):
    """Imports the conversations, and sits a reviewer at the first."""

    def sit(*conversations, masking="patterns", **settings):
        dataset = create_dataset(project=project, name="Chats", masking=masking, actor=lead, **settings)
        import_bytes(dataset, jsonl(*conversations))
        return Desk(api_as(lead), dataset.conversations.order_by("pk").first())

    return sit


def openings(desk):
    return [record["turns"][0]["text"].replace(NAME, "*") for record in records(desk.conversation.dataset)]


def everywhere(desk, action, **fields):
    job = desk.do(action, everywhere=True, **fields)["job"]
    run_job(job)
    return desk.api.get(f"/api/v1/jobs/{job}/").json()["result"]


SPELLINGS = ["at St Mary’s Clinic", "at ST MARY'S  clinic", r'{"at": "St Mary\u2019s\nClinic"}']


def test_search_and_mask_everywhere_find_the_same_places_and_count_them(desk_at, lead, page_as):
    desk = desk_at(*map(chat, [*SPELLINGS, "at St Marys"]))
    dataset = desk.conversation.dataset
    assert filter_conversations(dataset, {"q": "st mary's clinic"}).count() == 3
    assert everywhere(desk, "mask_text", text="St Mary’s Clinic") == {"places": 3, "conversations": 3}
    assert openings(desk) == ["at *", "at *", '{"at": "*"}', "at St Marys"]
    assert (
        "3 places changed, in 3 conversations."
        in page_as(lead).get(reverse("privacy:review", args=[dataset.pk])).text
    )
    assert desk.do("mask_text", text="nowhere")["places"] == 0


@pytest.mark.parametrize(("is_purged", "other"), [(False, "at St *'s Clinic"), (True, "at *")])
def test_a_phrase_is_found_round_a_mask(desk_at, is_purged, other):
    chats = [
        chat("Hi"),
        chat("at St Mary's Clinic", meta={"title": "St Mary's Clinic"}),
        chat("at St Bede's Clinic"),
    ]
    desk = desk_at(*chats, always_mask=["Mary", "Bede"])
    if is_purged:
        Original.objects.all().delete()
    everywhere(desk, "mask_text", text="St Mary's Clinic")
    assert openings(desk) == ["Hi", "at *", other]
    assert records(desk.conversation.dataset)[1]["meta"] == {"title": NAME}


def test_undo_everywhere_restores_fields_and_only_that_text(desk_at):
    meta = {"title": "Kestrel Osprey plan, a@example.org", "Kestrel": ["kestrel"], "Osprey": 1}
    second = chat(
        "Hi", meta=meta, personas=[{"speaker": "Kestrel", "kind": "persona", "lines": ["I am Kestrel."]}]
    )
    desk = desk_at(chat("Kestrel"), second, always_mask=["Kestrel", "Osprey"])
    assert everywhere(desk, "undo_mask", turn=0, mask=0) == {"places": 6, "conversations": 2}
    stored = records(desk.conversation.dataset)[1]
    assert stored["meta"].pop("title") == f"Kestrel {NAME} plan, {USER_CONTENT}"
    assert (stored["meta"].pop("Kestrel"), "Osprey" in json.dumps(stored)) == (["kestrel"], False)
    assert (stored["personas"][0]["speaker"], stored["personas"][0]["lines"]) == (
        "Kestrel",
        ["I am Kestrel."],
    )


def test_ids_can_be_masked_and_a_contributor_stays_one_person(desk_at):
    desk = desk_at(*(chat("Hi", id=name, contributor={"id": "wq77"}) for name in ("first", "ola_tarn_2")))
    for whose in ("conversation", "contributor"):
        desk.do("mask_id", whose=whose)
    everywhere(desk, "mask_text", text="Ola Tarn")
    first, second = records(desk.conversation.dataset)
    assert first["contributor"] == second["contributor"]
    assert {name[:7] for name in (first["id"], second["id"], first["contributor"]["id"])} == {"masked-"}


def test_an_export_waits_for_mask_everywhere(desk_at, lead):
    desk = desk_at(chat("Hi"), chat("the heron"))
    desk.do("mask_text", text="heron", everywhere=True)
    export = start_export(dataset=desk.conversation.dataset, format="jsonl", actor=lead, enqueue=False)
    run_job(export.job_id)
    shown = desk.api.get(f"/api/v1/jobs/{export.job_id}/").json()
    assert (shown["state"], "change to the masks" in shown["waiting_for"]) == ("queued", True)
    assert run_to_end(export.job).state == "done"
    file = b"".join(desk.api.get(f"/api/v1/exports/{export.pk}/file/").streaming_content)
    assert (file.count(b"\n"), b"heron" in file) == (2, False)


def test_mask_everywhere_runs_beside_an_import_and_reaches_all_of_it(desk_at, monkeypatch):
    desk = desk_at(chat("Hi"))
    real, steps = importing_mask.in_parallel, []

    def one_at_a_time(mask, originals, **options):
        masked = list(real(mask, [next(originals)], **options))
        steps.append(None)
        if len(steps) == 2:
            assert everywhere(desk, "mask_text", text="heron")["places"] == 1
        return masked

    monkeypatch.setattr(importing_mask, "in_parallel", one_at_a_time)
    finish(queue(desk.conversation.dataset, jsonl(*(chat(f"heron {number}") for number in range(3)))))
    assert openings(desk) == ["Hi", "* 0", "* 1", "* 2"]


def test_requiring_review_later_holds_back_and_unticking_frees(desk_at, lead):
    desk = desk_at(chat("a"), chat("b"), chat("c"))
    dataset = desk.conversation.dataset
    desk.do("accept")
    Conversation.objects.filter(pk=dataset.conversations.order_by("pk").last().pk).update(review="flagged")
    for is_required, middle in ((True, "needed"), (False, "optional")):
        change_settings(dataset, actor=lead, requires_review=is_required)
        assert list(dataset.conversations.order_by("pk").values_list("review", flat=True)) == [
            "done",
            middle,
            "flagged",
        ]


TEXT = "Мою сестру зовут Варвара Лыкова, and she keeps a heron"


def test_mask_again_adds_todays_masks_and_moves_the_spans(name_model, desk_at, lead, page_as):
    span = {"start": TEXT.index("heron"), "end": len(TEXT)}
    answers = [
        {"turn": 0, "question": "why", "value": [span]},
        {"turn": None, "question": "note", "value": "Варвара была права"},
        {"turn": 0, "question": "motive", "value": "convo"},
    ]
    labels = [{"scheme": "own", "annotator": "a", "answers": answers}]
    desk = desk_at(
        chat(f"{TEXT} a@example.org", id="Лыкова-1", meta={"title": "Лыкова"}, annotations=labels), chat("Hi")
    )
    Dataset.objects.update(masking="full", has_old_masks=True)
    dataset, page = fresh(desk.conversation.dataset), page_as(lead)
    assert "missed names and addresses in languages" in page.get(dataset.get_absolute_url()).text
    assert make_release(dataset).finding_count > 0
    job = desk.api.post(f"/api/v1/datasets/{dataset.pk}/mask-again/").json()["id"]
    page.post(reverse("privacy:mask_again", args=[dataset.pk]))
    assert Job.objects.filter(kind="mask_again").get().pk == job
    run_job(job)
    stored = desk.stored()
    text, [moved] = stored["turns"][0]["text"], stored["labels"][0]
    assert text == f"Мою сестру зовут {NAME}, and she keeps a heron {USER_CONTENT}"
    assert (text[moved["start"] : moved["end"]], stored["labels"][1:]) == (
        "heron",
        [f"{NAME} была права", "convo"],
    )
    assert (stored["meta"], stored["id"][:7]) == ({"title": NAME}, "masked-")
    assert Original.objects.get().hidden == {"0.0": ["Варвара Лыкова", "a@example.org"]}
    shown = page.get(dataset.get_absolute_url()).text
    assert ("4 places changed, in 1 conversation." in shown, "older detector" in shown) == (True, False)
    assert make_release(fresh(dataset), version="1.0.1").finding_count == 0


def test_mask_again_finishes_a_listed_phrase_that_is_partly_masked(desk_at, lead):
    desk = desk_at(chat("I run the wren@example.org book circle."), chat("No circle here."))
    dataset = desk.conversation.dataset
    change_settings(dataset, actor=lead, always_mask=["wren@example.org book circle"])
    for places in (1, 0):
        run_job(job := desk.api.post(f"/api/v1/datasets/{dataset.pk}/mask-again/").json()["id"])
        assert openings(desk) == [f"I run the {USER_CONTENT}.", "No circle here."]
        assert Job.objects.get(pk=job).result["places"] == places


def test_mask_again_is_refused_where_masking_is_off(desk_at):
    desk = desk_at(chat("Hi"), masking="off")
    assert desk.api.post(f"/api/v1/datasets/{desk.conversation.dataset_id}/mask-again/").status_code == 409


def test_a_release_runs_the_model_only_on_what_changed(name_model, desk_at, monkeypatch):
    labels = [
        {
            "scheme": "own",
            "annotator": "a",
            "answers": [{"turn": None, "question": "note", "value": "All fine"}],
        }
    ]
    desk = desk_at(
        chat("I am Priya Raman.", "Hello. Ask me about Albert Einstein.", annotations=labels), masking="full"
    )
    dataset, real, seen = desk.conversation.dataset, NameReader.read, []
    monkeypatch.setattr(
        NameReader, "read", lambda self, text, *more: seen.append(text) or real(self, text, *more)
    )

    def scanned(version):
        seen.clear()
        return make_release(fresh(dataset), version=version).finding_count, [
            text for text in seen if " " in text
        ]

    assert scanned("1.0.0") == (0, [])
    Label.objects.update(value='"It was fine"')
    assert [scanned("1.0.1"), scanned("1.0.2")] == [(0, ["It was fine"]), (0, [])]
    change_settings(dataset, actor=None, masks_public_names=True)
    assert scanned("1.0.3")[0] == 1
    assert "Priya" not in PassedTexts.objects.get().digests
