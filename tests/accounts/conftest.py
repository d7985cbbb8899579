import pytest


@pytest.fixture
def smtp(settings, mailoutbox):
    """Mail is set up, and lands in this list."""
    settings.EMAIL_HOST = "localhost"
    return mailoutbox


@pytest.fixture
def broken_smtp(smtp, monkeypatch):
    def refuse(*args, **kwargs):
        raise ConnectionRefusedError

    monkeypatch.setattr("accounts.mail.send_mail", refuse)
