import pytest

from accounts.invitations import invite
from accounts.models import Invitation, Membership
from tests.factories.accounts import url


def test_a_lead_changes_and_removes_a_member(page_as, project, lead, reader):
    page, member = page_as(lead), reader.memberships.get()
    page.post(url("member", member.pk), {"role": "reviewer", "privacy": "on"})
    member.refresh_from_db()
    assert (member.role, member.privacy) == ("reviewer", True)
    page.post(url("remove_member", member.pk))
    assert not reader.memberships.exists()
    actions = list(project.audit_events.order_by("pk").values_list("action", flat=True))
    assert actions == ["member.role_changed", "privacy.granted", "member.removed"]


def test_the_last_lead_stays_until_there_is_another(page_as, lead, reviewer):
    page, pk = page_as(lead), lead.memberships.get().pk
    assert page.post(url("member", pk), {"role": "reader"}).status_code == 422
    assert "needs a lead" in page.post(url("remove_member", pk), follow=True).text
    assert lead.memberships.get().role == "lead"
    reviewer.memberships.update(role="lead")
    assert page.post(url("remove_member", pk)).url == "/"
    assert not lead.memberships.exists()


def test_a_lead_without_the_privacy_grant_cannot_give_it(page_as, project, lead, reader):
    lead.memberships.update(privacy=False)
    for member in project.memberships.all():
        reply = page_as(lead).post(url("member", member.pk), {"role": "lead", "privacy": "on"})
        assert reply.status_code == 422
    assert not project.memberships.filter(privacy=True).exists()
    assert reader.memberships.get().role == "reader"
    assert not project.audit_events.exists()


@pytest.mark.parametrize("visitor", ["outsider", "reviewer", "annotator_member", "reader"])
def test_only_a_lead_reaches_the_people_pages(request, page_as, project, lead, visitor):
    page = page_as(request.getfixturevalue(visitor))
    invitation = invite(project, email="guest@example.org", role="reader", actor=lead).invitation
    before = list(Membership.objects.values()), list(Invitation.objects.values())
    for pk, names in [
        (project.pk, ["people", "audit", "rename"]),
        (lead.memberships.get().pk, ["member", "remove_member", "member_link"]),
        (invitation.pk, ["resend_invitation", "revoke_invitation"]),
    ]:
        for name in names:
            assert page.post(url(name, pk), {"role": "reader", "name": "Mine"}).status_code == 404
            assert page.post(url(name, 10**17)).status_code == 404
    assert (list(Membership.objects.values()), list(Invitation.objects.values())) == before
