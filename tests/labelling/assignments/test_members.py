"""A member who uses both a join link and Start labelling is one rater."""

import pytest
from django.test import Client
from django.urls import reverse

from annotation.models import Annotation, Assignment
from tests.factories.labelling import Tab, crd_answers, make_batch
from tests.factories.studies import Worker, make_study


def start(client, batch):
    return client.post(reverse("work:enter", args=[batch.pk])).url


def join(client, batch):
    return client.post(batch.join_links.first().get_absolute_url()).url


def take_part(client, batch):
    return Worker(batch.study, client).arrive().take().address


def label(client, address):
    assert Tab(client, address).submit(crd_answers()).status_code == 200


def conversations_handed_out():
    return list(Assignment.objects.values_list("item__conversation", flat=True))


@pytest.mark.parametrize("role", ["lead", "reviewer"])
@pytest.mark.parametrize("ways", [(start, join), (join, start)])
def test_a_member_labels_as_themselves_by_either_way(request, project, page_as, role, ways):
    batch, member = make_batch(project), request.getfixturevalue(role)
    client = page_as(member)
    assert "you label as yourself" in client.get(batch.join_links.first().get_absolute_url()).text
    for way in ways:
        label(client, way(client, batch))

    assert batch.enrolments.get().annotator.user == member
    assert Annotation.objects.values("conversation").distinct().count() == 2
    assert client.get(batch.get_absolute_url()).status_code == 200


@pytest.mark.parametrize("ways", [(start, take_part), (take_part, start)])
def test_a_lead_who_tries_their_study_gets_no_conversation_twice(project, lead, page_as, ways):
    batch = make_study(project, conversations=4, raters=3).batch
    for way in ways:
        client = Client()
        client.force_login(lead)
        label(client, way(client, batch))
        assert client.get(batch.get_absolute_url()).status_code == 200

    assert batch.study.participations.count() == 1
    assert len(conversations_handed_out()) == len(set(conversations_handed_out())) == 4


def test_a_lead_who_joined_before_signing_in_gets_no_conversation_twice(project, lead):
    batch = make_batch(project, conversations=1)
    tab = Tab.join(batch)
    tab.submit(crd_answers())
    tab.client.force_login(lead)

    assert tab.client.get(start(tab.client, batch)).context["prospect"] == "finished"
    assert len(conversations_handed_out()) == 1
    assert Tab.join(batch).assignment.item == tab.assignment.item


def test_someone_signed_in_from_outside_the_project_joins_as_a_worker(project, outsider, page_as):
    batch = make_batch(project)
    join(page_as(outsider), batch)
    annotator = batch.enrolments.get().annotator
    assert (annotator.user, annotator.used_by) == (None, None)
