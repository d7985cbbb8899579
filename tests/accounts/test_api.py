import pytest
from rest_framework.test import APIClient

from accounts import audit
from accounts.annotators import create_annotator
from accounts.invitations import invite
from tests.factories.accounts import link_in

API = "/api/v1"


def test_projects_are_created_listed_and_renamed(api_as, project, lead, reader, outsider):
    api = api_as(lead)
    made = api.post(f"{API}/projects/", {"name": "Tutors"})
    assert (made.status_code, made.data["role"], made.data["privacy"]) == (201, "lead", True)
    assert api.patch(f"{API}/projects/{made.data['id']}/", {"name": "Coaches"}).data["name"] == "Coaches"
    assert [each["name"] for each in api.get(f"{API}/projects/").data["results"]] == [project.name, "Coaches"]
    assert api_as(reader).get(f"{API}/projects/{project.pk}/").data["role"] == "reader"
    assert api_as(outsider).get(f"{API}/projects/{project.pk}/").status_code == 404
    assert api_as(reader).post(f"{API}/projects/", {"name": "Mine"}).status_code == 403


@pytest.mark.parametrize("body", [{}, [], {"name": " "}, {"name": "a\0"}, {"name": "x" * 201}])
def test_a_bad_project_is_refused(api_as, lead, body):
    assert api_as(lead).post(f"{API}/projects/", body).status_code == 422


def test_members_are_listed_changed_and_removed(api_as, project, lead, reader):
    api = api_as(lead)
    own, other = (f"{API}/members/{user.memberships.get().pk}/" for user in (lead, reader))
    listed = api.get(f"{API}/projects/{project.pk}/members/").data["results"]
    assert [each["email"] for each in listed] == [lead.email, reader.email]
    assert api.patch(other, {"privacy": True, "user": lead.pk}).data["user"] == reader.pk
    assert api.patch(other, {"role": "reviewer"}, format="multipart").data["privacy"] is True
    assert api.patch(other, {"role": "owner"}).status_code == 422
    assert api.patch(own, {"role": "reader"}).status_code == api.delete(own).status_code == 409
    assert api.delete(other).status_code == 204
    assert api.get(other).status_code == 404


def test_invitations_are_made_sent_again_and_revoked(client, api_as, project, lead):
    api, address = api_as(lead), f"{API}/projects/{project.pk}/invitations/"
    body = {"email": "guest@example.org", "role": "reader"}
    made = api.post(address, body).data
    assert api.post(address, body).status_code == 409
    assert "link" not in api.get(address).data["results"][0]
    again = api.post(f"{API}/invitations/{made['id']}/resend/").data
    assert [client.get(link_in(each["link"])).status_code for each in (made, again)] == [404, 200]
    assert api.delete(f"{API}/invitations/{made['id']}/").status_code == 204
    assert api.get(address).data["results"] == []


def test_a_mailed_invitation_gives_no_link(api_as, project, lead, smtp):
    body = {"email": "guest@example.org", "role": "reader"}
    made = api_as(lead).post(f"{API}/projects/{project.pk}/invitations/", body).data
    assert (made["link"], made["mailed"], len(smtp)) == (None, True, 1)


def test_the_audit_log_is_paged_and_filtered(api_as, project, lead):
    audit.record("batch.opened", project=project, actor=lead, batch=1)
    audit.record("batch.closed", project=project, actor=None, batch=1)
    api, address = api_as(lead), f"{API}/projects/{project.pk}/audit/"
    first = api.get(address, {"limit": 1}).data
    assert first["results"][0]["actor_email"] is None
    assert api.get(first["next"]).data["results"] == api.get(address, {"actor": lead.pk}).data["results"]
    for bad in ({"action": "\0"}, {"actor": 10**30}, {"since": "soon"}):
        assert api.get(address, bad).status_code == 422


def test_own_tokens_are_listed_and_revoked(api_as, lead, reader):
    api, other = api_as(reader), api_as(lead)
    assert api.get(f"{API}/me/").data["email"] == reader.email
    (token,) = api.get(f"{API}/tokens/").data["results"]
    assert other.delete(f"{API}/tokens/{token['id']}/").status_code == 404
    assert api.delete(f"{API}/tokens/{token['id']}/").status_code == 204
    assert api.get(f"{API}/me/").status_code == 401


def test_only_a_lead_reaches_people_and_the_log(api_as, project, lead, reviewer, outsider):
    invitation = invite(project, email="guest@example.org", role="reader", actor=lead).invitation
    member, base = f"members/{lead.memberships.get().pk}", f"projects/{project.pk}"
    calls = [
        *(("get", f"{base}/{part}") for part in ("members", "invitations", "audit")),
        *((method, member) for method in ("get", "patch", "delete")),
        ("patch", base),
        ("post", f"{base}/invitations"),
        ("delete", f"invitations/{invitation.pk}"),
        ("post", f"invitations/{invitation.pk}/resend"),
    ]
    script = api_as(create_annotator(project.pk))
    for api, status in [(api_as(reviewer), 404), (api_as(outsider), 404), (script, 403), (APIClient(), 401)]:
        assert {getattr(api, method)(f"{API}/{path}/").status_code for method, path in calls} == {status}
