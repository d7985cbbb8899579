from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import pytest
from django.db import connection

from accounts.invitations import accept_with_new_account, invite
from accounts.members import change_member, remove_member
from accounts.models import Membership
from accounts.projects import create_project
from accounts.second_factor import spend_code
from accounts.sign_in_links import issue_sign_in_link, use_sign_in_link
from common.refusal import Refusal
from tests.factories.accounts import App

pytestmark = pytest.mark.django_db(transaction=True)


def at_once(calls):
    """What each call returned, or its refusal."""
    start = Barrier(len(calls))

    def run(call):
        try:
            connection.ensure_connection()
            start.wait()
            return call()
        except Refusal as refusal:
            return refusal
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


@pytest.mark.parametrize("verb", [remove_member, partial(change_member, role="reader")])
@pytest.mark.parametrize("order", [1, -1], ids=["themselves", "each other"])
def test_two_leads_leaving_at_once_leave_one(lead, outsider, verb, order):
    for _ in range(3):
        project = create_project(name="Shared", creator=lead)
        Membership.objects.create(project=project, user=outsider, role="lead")
        pairs = zip(project.memberships.order_by("pk"), [lead, outsider][::order], strict=True)
        at_once([partial(verb, member, actor=actor) for member, actor in pairs])
        assert project.memberships.filter(role="lead").count() == 1


def test_a_sign_in_link_is_spent_once(lead):
    secret = issue_sign_in_link(lead).split("/")[-2]
    assert at_once([partial(use_sign_in_link, secret)] * 4).count(lead) == 1


def test_an_invitation_is_accepted_once(project, lead):
    secret = invite(project, email="guest@example.org", role="reader", actor=lead).secret
    results = at_once([partial(accept_with_new_account, secret, name="", password="x")] * 4)
    assert sum(isinstance(result, Membership) for result in results) == 1


def test_one_code_sent_twice_at_once_works_once(lead):
    outcomes = at_once([partial(spend_code, lead, App(lead).code())] * 4)
    assert outcomes.count(None) == 1
