"""The frame that every way of collecting shares. A stand-in way keeps these apart from the real ones."""

from datetime import timedelta

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from annotation.exports.services import start_export
from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.lifecycle import close_batch, pause_batch, update_batch
from annotation.models.collections import Collection, Handover
from annotation.models.studies import Outcome
from annotation.privacy.originals import keep_originals_for, purge_overdue_originals
from annotation.reports.methods import methods_paragraph
from annotation.studies.collections import contributions
from annotation.studies.collections.contributions import store_collected
from annotation.studies.collections.services import intake_of
from annotation.studies.flow.modes import COLLECTION_MODES, Work
from annotation.studies.flow.progress import count_piece, finish_work
from annotation.studies.launch.estimate import estimate_of
from annotation.studies.launch.notices import situation_of
from annotation.studies.pay.ledger import pay_summary
from datasets.models import Conversation, Dataset, Original, Review, Turn, Upload
from jobs.models import Job
from jobs.runner import run_job
from tests.factories.collections import make_collection
from tests.factories.exports import make_release
from tests.factories.studies import Worker

TEXT = "my ferret Quillon says ring 415-555-0134"


class StandIn(Work):
    address = "/the-task/"

    def start(self, participation):
        return self.address

    def free_holds(self, participation):
        count_piece(participation, turns=0, seconds=0, pieces=0)

    def problems(self, collection):
        return ["Write a scenario."]

    def minutes(self, collection):
        return 20


@pytest.fixture(autouse=True)
def way(monkeypatch):
    way = StandIn()
    for name in COLLECTION_MODES:
        monkeypatch.setitem(COLLECTION_MODES, name, way)
    return way


@pytest.fixture
def collection(project, lead):
    return make_collection(project, lead, "pairs", reward=3)


def hand_in(collection, *workers, **more):
    record = {"id": "chat", "turns": [{"role": "user", "text": TEXT}, {"role": "assistant", "text": "Hello"}]}
    return store_collected(collection, record, [worker.participation for worker in workers], **more)


def give(collection, *workers, **more):
    run_job(hand_in(collection, *workers, **more).job_id)
    for worker in workers:
        count_piece(worker.participation, turns=2, seconds=60)
        finish_work(worker.participation)


def arrive(collection):
    return Worker(collection.study).arrive()


def texts():
    return list(Turn.objects.filter(index=0).order_by("pk").values_list("text", flat=True))


def test_a_participant_goes_from_the_link_to_a_code(project, lead):
    collection = make_collection(project, lead, "chat", consent="Agree?", shows_instructions=True)
    update_batch(collection.study.batch, actor=lead, instructions="Be yourself.")
    worker = Worker(collection.study)
    seen = [worker.client.get(worker.link).text, worker.arrive().consent().page().text]
    assert "About 21 minutes" in seen[0]
    assert "Be yourself." in seen[1]
    worker.post()
    seen.append(worker.page().text)
    assert worker.post().url == "/the-task/"
    for _again in range(2):
        give(collection, worker)
    assert worker.codes() == [Outcome.COMPLETED]
    assert (worker.participation.items_done, worker.participation.work_seconds, len(texts())) == (1, 60, 1)
    assert "labelling" not in " ".join(seen)
    assert situation_of(collection.study) is None


def test_a_task_that_cannot_start_lets_the_participant_leave(collection, way):
    worker, way.address = arrive(collection), None
    assert "cannot start" in worker.post().text
    worker.post(finish="")
    assert worker.codes() == [Outcome.NO_WORK]


def test_nobody_starts_in_a_paused_or_closed_collection(collection, lead):
    worker, batch = arrive(collection), collection.study.batch
    pause_batch(batch, actor=lead)
    assert "paused" in worker.post().text
    close_batch(batch, actor=lead)
    assert worker.codes() == arrive(collection).codes() == [Outcome.NO_WORK]


def test_own_masks_are_kept_and_what_they_hide_is_stored_nowhere(collection):
    Dataset.objects.update(requires_review=True)
    worker = arrive(collection)
    handover = hand_in(collection, worker, own_masks={0: [{"start": 10, "end": 17}]})
    assert "Quillon" not in str(Handover.objects.get().record)
    run_job(handover.job_id)
    stored = Conversation.objects.get()
    assert texts() == ["my ferret [MASKED: USER CONTENT] says ring [MASKED: USER CONTENT]"]
    assert (stored.mask_count, stored.review) == (2, Review.NEEDED)
    assert stored.contributor["id"] == worker.participation.enrolment.annotator.pseudonym
    assert "Quillon" not in str(Original.objects.values().get())
    assert not Handover.objects.filter(record__isnull=False).exists()


def test_the_same_words_from_two_people_are_two_conversations_in_one_file(collection, project, lead, page_as):
    workers = [arrive(collection) for _each in range(4)]
    events = project.audit_events.count()
    give(collection, *workers[:2])
    give(collection, *workers[2:])
    assert sorted(Conversation.objects.values_list("name", flat=True)) == ["chat", "chat~2"]
    assert Upload.objects.get().conversation_count == 2
    assert project.audit_events.count() == events
    for each in (Upload.objects.get(), Dataset.objects.get()):
        assert "Added 2 conversations" in page_as(lead).get(each.get_absolute_url()).text


