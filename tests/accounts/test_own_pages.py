import re

import pytest

from accounts import audit
from accounts.models import ApiToken, Project, User
from tests.factories.accounts import url


def test_home_lists_only_own_projects_and_offers_only_a_lead_a_new_one(page_as, project, reader, outsider):
    page = page_as(reader)
    text = page.get("/").text
    assert project.name in text
    assert "Another study" not in text
    assert "Create project" not in text
    assert page.post("/", {"name": "Mine"}).status_code == 404


@pytest.mark.parametrize(("is_lead", "advice"), [(True, "first project"), (False, "to invite")])
def test_an_empty_home_says_what_comes_next(page_as, is_lead, advice):
    assert advice in page_as(User.objects.create_user("new@example.org", is_lead=is_lead)).get("/").text


def test_a_lead_creates_and_renames_a_project(page_as, lead):
    page = page_as(lead)
    for name in (" ", "a\0", "x" * 201):
        assert page.post("/", {"name": name}).status_code == 422
    reply = page.post("/", {"name": "Tutors"})
    project = Project.objects.get(name="Tutors", memberships__role="lead", memberships__privacy=True)
    assert reply.url == project.get_absolute_url()
    page.post(url("rename", project.pk), {"name": "Coaches"})
    assert Project.objects.get(pk=project.pk).name == "Coaches"


def test_a_user_changes_their_name(page_as, reader):
    page_as(reader).post(url("profile"), {"name": "Rue", "is_lead": "on"})
    reader.refresh_from_db()
    assert (reader.name, reader.is_lead) == ("Rue", False)


def test_a_token_is_shown_once_and_revoked_only_by_its_owner(page_as, api_as, lead, reader):
    page = page_as(reader)
    assert page.post(url("create_token"), {"purpose": ""}).status_code == 422
    secret = re.search(r"tm_\w{40}", page.post(url("create_token"), {"purpose": "Notebook"}).text).group()
    listed = page.get(url("profile")).text
    assert secret not in listed
    assert "Never" in listed
    assert page_as(lead).post(url("revoke_token", ApiToken.objects.get().pk)).status_code == 404
    assert api_as(secret).get("/api/v1/me/").status_code == 200
    assert "Never" not in page.get(url("profile")).text
    page.post(url("revoke_token", ApiToken.objects.get().pk))
    assert api_as(secret).get("/api/v1/me/").status_code == 401


def test_the_audit_log_words_any_action_and_filters(page_as, project, lead, reader, outsider):
    audit.record("batch.join_link_replaced", project=project, actor=lead, target="<Pilot>", single_use=True)
    audit.record("export.downloaded", project=project, actor=reader, target="All labels", rows=0)
    audit.record("dataset.created", project=outsider.memberships.get().project, actor=outsider)
    page, address = page_as(lead), url("audit", project.pk)
    text = page.get(address).text
    for words in ("Batch join link replaced", "&lt;Pilot&gt;", "Single use: yes", "Rows: 0"):
        assert words in text
    assert "Dataset created" not in text
    assert outsider.email not in text

    def targets(**filters):
        return [event.target for event in page.get(address, filters).context["page"]]

    assert targets(since="2020-01-01", until="9999-12-31", page="\0") == ["All labels", "<Pilot>"]
    assert targets(actor=reader.pk) == targets(action="export.downloaded") == ["All labels"]
    assert targets(search="pil") == ["<Pilot>"]
    assert targets(until="2020-01-01") == []
    for name in ("search", "action", "actor", "since"):
        assert page.get(address, {name: "\0"}).status_code == 422


@pytest.mark.parametrize("events", [2, 120])
def test_a_longer_audit_log_costs_no_extra_queries(page_as, project, lead, django_assert_num_queries, events):
    for number in range(events):
        audit.record("batch.opened", project=project, actor=lead, target=number, batch=number)
    page = page_as(lead)
    with django_assert_num_queries(7):
        assert len(page.get(url("audit", project.pk)).context["rows"]) == min(events, 50)
