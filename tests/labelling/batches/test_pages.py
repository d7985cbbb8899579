import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from accounts.models import AuditEvent
from accounts.secrets import hash_secret
from accounts.tokens import find_token
from annotation.exports.services import start_export
from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.credentials import add_script, shared_link, unused_links
from annotation.models.batches import Batch
from annotation.web.batches.views import detail
from annotation.workflows.submit import flag
from tests.factories.datasets import make_dataset


def at(name, row):
    return reverse(f"batches:{name}", args=[row.pk])


def test_the_overview_points_to_the_next_step(page_as, lead, project):
    def next_step():
        return page_as(lead).get(project.get_absolute_url()).context["next_step"].title

    assert next_step() == "Import conversations"
    dataset = make_dataset(project)
    assert next_step() == "Make a batch"
    create_batch(dataset=dataset, name="Pilot", scheme="crd", actor=lead)
    assert next_step() == "Share the link"


def test_the_steps_go_after_the_first_export(page_as, lead, project, batch, join, run_jobs):
    join().submit()
    assert page_as(lead).get(project.get_absolute_url()).context["next_step"].title == "Export"
    start_export(dataset=None, batch=batch, format="jsonl", actor=lead)
    run_jobs()
    page = page_as(lead).get(project.get_absolute_url())
    assert "First steps" not in page.text
    assert "1 of 8 ratings" in page.text


def test_an_annotator_sees_open_batches_and_a_reader_only_exports(page_as, annotator_member, reader, batch):
    create_batch(dataset=batch.dataset, name="Unready", scheme="crd", actor=None)
    url = batch.project.get_absolute_url()
    text = page_as(annotator_member).get(url).text
    assert reverse("work:enter", args=[batch.pk]) in text
    assert "Unready" not in text
    text = page_as(reader).get(url).text
    assert "Go to the exports" in text
    assert "Pilot" not in text


def test_a_reviewer_reads_the_batch_but_gets_no_link_and_no_action(page_as, lead, reviewer, batch, join):
    worker = join()
    flag(worker.skip("<b>Not English</b>"), kind="broken", reason="Cut off")
    secret = shared_link(batch).secret
    assert secret in page_as(lead).get(at("detail", batch)).text
    text = page_as(reviewer).get(at("detail", batch)).text
    conversation = worker.enrolment.assignments.get().item.conversation
    for shown in (
        worker.annotator.pseudonym,
        "&lt;b&gt;Not English",
        "Cut off",
        conversation.get_absolute_url(),
    ):
        assert shown in text
    for hidden in (secret, at("pause", batch), at("private_link", worker.enrolment)):
        assert hidden not in text


@pytest.mark.parametrize("role", ["reviewer", "annotator_member", "reader", "outsider"])
def test_only_a_lead_changes_anything(request, page_as, batch, join, role):
    client, enrolment = page_as(request.getfixturevalue(role)), join().enrolment
    actions = "open pause close settings delete replace_link make_links revoke_unused_links add_script"
    urls = [at(name, batch) for name in actions.split()]
    urls += [at("revoke_link", shared_link(batch)), at("new", batch.project)]
    urls += [at("private_link", enrolment), at("revoke_script", enrolment)]
    assert {client.post(url).status_code for url in urls} == {404}
    assert client.get(at("download_links", batch)).status_code == 404
    reads = [at("list", batch.project), *(at(name, batch) for name in ("detail", *detail.PARTS))]
    assert {client.get(url).status_code for url in reads} == {200 if role == "reviewer" else 404}


def test_more_workers_and_batches_cost_no_more_queries(page_as, lead, batch, join):
    client = page_as(lead)

    def queries_after_work():
        worker = join()
        flag(worker.skip(), kind="other", reason="Odd")
        worker.submit()
        create_batch(dataset=make_dataset(batch.project), name="More", scheme="crd", actor=lead)
        with CaptureQueriesContext(connection) as queries:
            for url in (at("detail", batch), at("list", batch.project), at("overview", batch.project)):
                assert client.get(url).status_code == 200
        return len(queries)

    assert len({queries_after_work() for _ in range(4)}) == 1


