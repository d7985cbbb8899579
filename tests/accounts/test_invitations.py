import pytest
from django.test import Client
from django.utils import timezone

from accounts.invitations import accept_invitation, accept_with_new_account, invite
from accounts.members import change_member, remove_member
from accounts.models import Invitation, Membership, User
from common.refusal import Refusal
from tests.factories.accounts import NEW_PASSWORD, PASSWORD, link_in, sign_in, url, who, with_password

GUEST = "guest@example.org"


def invite_by_page(page, project, email=GUEST, **fields):
    return page.post(url("people", project.pk), {"email": email, "role": "reviewer", **fields}, follow=True)


def test_without_mail_the_lead_copies_a_link_that_works_once(client, page_as, project, lead):
    link = link_in(invite_by_page(page_as(lead), project, GUEST.upper(), privacy="on").text)
    assert "Create account" in client.get(link).text
    assert client.post(link, {"new_password1": "short", "new_password2": "short"}).status_code == 422
    assert client.post(link, NEW_PASSWORD | {"name": "Guest"}).url == project.get_absolute_url()
    member = project.memberships.get(user__email=GUEST)
    assert (member.role, member.privacy, member.user.name, member.user.is_lead) == (
        "reviewer",
        True,
        "Guest",
        False,
    )
    assert who(client) == GUEST
    assert Client().post(link, NEW_PASSWORD).status_code == 404


def test_a_mailed_link_is_hidden_from_the_lead_and_confirms_the_address(client, page_as, project, lead, smtp):
    project.name = "Bees & wasps\nBcc: x"
    project.save()
    assert "/invited/" not in invite_by_page(page_as(lead), project).text
    assert (smtp[0].to, smtp[0].subject) == ([GUEST], "Join Bees & wasps Bcc: x on Turnmark")
    assert "Bees & wasps" in smtp[0].body
    client.post(link_in(smtp[0].body), NEW_PASSWORD)
    assert User.objects.get(email=GUEST).address_confirmed


def test_when_mail_fails_the_link_is_shown(client, page_as, project, lead, broken_smtp):
    page = invite_by_page(page_as(lead), project).text
    assert "could not be sent" in page
    client.post(link_in(page), NEW_PASSWORD)
    assert not User.objects.get(email=GUEST).address_confirmed


@pytest.mark.parametrize("has_password", [True, False])
def test_an_invitation_never_opens_an_existing_account(client, project, lead, outsider, has_password):
    stored = (with_password(outsider, "their-own-secret") if has_password else outsider).password
    issued = invite(project, email=outsider.email, role="reader", actor=lead)
    assert "Sign in to accept" in client.post(issued.path, NEW_PASSWORD).text
    with pytest.raises(Refusal, match="has an account"):
        accept_with_new_account(issued.secret, name="", password=PASSWORD)
    outsider.refresh_from_db()
    assert (who(client), outsider.password, outsider.memberships.count()) == (None, stored, 1)
    assert client.get(issued.path).status_code == 200


def test_an_existing_user_signs_in_and_accepts(client, project, lead, outsider):
    link = invite(project, email=outsider.email, role="reader", actor=lead).path
    sign_in(client, with_password(outsider).email, next=link)
    assert "Join the project" in client.get(link).text
    assert outsider.memberships.count() == 1
    client.post(link)
    assert outsider.memberships.get(project=project).role == "reader"


def test_another_account_cannot_accept(page_as, project, lead, outsider):
    issued, page = invite(project, email=GUEST, role="reader", actor=lead), page_as(outsider)
    with pytest.raises(Refusal, match="another address"):
        accept_invitation(issued.secret, user=outsider)
    assert "Sign out and continue" in page.get(issued.path).text
    assert "Create account" in page.post(issued.path, follow=True).text
    assert project.memberships.count() == 1


def test_a_lead_who_took_an_address_first_gains_nothing_from_its_later_invitations(
    page_as, api_as, project, lead, outsider, smtp
):
    squatter, owner, theirs = Client(), Client(), outsider.memberships.get().project
    squatter.post(invite(project, email=GUEST, role="reader", actor=lead).path, NEW_PASSWORD)
    squatters_script = api_as(User.objects.get(email=GUEST))
    invite_by_page(page_as(outsider), theirs)
    assert theirs.name not in squatter.get("/").text
    assert theirs.memberships.count() == 1

    owner.post(url("reset"), {"email": GUEST})
    owner.post(link_in(smtp[1].body))
    owner.post(link_in(smtp[0].body))
    assert theirs.memberships.get(user__email=GUEST).user.address_confirmed
    assert who(squatter) is None
    assert sign_in(squatter, GUEST).status_code == 422
    assert squatters_script.get("/api/v1/projects/").status_code == 401


def test_expiry_sending_again_and_revoking(client, page_as, project, lead):
    page = page_as(lead)
    first = link_in(invite_by_page(page, project).text)
    Invitation.objects.update(expires_at=timezone.now())
    assert client.post(first, NEW_PASSWORD).status_code == 404
    assert "Expired" in page.get(url("people", project.pk)).text
    invite_by_page(page, project)
    pk = Invitation.objects.get().pk
    second, third = (link_in(page.post(url("resend_invitation", pk)).text) for _ in range(2))
    assert [client.get(link).status_code for link in (first, second, third)] == [404, 404, 200]
    page.post(url("revoke_invitation", pk))
    assert client.get(third).status_code == 404


def test_members_repeats_and_bad_addresses_are_refused(page_as, project, lead, reader):
    page = page_as(lead)
    invite_by_page(page, project)
    for email in (GUEST, reader.email, "no address", "a\0@example.org"):
        assert invite_by_page(page, project, email).status_code == 422
    assert Invitation.objects.count() == 1


def test_a_lead_without_the_privacy_grant_gets_no_link_that_carries_it(page_as, project, lead, reviewer):
    reviewer.memberships.update(role="lead")
    page = page_as(reviewer)
    assert invite_by_page(page, project, privacy="on").status_code == 422
    issued = invite(project, email=GUEST, role="reader", privacy=True, actor=lead)
    reply = page.post(url("resend_invitation", issued.invitation.pk), follow=True).text
    assert "/invited/" not in reply
    assert Invitation.objects.get().invited_by == lead


@pytest.mark.parametrize("change", [{"role": "reader"}, {"privacy": False}, None])
def test_invitations_lapse_with_their_senders_authority(client, project, lead, reviewer, change):
    reviewer.memberships.update(role="lead")
    link = invite(project, email=GUEST, role="lead", privacy=True, actor=lead).path
    member = Membership.objects.get(user=lead)
    if change:
        change_member(member, actor=reviewer, **change)
    else:
        remove_member(member, actor=reviewer)
    assert client.post(link, NEW_PASSWORD).status_code == 404
