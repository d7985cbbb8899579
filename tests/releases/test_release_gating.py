from django.utils import timezone

from annotation.releases.access_requests import approve, set_gate, terms_digest
from tests.factories.exports import PERSON, ask_for, make_release


def ask(client, release, **given):
    return client.post(
        release.public_path, PERSON | {"accepts": "on", "stamp": terms_digest(release)} | given
    )


def test_the_public_page_is_off_until_opened_and_shows_only_the_sample(release, lead, client, page_as):
    assert client.get(release.public_path).status_code == 404
    page, address = page_as(lead), f"/releases/{release.pk}/access/"
    form = {"is_public": "on", "terms": "Research only."}
    assert "no conversation with the id “c9”" in page.post(address, form | {"sample": "c9"}).text
    page.post(address, form | {"sample": "c1"})
    shown = client.get(release.public_path).text
    assert ("Turn 0 of chat 1." in shown, "chat 0" in shown, "Research only." in shown) == (True, False, True)


def test_requests_record_the_terms_that_were_shown_and_are_throttled(release, lead, client):
    set_gate(release, is_public=True, terms="First.", sample=[], actor=lead)
    assert ask(client, release, accepts="").status_code == 422
    assert [ask(client, release).status_code for _twice in range(2)] == [302, 302]
    old = terms_digest(release)
    set_gate(release, is_public=True, terms="Second.", sample=[], actor=lead)
    assert "terms changed" in ask(client, release, stamp=old).text
    assert release.requests.get().terms == "First."
    statuses = [ask(client, release, purpose=f"Study {number}").status_code for number in range(5)]
    assert statuses == [302, 302, 302, 302, 429]


def test_access_opens_one_release_until_it_is_revoked(release, lead, client, api_as, settings, mailoutbox):
    settings.EMAIL_HOST = "localhost"
    other, access = make_release(release.batch, name="Other"), ask_for(release, lead)
    grant = api_as(lead).post(f"/api/v1/release-requests/{access.pk}/approve/", {"days": 7}).json()
    assert grant["link"] in mailoutbox[0].body
    api, address = api_as(grant["token"]), f"/api/v1/releases/{release.pk}/"
    assert client.get(grant["link"]).status_code == 200
    assert client.get(grant["link"] + "file/").getvalue() == api.get(f"{address}file/").getvalue()
    assert access.downloads.count() == 2
    assert [each["id"] for each in api.get("/api/v1/releases/").json()["results"]] == [release.pk]
    assert api.get(f"/api/v1/releases/{other.pk}/file/").status_code == 404
    assert [api.get(path).status_code for path in (f"{address}requests/", "/api/v1/datasets/")] == [401, 401]
    assert api.delete(address).status_code == 403

    assert api_as(lead).post(f"/api/v1/release-requests/{access.pk}/deny/").json()["state"] == "revoked"
    assert (api.get(address).status_code, client.get(grant["link"] + "file/").status_code) == (401, 404)
    assert "revoked" in mailoutbox[1].body


def test_without_mail_the_lead_gets_a_link_to_copy_and_it_expires(release, lead, page_as, api_as):
    access = ask_for(release, lead)
    assert "/granted/release_" in page_as(lead).post(f"/release-requests/{access.pk}/approve/").text
    api = api_as(approve(access, days=1, actor=lead))
    release.requests.update(expires_at=timezone.now())
    assert api.get("/api/v1/releases/").status_code == 401