@pytest.mark.parametrize("part", detail.PARTS)
def test_a_live_part_is_sent_again_only_after_a_change(page_as, lead, batch, join, part):
    client, worker = page_as(lead), join()
    assignment = worker.submit()
    poll = client.get(at("detail", batch)).context["polls"][part]["url"]
    assert client.get(poll).status_code == 204
    worker.submit(assignment, motive="joke")
    assert client.get(poll).status_code == 200


def test_workers_are_paged_and_the_poll_keeps_the_page(page_as, lead, batch, join):
    last = [join() for _ in range(26)][-1]
    client = page_as(lead)
    page = client.get(at("detail", batch), {"workers": 2, "flags": "\0"})
    join()
    polled = client.get(page.context["polls"]["workers"]["url"])
    assert [len(reply.context["workers"]) for reply in (page, polled)] == [1, 2]
    assert last.annotator.pseudonym in polled.text


def test_a_lead_opens_changes_and_deletes(page_as, lead, draft):
    client = page_as(lead)
    assert "nothing to pause" in client.post(at("pause", draft), follow=True).text
    client.post(at("open", draft))
    settings = {"name": "Main", "raters": 3, "lease_minutes": 10, "visible_meta": ["model"]}
    assert client.post(at("settings", draft), settings | {"raters": 1}).status_code == 422
    assert client.post(at("settings", draft), settings).status_code == 302
    draft.refresh_from_db()
    assert (draft.state, draft.name, draft.visible_meta, draft.slots.count()) == (
        "open",
        "Main",
        ["model"],
        12,
    )
    assert client.post(at("delete", draft)).url == at("list", draft.project)
    assert not Batch.objects.exists()


def test_join_links_are_replaced_made_and_revoked(page_as, lead, batch):
    client, old = page_as(lead), shared_link(batch)
    client.post(at("replace_link", batch))
    assert [link.admits for link in batch.join_links.order_by("pk")] == [False, True]
    assert old.secret not in client.get(at("detail", batch)).text
    assert client.post(at("make_links", batch), {"count": 501}).status_code == 422
    client.post(at("make_links", batch), {"count": 3})
    used, revoked, kept = unused_links(batch)
    batch.join_links.filter(pk=used.pk).update(uses=1)
    client.post(at("revoke_link", revoked))
    lines = client.get(at("download_links", batch)).text.split()
    assert lines == ["join_url", f"http://testserver{kept.get_absolute_url()}"]
    client.post(at("revoke_unused_links", batch))
    assert [link for link in batch.join_links.all() if link.admits] == [shared_link(batch)]
    assert "Make a shared link" in client.post(at("revoke_link", shared_link(batch)), follow=True).text


def test_a_new_private_link_replaces_the_lost_one(page_as, lead, batch, join):
    worker = join()
    url = page_as(lead).post(at("private_link", worker.enrolment)).context["private_url"]
    key = url.split("/")[-2]
    worker.annotator.refresh_from_db()
    assert worker.annotator.key_hash == hash_secret(key)
    assert Client().get(url).url == reverse("work:home", args=[worker.enrolment.pk])
    assert Client().get(reverse("work:resume", args=[worker.key])).status_code >= 400
    assert AuditEvent.objects.get(action="worker.link_reissued").actor == lead


def test_a_script_gets_no_private_link(page_as, lead, batch):
    enrolment, _token = add_script(batch, name="bot", actor=lead)
    assert "not a crowdworker" in page_as(lead).post(at("private_link", enrolment), follow=True).text


def test_a_scripts_token_is_shown_once_and_can_be_revoked(page_as, lead, batch):
    client = page_as(lead)
    assert client.post(at("add_script", batch), {"name": "\0"}).status_code == 422
    token = client.post(at("add_script", batch), {"name": "Baseline"}).context["token"]
    assert find_token(token).annotator.name == "Baseline"
    assert token not in client.get(at("detail", batch)).text
    assert "Revoked" in client.post(at("revoke_script", batch.enrolments.get()), follow=True).text
    assert find_token(token) is None
