import base64
import json
from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.models import AuditEvent
from annotation.labelling.feed import deliveries, webhooks
from annotation.labelling.feed.changes import number_changes
from annotation.labelling.feed.events import announce
from annotation.labelling.feed.messages import sign
from annotation.models.feed import Delivery, Webhook


def add(project, url):
    return webhooks.add_webhook(project, url=url, actor=None)


def let_time_pass():
    Webhook.objects.update(resting_until=timezone.now())
    Delivery.objects.filter(state="pending").update(due_at=timezone.now())


def signature(secret, headers, body):
    return sign(secret, headers["webhook-id"], int(headers["webhook-timestamp"]), body)


def test_the_signature_matches_the_reference_library():
    secret = "whsec_" + base64.b64encode(bytes(range(24))).decode()
    expected = "v1,LZ4t4YI6RFQ3jvmKNAbtIUpDLCNhcQsLZnmJFuMLyUU="
    assert sign(secret, "msg_1", 1700000000, b'{"type":"batch.done"}') == expected


def test_chosen_events_arrive_signed_and_both_secrets_sign_after_a_rotation(project, lead, api_as, receiver):
    api = api_as(lead)
    announce(project, "export.done", export=1)
    made = api.post(f"/api/v1/projects/{project.pk}/webhooks/", {"url": f"{receiver.url}/key"}).json()
    announce(project, "export.done", export=2)
    announce(project, "batch.paused", batch=3)
    number_changes(project.pk)
    deliveries.send_due(made["id"])
    ((headers, body),) = receiver.received
    assert json.loads(body)["data"] == {"project": project.pk, "export": 2}
    assert headers["webhook-signature"] == signature(made["secret"], headers, body)

    address = f"/api/v1/webhooks/{made['id']}/"
    new_secret = api.post(f"{address}rotate/").json()["secret"]
    (delivery,) = api.get(f"{address}deliveries/?state=delivered").json()["results"]
    assert api.post(f"/api/v1/deliveries/{delivery['id']}/redeliver/").status_code == 202
    deliveries.send_due(made["id"])
    again, same_body = receiver.received[1]
    assert (again["webhook-id"], same_body) == (headers["webhook-id"], body)
    assert again["webhook-signature"].split() == [
        signature(s, again, body) for s in (new_secret, made["secret"])
    ]
    assert "whsec_" not in f"{api.get(address).text} {list(Webhook.objects.values())}"
    assert "/key" not in str(list(AuditEvent.objects.values()))


def test_failures_back_off_and_are_given_up(project, receiver):
    webhook, _ = add(project, receiver.url)
    delivery = webhooks.send_test(webhook, actor=None)
    receiver.replies = [(429, {"Retry-After": "120"}), (307, {"Location": receiver.url}), (500, {})]
    for attempt, least in enumerate((120, 300), 1):
        deliveries.send_due(webhook.pk)
        delivery.refresh_from_db()
        assert len(receiver.received) == delivery.attempts == attempt
        assert delivery.due_at - delivery.attempted_at >= timedelta(seconds=least)
        let_time_pass()
    assert "Redirects" in delivery.error
    Delivery.objects.update(attempts=len(deliveries.RETRY_SECONDS))
    deliveries.send_due(webhook.pk)
    assert Delivery.objects.values_list("state", "status", "due_at").get() == ("failed", 500, None)


def test_the_page_adds_tests_and_shows_a_receiver_that_is_gone(project, lead, page_as, receiver):
    page, address = page_as(lead), f"/projects/{project.pk}/webhooks/"
    assert page.post(address, {"url": "nowhere", "types": ["batch.done"]}).status_code == 422
    assert "whsec_" in page.post(address, {"url": receiver.url, "types": ["batch.done"]}).text
    webhook = Webhook.objects.get()
    assert "every 2s" in page.post(f"/webhooks/{webhook.pk}/test/", follow=True).text
    receiver.replies = [(410, {})]
    deliveries.send_due(webhook.pk)
    shown = page.get(webhook.get_absolute_url()).text
    assert "This webhook is off" in shown
    assert "whsec_" not in shown
    assert "Send again" in page.post(f"/webhooks/{webhook.pk}/switch/", {"on": ""}, follow=True).text


def test_an_address_that_is_no_longer_allowed_is_not_called(project, receiver, settings):
    webhook, _ = add(project, receiver.url)
    webhooks.send_test(webhook, actor=None)
    settings.ALLOW_PRIVATE = []
    deliveries.send_due(webhook.pk)
    assert receiver.received == []
    assert "private address" in Delivery.objects.get().error


@pytest.mark.django_db(transaction=True)
def test_a_slow_receiver_holds_up_nobody_else(project, receiver):
    slow, quick = (add(project, receiver.url + path)[0] for path in ("/slow", "/"))
    announce(project, "export.done", export=1)
    number_changes(project.pk)
    first, second = deliveries.start_senders()
    second.join(30)
    assert (slow.deliveries.get().state, quick.deliveries.get().state) == ("pending", "delivered")
    others = deliveries.start_senders()
    receiver.go_on.set()
    for thread in (first, *others):
        thread.join(30)
    assert (slow.deliveries.get().state, len(receiver.received)) == ("delivered", 2)
