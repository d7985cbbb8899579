import pytest
from django.test import Client

from accounts.invitations import invite
from accounts.models import Identity, User
from accounts.sign_in_links import issue_link_as_lead, issue_sign_in_link
from accounts.users import set_password
from tests.factories.accounts import (
    NEW_PASSWORD,
    App,
    come_in,
    enter_code,
    refusal,
    sign_in,
    url,
    who,
    with_password,
)
from tests.stand_ins.openid import CLIENT_ID, CLIENT_SECRET, Entra

CONNECT = "/sign-in/openid/connect/"


@pytest.fixture
def entra(settings, lead):
    with Entra() as entra:
        settings.OIDC_ISSUER, settings.OIDC_NAME = entra.issuer, "Example University"
        settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = CLIENT_ID, CLIENT_SECRET
        entra.person = {"sub": "u1", "preferred_username": "ab123@example.edu"}
        yield entra
        entra.shutdown()


def who_comes_in():
    come_in(browser := Client())
    return who(browser)


def connect(client, email):
    assert come_in(client).url == url("sign_in")
    assert sign_in(client, email).url == CONNECT
    return client.post(CONNECT)


@pytest.mark.parametrize("verified", [True, "1"])
def test_a_verified_domain_vouches_for_the_address(entra, lead, verified):
    entra.person |= {"email": lead.email.upper(), "xms_edov": verified}
    assert who_comes_in() == lead.email


@pytest.mark.parametrize("more", [{}, {"xms_edov": False}, {"xms_edov": "0"}, {"xms_edov": "false"}])
def test_an_address_alone_opens_nothing(client, entra, lead, more):
    entra.person |= {"email": lead.email, "preferred_username": lead.email, "upn": lead.email, **more}
    assert "Sign in once with your password" in refusal(client, come_in(client))
    client.post(CONNECT)
    assert not Identity.objects.exists()


def test_a_member_connects_after_the_password_and_the_code(client, entra, lead):
    app = App(with_password(lead))
    come_in(client, next=url("profile"))
    sign_in(client, lead.email)
    assert enter_code(client, app.code()).url == CONNECT
    assert "ab123@example.edu" in client.get(CONNECT).text
    assert not Identity.objects.exists()
    assert client.post(CONNECT).url == url("profile")
    later = Client()
    assert come_in(later).url == url("code")
    enter_code(later, app.code(1))
    assert who(later) == lead.email


def test_a_member_with_no_password_connects_by_a_link(client, entra, lead):
    set_password(lead, None)
    come_in(client)
    assert client.post(issue_sign_in_link(lead)).url == CONNECT
    client.post(CONNECT)
    assert who_comes_in() == lead.email


def test_an_open_session_or_a_refusal_connects_nothing(entra, lead, page_as):
    browser = page_as(with_password(lead))
    assert come_in(browser).url == url("sign_in")
    browser.post(CONNECT)
    sign_in(browser, lead.email)
    browser.post(CONNECT, {"cancel": ""})
    browser.post(CONNECT)
    assert not Identity.objects.exists()


def test_a_new_password_ends_the_connection(client, entra, lead):
    connect(client, with_password(lead).email)
    assert who_comes_in() == lead.email
    set_password(lead, "another-long-password")
    assert who_comes_in() is None


def test_a_newcomer_connects_and_the_owner_of_the_address_can_still_take_it_back(
    client, entra, project, lead
):
    client.post(invite(project, email="new@example.org", role="reader", actor=lead).path, NEW_PASSWORD)
    connect(client, "new@example.org")
    assert who_comes_in() == "new@example.org"
    assert not User.objects.get(email="new@example.org").address_confirmed
    first, entra.person = entra.person, {"sub": "u2", "email": "new@example.org", "xms_edov": True}
    assert (who_comes_in(), who(client)) == ("new@example.org", None)
    entra.person = first
    assert who_comes_in() is None


def test_a_lead_keeps_no_way_in_by_a_link_that_they_used(client, entra, lead, reader):
    client.post(issue_link_as_lead(reader, lead=lead))
    assert come_in(client).url == CONNECT
    client.post(CONNECT)
    assert who_comes_in() == reader.email
    Client().post(issue_sign_in_link(reader))
    assert who_comes_in() is None


def test_only_the_one_tenant_is_trusted(client, entra, lead, settings):
    entra.person |= {"email": lead.email, "xms_edov": True}
    entra.token_changes = {"iss": f"{entra.url}/another-tenant/v2.0"}
    assert "could not be verified" in refusal(client, come_in(client))
    settings.OIDC_ISSUER, entra.issuer = f"{entra.url}/common/v2.0", f"{entra.url}/{{tenantid}}/v2.0"
    assert "TURNMARK_OIDC_ISSUER" in refusal(client, client.get(url("openid")))
