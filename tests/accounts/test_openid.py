import pytest
from django.test import Client

from accounts.identities import unlink_identity
from accounts.models import Identity, User
from accounts.tokens import issue_token
from tests.factories.accounts import App, come_in, enter_code, refusal, url, way_back, who, with_password
from tests.stand_ins.openid import CLIENT_ID, CLIENT_SECRET, Provider, new_key


@pytest.fixture
def provider(settings, lead):
    with Provider() as provider:
        settings.OIDC_ISSUER, settings.OIDC_NAME = provider.url, "Example University"
        settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = CLIENT_ID, CLIENT_SECRET
        provider.person = {"sub": "u1", "email": lead.email.upper(), "email_verified": True}
        yield provider
        provider.shutdown()


def test_the_address_matches_once_and_the_subject_from_then_on(client, provider, lead, reviewer):
    assert "Sign in with Example University" in client.get(url("sign_in")).text
    assert come_in(client, next=url("profile")).url == url("profile")
    assert who(client) == lead.email
    assert "no password yet" not in client.get("/").text
    provider.person["email"] = reviewer.email
    assert come_in(later := Client(), next="https://example.org/").url == "/"
    assert who(later) == lead.email


def test_an_address_given_to_someone_new_opens_nothing_until_it_is_untied(client, provider, lead):
    come_in(Client())
    provider.person["sub"] = "u2"
    assert "tied to another person" in refusal(client, come_in(client))
    unlink_identity(lead)
    come_in(client)
    assert who(client) == lead.email


def test_the_address_may_come_from_the_userinfo_endpoint(client, provider, lead):
    provider.token_changes = {"email": None, "email_verified": None}
    come_in(client)
    assert who(client) == lead.email


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"email_verified": False}, "did not vouch"),
        ({"email_verified": "false"}, "did not vouch"),
        ({"email": "nobody@example.org"}, "No account has"),
        ({"iss": "https://example.org"}, "could not be verified"),
        ({"aud": "another", "azp": CLIENT_ID}, "could not be verified"),
        ({"nonce": "another"}, "could not be verified"),
        ({"nonce": None}, "could not be verified"),
        ({"exp": 1}, "could not be verified"),
        ({"sub": "a\0"}, "could not be verified"),
        ({"sub": "u2", "email_verified": None}, "could not be verified"),
    ],
)
def test_a_token_that_is_not_right_is_refused(client, provider, changes, words):
    provider.token_changes = changes
    assert words in refusal(client, come_in(client))
    assert not Identity.objects.exists()


def test_a_token_signed_by_another_key_is_refused(client, provider):
    provider.signing_key = new_key()
    assert "could not be verified" in refusal(client, come_in(client))


def test_the_way_back_works_once_and_only_in_the_browser_that_set_out(client, provider, lead):
    back, other = way_back(client), Client()
    way_back(other)
    for address in (back, url("openid_return"), url("openid_return") + "?error=access_denied"):
        refusal(other, other.get(address))
    assert client.get(back).url == "/"
    assert client.get(back).url == url("sign_in")


def test_a_switched_off_account_stays_shut(client, provider):
    come_in(Client())
    User.objects.update(is_active=False)
    assert "switched off" in refusal(client, come_in(client))


def test_the_code_comes_before_the_tie_and_the_hand_over(client, provider, lead, page_as):
    User.objects.update(address_confirmed=False)
    lead.refresh_from_db()
    app, earlier = App(with_password(lead)), page_as(lead)
    issue_token(lead, name="Earlier")
    assert come_in(client).url == url("code")
    assert (who(client), who(earlier), Identity.objects.count()) == (None, lead.email, 0)
    enter_code(client, app.code())
    assert (who(client), who(earlier), Identity.objects.count()) == (lead.email, None, 1)
    assert not lead.tokens.filter(revoked_at=None).exists()


def test_a_provider_that_is_down_or_misnamed_is_explained(client, provider, settings):
    settings.OIDC_ISSUER += "/another"
    assert "TURNMARK_OIDC_ISSUER" in refusal(client, client.get(url("openid")))
    provider.is_down = True
    assert "did not answer" in refusal(client, client.get(url("openid")))


def test_without_a_provider_there_is_no_such_way_in(client, db):
    assert "Sign in with" not in client.get(url("sign_in")).text
    assert {client.get(url(name)).status_code for name in ("openid", "openid_return")} == {404}
