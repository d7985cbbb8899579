import pytest
from django.test import Client

from accounts.models import Membership, SignInLink, User
from tests.factories.accounts import link_in, sign_in, url, who, with_password


def ask(page, project, user):
    return page.post(url("member_link", user.memberships.get(project=project).pk), follow=True)


def test_a_leads_link_signs_a_member_in_and_shuts_out_the_last_holder(page_as, api_as, project, lead, reader):
    before, script, browser = page_as(with_password(reader)), api_as(reader), Client()
    link = link_in(ask(page_as(lead), project, reader).text)
    assert who(before) == reader.email
    assert "revokes its API tokens" in browser.get(link).text
    assert browser.post(link).url == url("password")
    assert (who(browser), who(before)) == (reader.email, None)
    assert script.get("/api/v1/me/").status_code == 401
    assert sign_in(Client(), reader.email).status_code == 422
    actions = set(project.audit_events.values_list("action", flat=True))
    assert actions == {"member.link_issued", "member.link_used"}


@pytest.fixture(params=["another project", "a project the lead only reads", "creates projects", "privacy"])
def outgrow(request, lead, reader, outsider):
    """Gives the reader access that the lead's does not cover."""

    def give():
        other = outsider.memberships.get().project
        if request.param == "creates projects":
            User.objects.filter(pk=reader.pk).update(is_lead=True)
        elif request.param == "privacy":
            reader.memberships.update(privacy=True)
            lead.memberships.update(privacy=False)
        else:
            Membership.objects.create(project=other, user=reader, role="reader")
            if request.param != "another project":
                Membership.objects.create(project=other, user=lead, role="reader")

    return give


def test_a_lead_gets_no_link_to_more_than_they_hold(page_as, project, lead, reader, outgrow):
    outgrow()
    assert "you cannot make a link" in ask(page_as(lead), project, reader).text
    assert not SignInLink.objects.exists()


def test_a_link_dies_when_the_account_outgrows_the_lead(client, page_as, project, lead, reader, outgrow):
    link = link_in(ask(page_as(lead), project, reader).text)
    outgrow()
    assert client.post(link).status_code == 404


@pytest.mark.parametrize("leaver", ["lead", "reader"])
def test_a_link_dies_when_either_leaves(request, client, page_as, project, lead, reader, leaver):
    link = link_in(ask(page_as(lead), project, reader).text)
    request.getfixturevalue(leaver).memberships.all().delete()
    assert client.post(link).status_code == 404


def test_a_session_cannot_make_a_link_to_dodge_its_own_old_password(page_as, project, lead):
    User.objects.update(is_lead=False)
    assert "your own password" in ask(page_as(lead), project, lead).text
    assert not SignInLink.objects.exists()
