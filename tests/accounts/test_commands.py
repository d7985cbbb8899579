import pytest
from click.testing import CliRunner

from accounts.models import User
from tests.factories.accounts import PASSWORD, link_in, who, with_password
from turnmark.cli import main

pytestmark = pytest.mark.django_db


def run(*args):
    return CliRunner().invoke(main, args, catch_exceptions=False)


def test_adding_a_user_prints_a_link_and_is_safe_to_repeat(client):
    printed = run("user", "add", "New@Example.org").stdout
    assert len(printed.split()) == 1
    assert not User.objects.get().has_usable_password()
    client.post(link_in(printed))
    assert who(client) == "new@example.org"
    with_password(User.objects.get())
    assert run("user", "add", "new@example.org", "--lead").exit_code == 0
    assert run("user", "add", "new@example.org").exit_code == 0
    assert User.objects.get(is_lead=True).check_password(PASSWORD)


def test_a_link_points_at_the_public_address(client, lead, monkeypatch):
    monkeypatch.setenv("TURNMARK_URL", "https://labels.example.org/")
    printed = run("user", "link", lead.email).stdout
    assert printed == f"https://labels.example.org{link_in(printed)}\n"
    client.post(link_in(printed))
    assert who(client) == lead.email


def test_token_prints_a_token_and_nothing_else(api_as, lead):
    (token,) = run("token", lead.email.upper()).output.splitlines()
    assert api_as(token).get("/api/v1/me/").data["email"] == lead.email


def test_the_privacy_grant_can_be_restored(project, reviewer):
    assert "is not in project" in run("user", "privacy", reviewer.email, "--project", "999999").stderr
    run("user", "privacy", reviewer.email, "--project", str(project.pk))
    assert reviewer.memberships.get().privacy


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["user", "add", "nobody"], "not an e-mail address"),
        (["user", "add", "a@b\udcff.org"], "not an e-mail address"),
        (["user", "link", "nobody@example.org"], "turnmark user add"),
        (["token", "nobody@example.org"], "turnmark user add"),
    ],
)
def test_bad_input_names_the_cause(args, cause):
    result = run(*args)
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr
