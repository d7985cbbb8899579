"""What happens to work under way when a lead closes a collection or erases its contributor."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from annotation.labelling.batches.lifecycle import close_batch, open_batch
from annotation.models.chats import Exchange, LiveChat
from annotation.models.collections import DonatedChat
from annotation.models.pairs import PairSetup
from annotation.models.studies import Participation
from annotation.reports.methods import methods_paragraph
from annotation.studies.collections.contributions import store_collected
from annotation.studies.flow.places import places_taken
from annotation.workflows.contributor_erasure import erase_contributor
from datasets.models import Conversation
from jobs.periodic import run_periodic_tasks
from tests.factories.collections import (
    Chatter,
    Donor,
    Talker,
    everything_stored,
    make_collection,
    make_role_play,
)
from tests.factories.studies import Worker


@pytest.fixture
def study(project, lead):
    return make_collection(project, lead, "donation").study


@pytest.fixture
def role_play(project, lead, model_server):
    return make_role_play(project, lead, model_server)


def pseudonym(worker):
    return worker.participation.enrolment.annotator.pseudonym


def come_back_after_the_close(study, lead, *workers):
    earlier = timezone.now() - timedelta(hours=5)
    Participation.objects.update(last_seen_at=earlier)
    LiveChat.objects.update(active_at=earlier)
    assert places_taken(study) == 0
    close_batch(study.batch, actor=lead)
    for worker in workers:
        worker.client.post(reverse("journey:work", args=[worker.pk]))


def test_a_donor_who_returns_after_the_close_can_finish(study, lead, run_jobs):
    donor, idler = Donor(study).introduce(), Donor(study).arrive()
    chat = donor.bring()
    run_jobs()
    come_back_after_the_close(study, lead, donor, idler)

    assert DonatedChat.objects.exists()
    donor.give(chat)
    assert (donor.participation.outcome, idler.participation.outcome) == ("completed", "no_work")


def test_a_chatter_who_returns_after_the_close_can_go_on(role_play, lead):
    chatter = Chatter(role_play)
    chatter.say("Hello")
    come_back_after_the_close(role_play.collection.study, lead, chatter)
    assert chatter.say("Back again")["sent"] == 2


def test_a_closed_collection_keeps_no_unmasked_text_of_those_who_have_left(study, lead, run_jobs):
    left, at_work = Donor(study).introduce(job="Falconer", age=44), Donor(study).introduce()
    chat = left.bring()
    at_work.bring(["Still here", "b"])
    run_jobs()
    left.answer(chat)
    left.check()
    Participation.objects.filter(pk=left.pk).update(last_seen_at=timezone.now() - timedelta(hours=2))
    run_periodic_tasks()
    assert "barbecue" in everything_stored()

    close_batch(study.batch, actor=lead)
    run_periodic_tasks()
    stored = everything_stored()
    assert [word for word in ("barbecue", "Falconer", "had meat", "Still here") if word in stored] == [
        "Still here"
    ]
    open_batch(study.batch, actor=lead)
    assert {"turn": None, "question": "age", "value": 44} in left.participation.donor_profile.draft


def test_a_closed_role_play_keeps_no_unmasked_chat_of_those_who_have_left(role_play, lead):
    Chatter(role_play).say("Quillon")
    LiveChat.objects.update(active_at=timezone.now() - timedelta(hours=2))
    run_periodic_tasks()
    assert Exchange.objects.exists()
    close_batch(role_play.collection.study.batch, actor=lead)
    run_periodic_tasks()
    assert not Exchange.objects.exists()


@pytest.mark.parametrize("has_finished", [True, False])
def test_erasing_a_contributor_reaches_drafts_and_what_waits_to_be_masked(
    study, lead, run_jobs, page_as, has_finished
):
    donor, other = Donor(study).introduce(job="Falconer"), Donor(study).introduce()
    chat = donor.bring()
    other.bring(["Kept", "b"])
    run_jobs()
    donor.answer(chat)
    if has_finished:
        donor.finish()
    else:
        donor.check()
        donor.bring(["A second secret", "b"])

    address = reverse("originals:erase_contributor", args=[study.batch.project_id])
    asked = {"contributor": pseudonym(donor)}
    assert "waits to be masked" in page_as(lead).post(address, asked).text
    assert page_as(lead).post(address, asked | {"erase": "", "confirm": "on"}).status_code == 302
    donor.send(["A second secret", "b"])
    run_jobs()

    stored = everything_stored()
    assert [word for word in ("barbecue", "second secret", "Falconer", "Kept") if word in stored] == ["Kept"]
    assert (donor.participation.outcome, other.participation.outcome) == ("completed", "")


def test_erasing_either_of_a_pair_takes_their_conversation(project, lead, run_jobs):
    collection = make_collection(project, lead, "pairs")
    pair = [Worker(collection.study).arrive() for _ in range(2)]
    record = {"turns": [{"role": "user", "text": "Hi"}, {"role": "assistant", "text": "Hello"}]}
    store_collected(collection, record, [each.participation for each in pair])
    run_jobs()

    assert erase_contributor(project, pseudonym(pair[1]), actor=lead) == 1
    assert not Conversation.objects.ready().exists()


def test_the_methods_name_the_conditions_and_settings_that_were_used(role_play, run_jobs):
    for _ in range(2):
        chatter = Chatter(role_play)
        chatter.say("Hello")
        chatter.finish()
    run_jobs()
    role_play.conditions.update(name="Renamed", temperature=0.1)

    words = methods_paragraph(role_play.collection.study.batch.dataset)
    assert "at random and in balance" in words
    for meta in Conversation.objects.values_list("meta", flat=True):
        assert f"“{meta['condition']}”" in words
        assert f"used {meta['model']}, at a temperature of 0.8 and with up to 300 tokens" in words


def test_those_erased_in_mid_chat_keep_the_code_that_they_had_earned(role_play, project, lead, run_jobs):
    study = make_collection(project, lead, "pairs").study
    PairSetup.objects.update(least_turns=1)
    chatter, second, first = Chatter(role_play), Talker(study), Talker(study)
    chatter.say("Quillon")
    for talker in (second, first):
        talker.poll()
    for talker in (first, second):
        talker.send("Quillon")

    for worker in (chatter, first):
        erase_contributor(project, pseudonym(worker), actor=lead)
        assert worker.participation.outcome == "completed"
    run_jobs()
    assert "Quillon" not in everything_stored()


def test_erasing_a_person_takes_their_messages_even_if_they_have_no_chat_left(study, lead, page_as):
    donor, other = Donor(study).arrive(), Donor(study).arrive()
    for worker, text in ((donor, "Quillon"), (other, "Fernhollow")):
        worker.client.post(reverse("checks:ask", args=[worker.pk]), {"text": text})
    Participation.objects.update(step="end")

    address = reverse("originals:erase_contributor", args=[study.batch.project_id])
    page, asked = page_as(lead), {"contributor": pseudonym(donor)}
    assert "has messages or written survey answers" in page.post(address, asked).text
    done = page.post(address, asked | {"erase": "", "confirm": "on"}, follow=True)
    assert "survey answers were erased" in done.text
    assert [each.participation.messages.count() for each in (donor, other)] == [0, 1]
