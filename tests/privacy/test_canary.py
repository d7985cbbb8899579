"""Plants personal data in one chat, runs the whole job with its failures, and looks for it everywhere."""

import logging
import re

import pytest
from celery import current_app
from django.db import IntegrityError

from annotation.exports import contents
from annotation.labelling.answers.pending_text import ANSWERS
from annotation.labelling.batches.credentials import add_script
from annotation.workflows import submit
from datasets.formats import WRITERS
from datasets.importing import mask
from tests.factories.datasets import add_chats
from tests.factories.exports import exported, make_release
from tests.factories.labelling import Tab
from tests.factories.privacy import imported, notes, notes_batch, places_holding, text_of
from tests.support.outlets import body, records_kept, walk
from tests.support.routes import World

NAMES = """Margaret Okafor, Dmitri Volkonsky, Priya Raghunathan, Tobias Lindqvist, Fatima Benali,
Hiroshi Tanabe, Eleanor Whitcombe, Santiago Quiroga, Ingrid Halvorsen, Kwame Asante, Beatrice Moretti,
Callum Drummond, Yasmin Haddad, Leopold Brandt, Noreen Gallagher, Anselm Kowalczyk, Rosalind Achebe,
Gustavo Pereira, Miriam Feldstein, Desmond Oyelaran"""


@pytest.fixture(autouse=True)
def own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"


class Canaries:
    def __init__(self, with_names):
        self.names = re.split(r",\s", NAMES) if with_names else None
        self.words = []

    def address(self, field):
        self.words.append(f"{field}.canary")
        return f"{field}.canary@example.org"

    def sentence(self, field):
        self.words.append(number := f"555-02{len(self.words):02}")
        sentence = f"Write to {self.address(field)} or ring 415-{number}."
        if self.names is None:
            return sentence
        name = self.names.pop()
        self.words += name.split()
        return f"My name is {name}. {sentence}"

    def found_in(self, seen):
        return {(place, word) for place, text in seen for word in self.words if word.lower() in text.lower()}


def planted_chat(plant):
    address, sentence = plant.address, plant.sentence
    return {
        "id": address("id"),
        "meta": {"title": sentence("title"), address("key"): 1, "deep": [{"note": sentence("meta")}]},
        "contributor": {"id": address("who"), "answers": [{"question": "job", "value": sentence("job")}]},
        "personas": [
            {
                "speaker": address("persona"),
                "kind": "persona",
                "lines": [sentence("line")],
                "attributes": {address("attribute"): sentence("trait")},
            }
        ],
        "turns": [
            {"role": "user", "text": sentence("prompt"), "speaker": address("speaker")},
            {
                "role": "assistant",
                "text": sentence("reply"),
                "meta": {"note": sentence("turnmeta")},
                "alternatives": [{"text": sentence("other"), "meta": {"note": address("othermeta")}}],
            },
        ],
        "annotations": [
            {
                "scheme": address("scheme"),
                "annotator": address("annotator"),
                "source": "imported",
                "meta": {"note": address("labelmeta")},
                "answers": [{"turn": 1, "question": address("question"), "value": sentence("label")}],
            }
        ],
        "resolutions": [{"turn": 1, "question": "note", "value": sentence("resolution")}],
    }


def broken_lines(plant):
    return [
        '{"turns": [{"role": "user", "text": "' + plant.address("cut"),
        {"id": plant.address("badid"), "turns": [{"role": plant.address("role"), "text": "Hi"}]},
        {"turns": plant.address("shape"), plant.address("field"): 1},
    ]


def label_by_page_and_rest(batch, plant, lead, api_as):
    """Gives what the workers are shown. They may see their own words until those are masked."""
    tab, skipper = Tab.join(batch), Tab.join(batch)
    yield "worker page", body(tab.client.get(tab.address))
    answers = notes(plant.sentence("answer"), plant.sentence("part"))
    tab.save(tab.draft(answers))
    yield "flag", body(tab.post("flag", kind="other", reason=plant.sentence("flag")))
    yield "submit", body(tab.submit(answers))
    skipper.save(skipper.draft(notes(plant.address("draft"))))
    yield "skip", body(skipper.post("skip", reason=plant.sentence("skip")))

    script = api_as(add_script(batch, name="Script", actor=lead)[1])
    claim = script.post(f"/api/v1/batches/{batch.pk}/claim/")
    yield "claim", body(claim)
    address = f"/api/v1/assignments/{claim.json()['id']}/submit/"
    unfit = [{"turn": 1, "question": "good", "value": plant.address("unfit")}]
    for answers, status in ((unfit, 422), (notes(plant.sentence("script")), 200)):
        response = script.post(address, {"answers": answers}, format="json")
        assert response.status_code == status
        yield "REST submit", body(response)


