from datetime import timedelta

import pyotp
import pytest
from click.testing import CliRunner
from django.test import Client
from django.utils import timezone

from accounts.invitations import invite
from accounts.models import AuditEvent, SecondFactor
from accounts.second_factor import TRIES, spend_code
from accounts.sign_in_links import issue_link_as_lead, issue_sign_in_link
from common.refusal import Refusal
from tests.factories.accounts import NEW_PASSWORD, PASSWORD, App, enter_code, sign_in, url, who, with_password
from turnmark.cli import main


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Stands still until it is called with the minutes that pass."""
    times = [timezone.now()]
    monkeypatch.setattr(timezone, "now", lambda: times[-1])
    return lambda minutes: times.append(times[-1] + timedelta(minutes=minutes))


@pytest.fixture
def app(reviewer):
    return App(with_password(reviewer))


def test_turning_it_on_needs_the_password_and_a_code_and_ends_other_sessions(reviewer, lead, page_as):
    page, other, colleague = page_as(with_password(reviewer)), page_as(reviewer), page_as(lead)
    offer = page.get(url("second_factor"))
    assert "<svg" in offer.context["qr_code"]
    key = offer.context["key"].replace(" ", "")
    right = {"code": pyotp.TOTP(key).at(timezone.now()), "password": PASSWORD}
    for wrong in ({"code": "12345"}, {"password": "wrong"}):
        assert page.post(url("second_factor"), right | wrong).status_code == 422
    codes = page.post(url("second_factor"), right).context["codes"]
    assert (who(page), who(other), who(colleague)) == (reviewer.email, None, lead.email)
    stored = str(SecondFactor.objects.values().get())
    assert not any(secret in stored for secret in (key, codes[0], codes[0].replace("-", "")))
    assert "10 recovery codes left" in page.post(url("second_factor"), right).text
    with pytest.raises(Refusal, match="has been used"):
        spend_code(reviewer, right["code"])


def test_a_password_alone_is_not_enough(client, reviewer, app):
    assert sign_in(client, reviewer.email, next=url("password")).url == url("code")
    assert who(client) is None
    for wrong in ("", "١٢٣٤٥٦", "\0", "x" * 99, app.code(-3), app.code(3)):
        assert enter_code(client, wrong).status_code == 422
    assert enter_code(client, f" {app.code()[:3]} {app.code()[3:]}").url == url("password")
    assert who(client) == reviewer.email


def test_the_wait_ends_with_time_or_a_new_password(client, reviewer, app, clock):
    sign_in(client, reviewer.email)
    clock(11)
    assert enter_code(client, app.code()).url == url("sign_in")
    sign_in(client, reviewer.email)
    with_password(reviewer, "another-password")
    assert enter_code(client, app.code()).url == url("sign_in")


def test_a_code_of_either_kind_works_once(reviewer, app):
    for code in (app.code(1), app.recovery_codes[0].upper()):
        spend_code(reviewer, code)
        with pytest.raises(Refusal):
            spend_code(reviewer, code)
    with pytest.raises(Refusal, match="has been used"):
        spend_code(reviewer, app.code())


def test_wrong_codes_pause_the_account_for_longer_each_time_in_any_browser(reviewer, app, clock):
    def attempt(code):
        sign_in(browser := Client(), reviewer.email)
        return enter_code(browser, code)

    for minutes in (15, 30):
        clock(15)
        for _try in range(TRIES):
            attempt("wrong")
        assert f"in {minutes} minutes" in attempt(app.code()).text
    assert attempt(app.recovery_codes[0]).url == "/"
    assert attempt(app.code()).url == "/"


@pytest.mark.parametrize("from_lead", [False, True])
def test_a_link_changes_nothing_without_the_code(client, reviewer, lead, app, from_lead):
    link = issue_link_as_lead(reviewer, lead=lead) if from_lead else issue_sign_in_link(reviewer)
    assert "authenticator app" in client.get(link).text
    assert {client.post(link, data).status_code for data in ({}, {"code": "wrong"})} == {422}
    reviewer.refresh_from_db()
    assert (who(client), reviewer.check_password(PASSWORD)) == (None, True)
    assert client.post(link, {"code": app.code()}).url == url("password")
    client.post(url("password"), NEW_PASSWORD)
    assert sign_in(Client(), reviewer.email).url == url("code")


def test_an_invitation_waits_for_the_code(client, reviewer, outsider, app):
    path = invite(
        outsider.memberships.get().project, email=reviewer.email, role="reader", actor=outsider
    ).path
    sign_in(client, reviewer.email, next=path)
    client.post(path, NEW_PASSWORD)
    assert (who(client), reviewer.memberships.count()) == (None, 1)
    client.post(enter_code(client, app.code()).url)
    assert reviewer.memberships.count() == 2


def test_new_recovery_codes_and_turning_off_each_need_a_code(reviewer, app, page_as):
    def ask(action, code):
        return page_as(reviewer).post(url("second_factor"), {"action": action, "code": code})

    assert ask("renew", "wrong").status_code == 422
    codes = ask("renew", app.code()).context["codes"]
    assert ask("turn_off", app.recovery_codes[0]).status_code == 422
    assert ask("turn_off", codes[0]).status_code == 302
    assert not SecondFactor.objects.exists()


def test_after_the_servers_key_changes_only_recovery_codes_work(reviewer, app, settings):
    settings.SECRET_KEY = "another"
    with pytest.raises(Refusal, match="key has changed"):
        spend_code(reviewer, app.code())
    spend_code(reviewer, app.recovery_codes[0])


def test_the_operator_can_turn_it_off(client, reviewer, app):
    command = ["user", "second-factor-off", reviewer.email]
    assert CliRunner().invoke(main, command).exit_code == 0
    assert sign_in(client, reviewer.email).url == "/"
    assert AuditEvent.objects.get(action="second_factor.turned_off").actor is None
    assert "has no second factor" in CliRunner().invoke(main, command).output
    assert "is not tied" in CliRunner().invoke(main, ["user", "untie", reviewer.email]).output
