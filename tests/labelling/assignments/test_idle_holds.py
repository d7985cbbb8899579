"""A browser's hold is short until its page shows a sign of life."""

from datetime import timedelta

import pytest
from django.utils import timezone

from annotation.labelling.assignments import leases
from annotation.models import Assignment, Participation, Slot
from annotation.studies.flow import places
from annotation.studies.launch.services import set_up_study
from tests.factories.labelling import Tab, crd_answers, enrol, expire_leases, make_batch


def minutes_left(assignment):
    slot = Slot.objects.get(holder=assignment.enrolment, is_filled=False)
    return round((slot.expires_at - timezone.now()).total_seconds() / 60)


def test_a_hold_is_short_until_any_autosave_and_a_reload_changes_neither(project):
    tab = Tab.join(make_batch(project))
    tab.client.get(tab.address)
    assert minutes_left(tab.assignment) == 3
    tab.save(tab.draft([]))
    tab.client.get(tab.address)
    assert minutes_left(tab.assignment) == 30
    tab.submit(crd_answers())
    assert minutes_left(Assignment.objects.get(state="active")) == 3


def test_a_members_script_keeps_the_whole_lease_even_in_a_browser(project, lead, api_as, client):
    batch = make_batch(project)
    held = Assignment.objects.get(pk=api_as(lead).post(f"/api/v1/batches/{batch.pk}/claim/").json()["id"])
    client.force_login(lead)
    assert client.get(held.get_absolute_url()).status_code == 200
    assert minutes_left(held) == 30


@pytest.mark.parametrize(("others", "is_surplus"), [(0, False), (1, False), (2, True)])
def test_a_slow_reader_takes_any_slot_that_is_left_and_their_answers_are_kept(project, others, is_surplus):
    batch = make_batch(project, conversations=1, raters=2)
    tab = Tab.join(batch)
    expire_leases()
    for _ in range(others):
        leases.claim(enrol(batch))
    assert tab.save(tab.draft([])).status_code == 204
    assert leases.claim(enrol(batch)) is None or not others
    tab.submit(crd_answers())
    assert (tab.assignment.state, tab.assignment.is_surplus) == ("submitted", is_surplus)


@pytest.fixture
def study(project, lead):
    batch = make_batch(project, conversations=1, raters=1)
    return set_up_study(batch, actor=lead, consent_text="Do you agree?", quota_turns=20, reward=2)


def arrived(study, minutes_ago, **fields):
    return Participation.objects.create(
        study=study,
        enrolment=enrol(study.batch),
        reward=2,
        last_seen_at=timezone.now() - timedelta(minutes=minutes_ago),
        **fields,
    )


@pytest.mark.parametrize(("minutes", "seconds", "taken"), [(4, 0, 1), (6, 0, 0), (29, 0.2, 1), (31, 0.2, 0)])
def test_a_place_is_kept_briefly_for_someone_who_touched_nothing(study, minutes, seconds, taken):
    arrived(study, minutes, training_seconds=seconds)
    assert (places.places_taken(study), places.can_take_one_more(study)) == (taken, not taken)


def test_someone_who_trained_keeps_their_place_but_not_an_item_that_they_left_untouched(study):
    participation = arrived(study, 10, training_seconds=300, step="work")
    item = study.batch.items.get()
    Assignment.objects.create(enrolment=participation.enrolment, participation=participation, item=item)
    item.slots.update(holder=participation.enrolment)
    expire_leases()
    assert (places.places_taken(study), places.can_take_one_more(study)) == (1, True)


@pytest.mark.parametrize("others", [0, 1])
def test_someone_who_touched_nothing_carries_on_if_there_is_still_a_place(study, others):
    study.places = 1
    participation = arrived(study, 10)
    for _ in range(others):
        arrived(study, 1)
    places.note_presence(participation)
    participation.refresh_from_db()
    assert bool(participation.ended_at) == bool(others)