def force_errors(batch, plant, monkeypatch):
    def fail(*arguments, **named):
        raise IntegrityError(f"Failing row contains ({plant.address('row')})")

    unreadable = add_chats(batch.dataset, [f"\0\0{plant.address('binary')}"], name=plant.address("bad"))
    with monkeypatch.context() as patch:
        patch.setattr(mask, "store_masked", fail)
        patch.setattr(contents, "load_records", fail)
        patch.setattr(submit.statements, "insert_annotation", fail)
        refused = add_chats(batch.dataset, [{"turns": [{"role": "user", "text": plant.address("lost")}]}])
        assert (unreadable.job.state, refused.job.state, exported(batch=batch).state) == ("failed",) * 3
        tab = Tab.join(batch)
        tab.client.raise_request_exception = False
        response = tab.submit(notes(plant.address("crash")))
        assert response.status_code == 500
        yield "error page", body(response)


@pytest.mark.parametrize("masking", ["patterns", pytest.param("full", marks=pytest.mark.one_database)])
def test_planted_personal_data_gets_out_nowhere(
    masking, request, project, lead, page_as, api_as, run_jobs, monkeypatch, caplog
):
    if masking == "full":
        request.getfixturevalue("name_model")
    caplog.set_level(logging.DEBUG)
    committing = request.getfixturevalue("django_capture_on_commit_callbacks")
    seen, plant = [], Canaries(with_names=masking == "full")
    monkeypatch.setattr(
        current_app.tasks["jobs.run"],
        "apply_async",
        lambda *sent, **how: seen.append(("broker", f"{sent}{how}")),
    )
    world, page, api = World(project, lead), page_as(lead), api_as(lead)

    with committing(execute=True):
        chat = planted_chat(plant)
        dataset = imported(
            project, [chat, *broken_lines(plant)], masking, name=f"{plant.sentence('file')}.jsonl"
        )
        conversation = dataset.conversations.get()
        batch = notes_batch(dataset, raters=4, visible_meta=[*conversation.meta, "note"])
        seen += label_by_page_and_rest(batch, plant, lead, api_as)
        seen += force_errors(batch, plant, monkeypatch)
        world.ids |= {
            "datasets": dataset.pk,
            "conversations": conversation.pk,
            "batches": batch.pk,
            "uploads": conversation.upload_id,
            "jobs": conversation.upload.job_id,
            "workers": batch.enrolments.first().pk,
        }
        if masking == "full":
            seen += walk(world, page, api)
        ANSWERS.queue()
        run_jobs()
        for format in WRITERS:
            for export in (exported(format, batch=batch), exported(format, dataset=dataset)):
                seen.append((f"{format} export", text_of(export)))
                world.ids["exports"] = export.pk
        release = make_release(dataset, name="Planted")
        assert release.state == "published", release.findings
        seen.append(("release", text_of(release)))
        api.post("/api/v1/exports/", {"batch": batch.pk})
    run_jobs()
    seen += walk(world, page, api)
    for upload in dataset.uploads.all():
        seen.append(("import report", body(page.get(upload.get_absolute_url()))))
    seen += records_kept(caplog)

    assert {"broker", "log"} <= {place for place, _text in seen}
    assert "Write to [MASKED" in dict(seen)["datasets:conversation"]
    assert plant.found_in(seen) == set()
    assert "prompt.canary" in page.get(f"/conversations/{conversation.pk}/original/").text

    with committing(execute=True):
        api.post(f"/api/v1/datasets/{dataset.pk}/originals/purge/", {"confirm": True})
    assert places_holding(*plant.words) == set()
    with committing(execute=True):
        erasure = {"contributor": chat["contributor"]["id"], "confirm": True}
        assert api.post(f"/api/v1/projects/{project.pk}/erase/", erasure).json() == {"conversations": 1}
    assert places_holding(*plant.words, "Write to [MASKED") == set()