def test_a_failed_masking_loses_nothing_and_can_be_retried(collection, lead, page_as, monkeypatch):
    def fail(*arguments, **more):
        raise RuntimeError(TEXT)

    with monkeypatch.context() as patch:
        # After the conversation was written, which must be undone.
        patch.setattr(contributions, "_count_in", fail)
        give(collection, arrive(collection))
    page = page_as(lead)
    shown = page.get(collection.study.batch.get_absolute_url()).text
    assert "1 conversation could not be masked" in shown
    assert "ferret" not in shown
    assert texts() == []
    for _again in range(2):
        page.post(reverse("collect:retry", args=[collection.pk]))
    for job in Job.objects.all():
        run_job(job.pk)
    assert (len(texts()), intake_of(collection).failed, Job.objects.count()) == (1, 0, 2)


def test_a_job_that_was_thought_dead_does_not_store_a_second_copy(collection, monkeypatch):
    job, mask_one = hand_in(collection, arrive(collection)).job_id, contributions.mask_one

    def overtaken(*arguments):
        monkeypatch.setattr(contributions, "mask_one", mask_one)
        Job.objects.update(heartbeat_at=timezone.now() - timedelta(hours=1))
        run_job(job)
        return mask_one(*arguments)

    monkeypatch.setattr(contributions, "mask_one", overtaken)
    run_job(job)
    assert len(texts()) == 1


def test_a_withdrawal_by_the_private_link_erases_a_pairs_conversation_and_keeps_the_pay(collection, lead):
    first, second, third = (arrive(collection) for _each in range(3))
    give(collection, first, second)
    give(collection, third)
    batch = create_batch(dataset=collection.study.batch.dataset, name="Coding", scheme="crd", actor=lead)
    export = start_export(batch=batch, format="jsonl", actor=lead, enqueue=False)
    run_job(export.job_id)
    release = make_release(batch)
    close_batch(collection.study.batch, actor=lead)
    link, first.client = first.page().context["private_link"], Client()
    first.client.get(link)
    first.withdraw()
    assert Conversation.objects.ready().get().contributions.get().participation_id == third.pk
    assert len(texts()) == Original.objects.count() == 1
    for each in (export, release):
        each.refresh_from_db()
        assert each.withdrawn_at
    assert pay_summary(collection.study).total == 9


@pytest.mark.parametrize("is_handed_in_first", [True, False])
def test_what_still_waits_at_a_withdrawal_is_never_stored(collection, is_handed_in_first):
    worker = arrive(collection)
    if is_handed_in_first:
        hand_in(collection, worker)
    worker.withdraw()
    run_job(hand_in(collection, worker).job_id)
    assert (texts(), Handover.objects.get().record) == ([], None)


def test_an_original_is_kept_from_its_own_arrival(collection, lead):
    give(collection, arrive(collection))
    keep_originals_for(collection.study.batch.dataset, 7, actor=lead)
    for model in (Dataset, Upload):
        model.objects.update(created_at=timezone.now() - timedelta(days=30))
    purge_overdue_originals()
    assert Original.objects.exists()


def test_the_methods_say_how_they_were_gathered(project, lead):
    collection = make_collection(project, lead, "donation", reward=3)
    give(collection, arrive(collection))
    words = methods_paragraph(collection.study.batch.dataset)
    assert "1 participant donated 1 conversation" in words
    assert "Workers earned" in words


def test_a_lead_makes_and_sets_up_a_collection(project, lead, page_as):
    page, address = page_as(lead), reverse("collect:new", args=[project.pk])
    assert address in page.get(project.get_absolute_url()).text
    assert page.post(address, {"name": "Gifts", "masking": "full"}).status_code == 422
    shown = page.post(address, {"name": "Gifts", "way": "pairs", "masking": "full"}, follow=True).text
    pk = Collection.objects.get().pk
    set_up = reverse("launch:setup", args=[pk])
    response = page.get(set_up)
    form = response.context["form"]
    assert "give conversations to research" in form["consent_text"].value()
    given = {each.name: each.value() for each in form if each.value() not in (None, False)}
    overview = page.post(set_up, given | {"places": 10, "reward": 5, "fee_percent": 0}, follow=True).text
    assert "Write a scenario." in overview
    assert "still has blanks" in overview
    for word in ("Start labelling", "Agreement", "Training", "Practice", "quota of", "pilot", "script that"):
        assert word not in shown + response.text + overview
    estimate = estimate_of(Collection.objects.get().study)
    assert (estimate.minutes, estimate.cost) == (21, 50)
    page.post(reverse("launch:remove", args=[pk]))
    assert Collection.objects.exists()


def test_a_script_makes_a_collection_but_cannot_label_in_it(project, lead, api_as):
    api, asked = api_as(lead), {"project": project.pk, "way": "chat", "name": "Role-play"}
    assert api.post("/api/v1/collections/", asked | {"way": "fax"}).status_code == 422
    assert api.post("/api/v1/collections/", asked | {"dataset": 0}).status_code == 404
    pk = api.post("/api/v1/collections/", asked).json()["id"]
    state = api.get(f"/api/v1/collections/{pk}/").json()
    assert (state["state"], state["intake"]["conversations"]) == ("draft", 0)
    assert state["problems"] == ["Write a scenario."]
    assert api.patch(f"/api/v1/batches/{pk}/study/", {"quota_turns": 5}).status_code == 422
    assert api.post(f"/api/v1/batches/{pk}/open/").status_code == 200
    assert api.post(reverse("api:claim", args=[pk])).status_code == 409
