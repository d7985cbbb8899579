import pytest
from django.test import Client
from django.utils import timezone

from accounts.models import SignInLink, User
from accounts.sessions import RESET_KEY
from accounts.sign_in_links import MOST_LINKS_AN_HOUR, issue_sign_in_link
from accounts.users import hand_over, still_held
from common.refusal import Refusal
from tests.factories.accounts import NEW_PASSWORD, PASSWORD, link_in, sign_in, url, who, with_password


def test_signing_in_ignores_case_and_signing_out_needs_a_post(client, lead):
    with_password(lead)
    assert sign_in(client, f" {lead.email.upper()} ", next=url("profile")).url == url("profile")
    assert client.get(url("sign_out")).status_code == 405
    assert who(client) == lead.email
    client.post(url("sign_out"))
    assert who(client) is None


def test_signing_in_never_leads_to_another_site(client, lead):
    assert sign_in(client, with_password(lead).email, next="https://example.org/").url == "/"


@pytest.mark.parametrize("email", ["nobody@example.org", "a\0@example.org", "", "x" * 999])
def test_a_bad_sign_in_shows_the_form_again(client, db, email):
    assert sign_in(client, email, "wrong\0").status_code == 422
    assert sign_in(client, email, "wrong").status_code == 422


def test_the_lock_out_counts_every_spelling_and_a_link_lifts_it(client, lead, reader, settings):
    with_password(lead)
    for place in range(settings.AXES_FAILURE_LIMIT):
        sign_in(client, lead.email[:place] + lead.email[place:].upper(), "wrong")
    locked = sign_in(client, lead.email)
    assert locked.status_code == 429
    assert "15 minutes" in locked.text
    assert who(client) is None
    assert sign_in(Client(), with_password(reader).email).status_code == 302
    client.post(issue_sign_in_link(lead))
    assert sign_in(Client(), lead.email).status_code == 302


def test_a_link_survives_previews_and_works_once(client, lead):
    link = issue_sign_in_link(lead)
    assert client.head(link).status_code == client.get(link).status_code == 200
    assert who(client) is None
    assert "no password yet" in client.post(link, follow=True).text
    assert who(client) == lead.email
    assert Client().post(link).status_code == 404


@pytest.mark.parametrize("fault", ["expired", "switched off", "cut short", "nul"])
def test_a_dead_link_signs_nobody_in(client, lead, fault):
    link = issue_sign_in_link(lead)
    if fault == "expired":
        SignInLink.objects.update(expires_at=timezone.now())
    elif fault == "switched off":
        User.objects.update(is_active=False)
    else:
        link = link[:-3] + ("%00/" if fault == "nul" else "/")
    assert client.get(link).status_code == client.post(link).status_code == 404
    assert who(client) is None


def test_the_first_password_needs_no_old_one_and_the_next_does(page_as, lead):
    page = page_as(lead)
    assert page.post(url("password"), {"new_password1": "short", "new_password2": "short"}).status_code == 422
    assert "no password yet" not in page.post(url("password"), NEW_PASSWORD, follow=True).text
    other = {"new_password1": "fig-lantern-orchard", "new_password2": "fig-lantern-orchard"}
    assert page.post(url("password"), other).status_code == 422
    assert page.post(url("password"), other | {"old_password": PASSWORD}).status_code == 302
    assert sign_in(Client(), lead.email, "fig-lantern-orchard").status_code == 302


def test_a_reset_by_mail_ends_other_sessions_and_links_but_keeps_tokens(client, page_as, api_as, lead, smtp):
    elsewhere, script = page_as(with_password(lead, "forgotten-long-ago")), api_as(lead)
    spare = issue_sign_in_link(lead)
    client.post(url("reset"), {"email": lead.email.upper()})
    assert smtp[0].to == [lead.email]
    assert client.post(link_in(smtp[0].body)).url == url("password")
    assert client.post(url("password"), NEW_PASSWORD).status_code == 302
    assert (who(client), who(elsewhere)) == (lead.email, None)
    assert Client().post(spare).status_code == 404
    assert script.get("/api/v1/me/").status_code == 200
    assert client.post(url("password"), NEW_PASSWORD).status_code == 422


def test_a_link_waives_the_old_password_only_for_a_while(client, lead):
    client.post(issue_sign_in_link(with_password(lead)))
    session = client.session
    session[RESET_KEY] -= 3600
    session.save()
    assert client.post(url("password"), NEW_PASSWORD).status_code == 422


def test_a_request_under_way_cannot_outlast_a_hand_over(lead):
    hand_over(User.objects.get(pk=lead.pk), address_confirmed=True)
    with pytest.raises(Refusal, match="Sign in again"), still_held(lead):
        pass


def test_the_reset_page_names_no_account_and_floods_no_inbox(client, lead, smtp):
    replies = [client.post(url("reset"), {"email": lead.email}) for _ in range(MOST_LINKS_AN_HOUR + 2)]
    unknown = client.post(url("reset"), {"email": "nobody@example.org"})
    assert {reply.text for reply in replies} == {unknown.text.replace("nobody@example.org", lead.email)}
    assert len(smtp) == MOST_LINKS_AN_HOUR


def test_a_failed_reset_mail_is_logged_and_the_page_offers_other_ways(client, lead, broken_smtp, caplog):
    assert "turnmark user link" in client.post(url("reset"), {"email": lead.email}).text
    assert "Mail could not be sent" in caplog.text


def test_without_mail_the_reset_page_says_what_to_do(client, lead):
    assert "turnmark user link" in client.post(url("reset"), {"email": lead.email}).text
    assert not SignInLink.objects.exists()
